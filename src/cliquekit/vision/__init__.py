"""Finding and boxing the object that a set of photos or a video has in common."""

from cliquekit._io.errors import ModelError, needing_extra
from cliquekit._io.pickles import alias_modules

with needing_extra("vision"):
    from cliquekit.vision.discovery import Example, discover
    from cliquekit.vision.result import Discovery, load

__all__ = ["Discovery", "Example", "ModelError", "discover", "load"]

alias_modules(__name__, {"examples": "discovery.examples"})
