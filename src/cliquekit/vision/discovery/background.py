"""A fixed camera's background, which would otherwise be the most common thing of all."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, ramp, unit_rows
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import BackgroundParams


class Background:
    def __init__(self, images: Sequence[ImageFeatures], params: BackgroundParams) -> None:
        self._images, self._params = images, params
        self._details = np.array([_fine_detail(image) for image in images])

    def without_empty_frames(self) -> Sequence[ImageFeatures]:
        """Leave out those frames of a fixed camera that have only background to offer."""
        changes = [*map(self._change, self._images)]
        if sum(change is not None and _is_event(change) for change in changes) < 2:
            return self._images
        return [*compress(self._images, (each is None or _is_event(each) for each in changes))]

    def share_in_proposals(self, image: ImageFeatures) -> Floats:
        """For each proposal, from 0 to 1, how much of it is a fixed background."""
        xyxy, change = image.proposals.xyxy, self._change(image)
        # With no real change, as in a burst or for an object at rest, nothing is set apart.
        if change is None or not _is_event(change):
            return np.zeros(len(xyxy), np.float32)
        # An object seldom fills more than half of its box.
        return np.maximum(1 - 2 * boxes.box_means(change, xyxy), 0)

    def _change(self, image: ImageFeatures) -> Floats | None:
        """For each patch, from 0 to 1, how it differs from the usual; None if the view is rare."""
        if (patches := image.patches) is None:
            return None
        params = self._params
        is_same_camera = self._details @ _fine_detail(image) > params.same_camera
        maps = (
            each.patches for each in compress(self._images, is_same_camera) if each is not image
        )
        others = [other for other in maps if other is not None and other.shape == patches.shape]
        if len(others) < max(2, params.min_share_of_images * len(self._images)):
            return None
        others = others[:: math.ceil(len(others) / params.max_comparisons)]
        cosines = [np.einsum("rcd,rcd->rc", patches, other) for other in others]
        return ramp(np.median(cosines, axis=0), params.still_similarity, params.changed_similarity)


def _is_event(change: Floats) -> bool:
    """Whether some patch has changed in full."""
    return bool(change.max() == 1)


def _fine_detail(image: ImageFeatures) -> Floats:
    sketch = image.sketch.astype(np.float32)
    slopes = np.concatenate([np.diff(sketch, axis=axis).ravel() for axis in (0, 1)])
    return unit_rows(np.tanh(slopes / 8))  # so that a few hard edges do not decide
