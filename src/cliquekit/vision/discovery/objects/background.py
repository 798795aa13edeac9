"""Recognise a fixed camera's background, which would otherwise be the most common object."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, normalise_rows, ramp
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import BackgroundParams


class Background:
    """A model of what stays still in the sample's images that come from a fixed camera."""

    def __init__(self, images: Sequence[ImageFeatures], params: BackgroundParams) -> None:
        self._images, self._params = images, params
        self._details = np.array([_describe_edges(image) for image in images])

    def drop_empty_frames(self) -> Sequence[ImageFeatures]:
        """Return the images without the frames of a fixed camera that show only background.

        All are returned if fewer than two frames show a clear change.
        """
        changes = [*map(self._measure_change, self._images)]
        if sum(change is not None and _has_clear_change(change) for change in changes) < 2:
            return self._images
        return [
            *compress(
                self._images,
                (
                    frame_change is None or _has_clear_change(frame_change)
                    for frame_change in changes
                ),
            )
        ]

    def score_proposals(self, image: ImageFeatures) -> Floats:
        """Return, for each proposal, how much of it is fixed background, from 0 to 1."""
        xyxy, change = image.proposals.xyxy, self._measure_change(image)
        # With no clear change, as in a burst or for an object at rest, the background cannot be
        # told from the object, so nothing counts as background.
        if change is None or not _has_clear_change(change):
            return np.zeros(len(xyxy), np.float32)
        # An object seldom fills more than half of its box.
        return np.maximum(1 - 2 * boxes.average_in_boxes(change, xyxy), 0)

    def _measure_change(self, image: ImageFeatures) -> Floats | None:
        """Return how much each patch differs from the same camera's other frames, from 0 to 1.

        Return None if too few images share this view, or the recipe has no patches.
        """
        if (patches := image.patches) is None:
            return None
        params = self._params
        is_same_camera = self._details @ _describe_edges(image) > params.same_camera
        patch_maps = (
            candidate.patches
            for candidate in compress(self._images, is_same_camera)
            if candidate is not image
        )
        others = [
            other for other in patch_maps if other is not None and other.shape == patches.shape
        ]
        if len(others) < max(2, params.min_share_of_images * len(self._images)):
            return None
        others = others[:: math.ceil(len(others) / params.max_comparisons)]
        cosines = [np.einsum("rcd,rcd->rc", patches, other) for other in others]
        return ramp(np.median(cosines, axis=0), params.still_similarity, params.changed_similarity)


def _has_clear_change(change: Floats) -> bool:
    """Return whether some patch of a change map has the full value of 1."""
    return bool(change.max() == 1)


def _describe_edges(image: ImageFeatures) -> Floats:
    """Return a unit vector of the gradients in an image's sketch, to recognise a fixed camera."""
    sketch = image.sketch.astype(np.float32)
    slopes = np.concatenate([np.diff(sketch, axis=axis).ravel() for axis in (0, 1)])
    return normalise_rows(np.tanh(slopes / 8))  # tanh keeps a few hard edges from dominating
