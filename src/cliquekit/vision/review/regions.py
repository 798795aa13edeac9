"""Describe the part of an image that is in view, and cache a network's features of such parts."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from PIL import Image

from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.review.pictures import Pictures

_Features = TypeVar("_Features")

_SIDE = 1024  # no network takes a larger input
_MAX_CACHED = 8  # each region's features take up to 17 MB


class Region(NamedTuple):
    """A rectangle of an image, in whole pixels."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and the columns of the region, to index an array of the image with."""
        return slice(self.top, self.bottom), slice(self.left, self.right)


class RegionFeatures(Generic[_Features]):
    """An in-memory cache of one network's features for the most recently used regions."""

    def __init__(self, pictures: Pictures) -> None:
        self._pictures, self._lock = pictures, threading.Lock()
        self._cache: dict[Hashable, _Features] = {}

    def get(
        self,
        labels: Labels,
        image: LabelledImage,
        region: Region,
        extract: Callable[[Image.Image], _Features],
    ) -> _Features:
        """Return the region's features from the cache, or else `extract` them from its pixels."""
        key = (locate_image(labels, image), region)
        with self._lock:
            if (features := self._cache.pop(key, None)) is None:
                features = extract(self._pictures.decode_part(labels, image, region, _SIDE))
            self._cache = dict([*self._cache.items()][1 - _MAX_CACHED :])
            return self._cache.setdefault(key, features)
