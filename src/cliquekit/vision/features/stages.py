"""A stage is one computation on an image whose output is worth caching."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from cliquekit._io.archive import Arrays
from cliquekit.vision.features.cache import Key
from cliquekit.vision.media import Picture
from cliquekit.vision.media.photos import as_jpeg

Outputs = dict["Stage", Arrays]
"""What the stages gave for one image."""

Network = Callable[[Sequence[Image.Image], Sequence[Outputs]], list[Arrays]]
"""Takes a batch of images, with the outputs of the earlier stages for each."""

_THUMBNAIL_SIDE = 480
_SKETCH_SIDE = 64


@dataclass(frozen=True)
class Stage:
    key: str  # names the model and every setting that the output depends on
    # Gets the device, and only on a cache miss. It is pickled for other processes.
    load: Callable[[str], Network] = field(compare=False)

    def key_for(self, picture: Picture) -> Key:
        return (*picture.identity, self.key)


def thumbnail(image: Image.Image) -> bytes:
    small = image.copy()
    small.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    return as_jpeg(small, quality=75)


def sketch(image: Image.Image) -> NDArray[np.uint8]:
    """A tiny grey square, enough to tell whether two images show the same view."""
    square = image.resize((_SKETCH_SIDE, _SKETCH_SIDE), Image.Resampling.BOX)
    return np.asarray(ImageOps.grayscale(square))


def _preview(images: Sequence[Image.Image], _: Sequence[Outputs]) -> list[Arrays]:
    return [
        {
            "size": np.array(image.size),
            "thumbnail": np.frombuffer(thumbnail(image), np.uint8),
            "sketch": sketch(image),
        }
        for image in images
    ]


def _load_preview(device: str) -> Network:
    return _preview


# With this in the cache, a rerun decodes nothing.
PREVIEW = Stage("preview 1", _load_preview)
