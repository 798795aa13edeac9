"""Define `Stage`, and the two stages that need no network: the preview and the picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision.features.cache import Key
from cliquekit.vision.media.bars import Rectangle, find_picture
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.near_duplicates import make_sketch
from cliquekit.vision.media.photos import make_thumbnail

Outputs = dict["Stage", Arrays]
"""The arrays that each stage gave for one image."""

Network = Callable[[Sequence[Image.Image], Sequence[Outputs]], list[Arrays]]
"""A loaded stage: it maps a batch of images, and their earlier outputs, to arrays for each."""


@dataclass(frozen=True)
class Stage:
    """One computation on an image, such as a network, whose output is cached."""

    key: str  # names the model and every setting that the output depends on
    # Loads the network on a device. It is called only on a cache miss, and must be picklable so
    # that it can be sent to other processes.
    load: Callable[[str], Network] = field(compare=False)
    needs_torch: bool = field(default=True, compare=False)

    def make_cache_key(self, ref: ImageRef) -> Key:
        """Return the cache key of this stage's output for an image, or for a window of it."""
        return (*ref.identity, self.key, *(ref.part or ()))


def _make_previews(images: Sequence[Image.Image], _: Sequence[Outputs]) -> list[Arrays]:
    """Return each image's size, JPEG thumbnail and sketch (a tiny grey copy)."""
    return [
        {
            "size": np.array(image.size),
            "thumbnail": np.frombuffer(make_thumbnail(image), np.uint8),
            "sketch": make_sketch(image),
        }
        for image in images
    ]


def _load_preview(device: str) -> Network:
    """Return the preview stage's function. There is no network to load."""
    return _make_previews


# With previews in the cache, a rerun need not decode any image.
PREVIEW = Stage("preview 1", _load_preview, needs_torch=False)


def _find_pictures(images: Sequence[Image.Image], _: Sequence[Outputs]) -> list[Arrays]:
    """Return, for each image, the corners and a sketch of the picture inside any bars or border."""
    pairs = [(image, find_picture(image)) for image in images]
    return [
        {
            "xyxy": np.array(xyxy),
            "has_bars": np.array(xyxy != (0, 0, *image.size)),
            "sketch": make_sketch(image.crop(xyxy)),
        }
        for image, xyxy in pairs
    ]


def _load_pictures(device: str) -> Network:
    """Return the picture stage's function. There is no network to load."""
    return _find_pictures


# The stages after this one see only the picture between any bars.
PICTURE = Stage("picture 1", _load_pictures)


def get_crop(outputs: Outputs) -> Rectangle | None:
    """Return the corners, in pixels, of the picture inside an image's bars; None if it has none."""
    picture = outputs.get(PICTURE)
    return tuple(picture["xyxy"].tolist()) if picture and picture["has_bars"] else None
