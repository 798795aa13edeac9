"""A stage is one computation on an image whose output is worth caching."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision.features.cache import Key
from cliquekit.vision.media.bars import Rectangle, picture_in
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.near_duplicates import sketch
from cliquekit.vision.media.photos import thumbnail

Outputs = dict["Stage", Arrays]
"""What the stages gave for one image."""

Network = Callable[[Sequence[Image.Image], Sequence[Outputs]], list[Arrays]]
"""Takes a batch of images, with the outputs of the earlier stages for each."""


@dataclass(frozen=True)
class Stage:
    key: str  # names the model and every setting that the output depends on
    # Gets the device, and only on a cache miss. It is pickled for other processes.
    load: Callable[[str], Network] = field(compare=False)
    needs_torch: bool = field(default=True, compare=False)

    def key_for(self, ref: ImageRef) -> Key:
        return (*ref.identity, self.key, *(ref.part or ()))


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
PREVIEW = Stage("preview 1", _load_preview, needs_torch=False)


def _pictures(images: Sequence[Image.Image], _: Sequence[Outputs]) -> list[Arrays]:
    found = [(image, picture_in(image)) for image in images]
    return [
        {
            "xyxy": np.array(xyxy),
            "has_bars": np.array(xyxy != (0, 0, *image.size)),
            "sketch": sketch(image.crop(xyxy)),
        }
        for image, xyxy in found
    ]


def _load_pictures(device: str) -> Network:
    return _pictures


# The stages after this one see only the picture between any bars.
PICTURE = Stage("picture 1", _load_pictures)


def crop_of(outputs: Outputs) -> Rectangle | None:
    """The corners to which an image is cut, if it is."""
    picture = outputs.get(PICTURE)
    return tuple(picture["xyxy"].tolist()) if picture and picture["has_bars"] else None
