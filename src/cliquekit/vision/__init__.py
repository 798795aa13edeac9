"""Finding and boxing the object that a set of photos or a video has in common."""

from cliquekit._io.errors import ModelError, needing_extra

with needing_extra("vision"):
    from cliquekit.vision.discovery import discover
    from cliquekit.vision.examples import Example
    from cliquekit.vision.result import Discovery
    from cliquekit.vision.result_file import load

__all__ = ["Discovery", "Example", "ModelError", "discover", "load"]
