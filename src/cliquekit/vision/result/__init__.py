"""What `discover` returns, and its file."""

# Pickles of a Discovery look for its records here.
from cliquekit.vision.labels import Box, LabelledImage, Skipped
from cliquekit.vision.result.discovery import Discovery, load

__all__ = ["Box", "Discovery", "LabelledImage", "Skipped", "load"]
