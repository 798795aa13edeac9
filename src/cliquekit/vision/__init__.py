"""Box the object that photos have in common, and learn a detector from a few labels."""

from cliquekit._io.errors import ModelError, require_extra

with require_extra("vision"):
    from cliquekit.vision.auditing import audit
    from cliquekit.vision.discovery import Example, discover
    from cliquekit.vision.learning import Detector, Prediction, learn, load_detector
    from cliquekit.vision.result import Discovery, load

__all__ = [
    "Detector",
    "Discovery",
    "Example",
    "ModelError",
    "Prediction",
    "audit",
    "discover",
    "learn",
    "load",
    "load_detector",
]
