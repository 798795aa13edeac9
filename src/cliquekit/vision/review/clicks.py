"""The box of the object that a person has clicked on."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from cliquekit._io.errors import needing_extra
from cliquekit.vision.arrays import Mask
from cliquekit.vision.features import networks

_N_EMBEDDINGS = 8  # of 17 MB each
_SPECK = 0.1  # of the largest piece's area


class Segmenter:
    """Loads SAM on the first click, and remembers the last few views that it has seen."""

    def __init__(self, device: str) -> None:
        self._device, self._lock = device, threading.Lock()
        self._sam: Any = None
        self._embeddings: dict[Hashable, Any] = {}

    def boxes_at(
        self,
        point: Sequence[float],
        region: Sequence[float],
        image: Hashable,
        pixels: Callable[[], Image.Image],
    ) -> list[list[float]]:
        """Likeliest first, in the image's pixels. `pixels` gives those of the region alone."""
        start, sides = np.array(region[:2]), np.subtract(region[2:], region[:2])
        with self._lock:
            if self._sam is None:
                with needing_extra("vision"):
                    from cliquekit.vision.models.sam import Sam
                self._sam = Sam(networks.SAM, self._device)
            key = (image, *region)
            self._embeddings[key] = self._embeddings.pop(key, None) or self._sam.embed(pixels())
            if len(self._embeddings) > _N_EMBEDDINGS:
                del self._embeddings[next(iter(self._embeddings))]
            masks = self._sam.masks_at(self._embeddings[key], *((point - start) / sides).tolist())
        shares = (box_around(mask) for mask in masks if mask.any())
        return [(np.tile(start, 2) + np.tile(sides, 2) * each).tolist() for each in shares]


def box_around(mask: Mask) -> list[float]:
    """From 0 to 1. An object may come in pieces, but stray specks would stretch its box."""
    pieces = ndimage.label(mask)[0]
    areas = np.bincount(pieces[mask])
    rows, columns = np.nonzero((areas >= _SPECK * areas.max())[pieces])
    corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return [float(each) for each in np.divide(corners, mask.shape[::-1] * 2)]
