"""What stays in place from image to image, and would otherwise be the most common thing of all."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.parts import unit_rows
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.features.stages import PREVIEW

# Two images are from one fixed camera if the fine detail of their sketches correlates this well.
# `views.same_view` would also pass a camera that shakes, whose patches do not line up.
_SAME_CAMERA = 0.5
# The view must recur: in this share of the images, and in two others at least.
_MIN_SHARE_OF_IMAGES = 0.15
_MAX_COMPARISONS = 9
# A patch counts as still above the first cosine to the same place in the other images, and as
# changed below the second. Light, noise and a change of pose mostly stay above.
_STILL, _CHANGED = 0.8, 0.5
# How far a pixel of the sketches strays from its median, in grey levels.
_CONSTANT_GREY, _CHANGING_GREY = 2, 10
# A box begins to count as an overlay, and fully counts, with these shares of it covered.
_PARTLY_OVERLAY, _ALL_OVERLAY = 0.625, 0.875


class Background:
    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._scenes = scenes
        self._details = np.array([_fine_detail(scene) for scene in scenes])
        self._overlay = _overlay(scenes)

    @cached_property
    def eventful(self) -> Sequence[Scene]:
        """The scenes without a fixed camera's empty frames, which have only background to offer."""
        changes = [*map(self._change, self._scenes)]
        if sum(change is not None and _is_event(change) for change in changes) < 2:
            return self._scenes
        return [*compress(self._scenes, (each is None or _is_event(each) for each in changes))]

    def stillness(self, scene: Scene) -> Floats:
        """For each candidate, from 0 to 1, how much of it is an overlay or a fixed background."""
        overlaid = boxes.box_means(self._overlay, scene.xyxy)
        stillness = np.clip((overlaid - _PARTLY_OVERLAY) / (_ALL_OVERLAY - _PARTLY_OVERLAY), 0, 1)
        change = self._change(scene)
        # With no real change, as in a burst or for an object at rest, nothing is set apart.
        if change is not None and _is_event(change):
            # An object seldom fills more than half of its box.
            stillness = np.maximum(stillness, 1 - 2 * boxes.box_means(change, scene.xyxy))
        return np.asarray(stillness)

    def _change(self, scene: Scene) -> Floats | None:
        """For each patch, from 0 to 1, how it differs from the usual; None if the view is rare."""
        if (patches := scene.patches) is None:
            return None
        alike = compress(self._scenes, self._details @ _fine_detail(scene) > _SAME_CAMERA)
        views = (other.patches for other in alike if other is not scene)
        others = [other for other in views if other is not None and other.shape == patches.shape]
        if len(others) < max(2, _MIN_SHARE_OF_IMAGES * len(self._scenes)):
            return None
        others = others[:: math.ceil(len(others) / _MAX_COMPARISONS)]
        likeness = np.median([np.einsum("rcd,rcd->rc", patches, other) for other in others], axis=0)
        return np.asarray(np.clip((_STILL - likeness) / (_STILL - _CHANGED), 0, 1))


def _is_event(change: Floats) -> bool:
    """Whether some patch has changed in full."""
    return bool(change.max() == 1)


def _overlay(scenes: Sequence[Scene]) -> Floats:
    """Mark black bars and logos: pixels that stay the same while most of the picture changes."""
    sketches = np.array([scene.outputs[PREVIEW]["sketch"] for scene in scenes], np.float32)
    spread = np.quantile(np.abs(sketches - np.median(sketches, axis=0)), 0.75, axis=0)
    picture_changes = len(scenes) >= 4 and np.median(spread) > _CHANGING_GREY
    return np.asarray((spread < _CONSTANT_GREY) & picture_changes, np.float32)


def _fine_detail(scene: Scene) -> Floats:
    sketch = scene.outputs[PREVIEW]["sketch"].astype(np.float32)
    slopes = np.concatenate([np.diff(sketch, axis=axis).ravel() for axis in (0, 1)])
    return unit_rows(np.tanh(slopes / 8))  # so that a few hard edges do not decide
