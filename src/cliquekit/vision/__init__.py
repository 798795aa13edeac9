"""Finding and boxing the object that a set of photos has in common."""

from cliquekit._io.errors import ModelError, needing_extra

with needing_extra("vision"):
    from cliquekit.vision.discovery import discover
    from cliquekit.vision.result import Discovery, load

__all__ = ["Discovery", "ModelError", "discover", "load"]
