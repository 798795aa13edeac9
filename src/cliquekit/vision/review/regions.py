"""The part of an image that is in view, and a network's features of the last few such parts."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from cliquekit.vision.arrays import Floats
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.review.pictures import Pictures

_Features = TypeVar("_Features")

_SIDE = 1024  # no network sees more pixels
_N_KEPT = 8  # of up to 17 MB each


class Region(NamedTuple):
    """Corners in whole pixels. The methods take points or boxes, with x and y in turn."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def to_shares(self, pixels: ArrayLike) -> Floats:
        shape = np.shape(pixels)
        return np.asarray((pixels - np.resize(self[:2], shape)) / np.resize(self.size, shape))


class RegionFeatures(Generic[_Features]):
    def __init__(self, pictures: Pictures) -> None:
        self._pictures, self._lock = pictures, threading.Lock()
        self._kept: dict[Hashable, _Features] = {}

    def get(
        self,
        labels: Labels,
        image: LabelledImage,
        region: Region,
        extract: Callable[[Image.Image], _Features],
    ) -> _Features:
        """Return the region's features, which `extract` computes unless they are at hand."""
        key = (locate_image(labels, image), region)
        with self._lock:
            if (features := self._kept.pop(key, None)) is None:
                features = extract(self._pictures.part(labels, image, region, _SIDE))
            self._kept = dict([*self._kept.items()][1 - _N_KEPT :])
            return self._kept.setdefault(key, features)
