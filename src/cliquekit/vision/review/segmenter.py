"""SAM for the editor: the box of a click, and the mask of a box."""

import threading
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage

from cliquekit.vision.arrays import Bools
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.masks import RunLengths
from cliquekit.vision.review.pictures import Pictures
from cliquekit.vision.segmenting import load_sam, mask_in

if TYPE_CHECKING:
    from cliquekit.vision.models.sam import Sam

_SAM_SIDE = 1024
_N_EMBEDDINGS = 8  # of 17 MB each
_SPECK = 0.1  # of the largest piece's area


class Segmenter:
    """Loads SAM on first use, and remembers the last few regions that it has seen."""

    def __init__(self, pictures: Pictures, device: str) -> None:
        self._pictures, self._device, self._lock = pictures, device, threading.Lock()
        self._embeddings: dict[Hashable, Any] = {}

    @cached_property
    def _sam(self) -> "Sam":
        return load_sam(self._device)

    def boxes_at(
        self,
        labels: Labels,
        image: LabelledImage,
        region: Sequence[float],
        point: Sequence[float],
    ) -> list[list[float]]:
        """Likeliest first, in the image's pixels. Only the region is looked at."""
        start, sides = np.array(region[:2]), np.subtract(region[2:], region[:2])
        embedding = self._embedding(labels, image, region)
        masks = self._sam.masks_at(embedding, *((point - start) / sides).tolist())
        shares = (box_of_mask(mask) for mask in masks if mask.any())
        return [(np.tile(start, 2) + np.tile(sides, 2) * each).tolist() for each in shares]

    def mask_of(self, labels: Labels, image: LabelledImage, box: Box) -> RunLengths:
        embedding = self._embedding(labels, image, (0, 0, image.width, image.height))
        return mask_in(self._sam, embedding, box, image)

    def _embedding(self, labels: Labels, image: LabelledImage, region: Sequence[float]) -> Any:
        key = (locate_image(labels, image), *region)
        with self._lock:
            if (embedding := self._embeddings.pop(key, None)) is None:
                pixels = self._pictures.part(labels, image, region, _SAM_SIDE)
                embedding = self._sam.embed(pixels)
            self._embeddings = dict([*self._embeddings.items()][1 - _N_EMBEDDINGS :])
            return self._embeddings.setdefault(key, embedding)


def box_of_mask(mask: Bools) -> list[float]:
    """From 0 to 1. An object may come in pieces, but stray specks would stretch its box."""
    pieces = ndimage.label(mask)[0]
    areas = np.bincount(pieces[mask])
    rows, columns = np.nonzero((areas >= _SPECK * areas.max())[pieces])
    corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return [float(each) for each in np.divide(corners, mask.shape[::-1] * 2)]
