"""Counting a burst once. Its shots agree on everything, so any box in them would make a clique."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.views import same_view

_N_COMPARED = 5  # the most object-like candidates
_SAME_PLACE, _SAME_LOOK = 0.5, 0.7  # an IoU, and a cosine


def without_repeats(scenes: Sequence[Scene]) -> Sequence[Scene]:
    """Keep one shot of each burst. A fixed camera's frames stay, if something in them has moved."""
    is_same_view = same_view([scene.outputs[PREVIEW]["sketch"] for scene in scenes])
    kept: list[int] = []
    for place, scene in enumerate(scenes):
        others = (scenes[other] for other in kept if is_same_view[place, other])
        if not any(_recurs_in(scene, other) and _recurs_in(other, scene) for other in others):
            kept.append(place)
    # If the burst is all there is, its subject is what the images have in common.
    return [scenes[place] for place in kept] if len(kept) > 1 else scenes


def _recurs_in(scene: Scene, other: Scene) -> bool:
    rows = np.argsort(-scene.objectness, kind="stable")[:_N_COMPARED]
    rows = rows[scene.objectness[rows] >= scene.objectness[rows[0]] / 2]
    is_in_place = boxes.iou(scene.xyxy[rows], other.xyxy) > _SAME_PLACE
    looks_alike = scene.features[rows] @ other.features.T > _SAME_LOOK
    return bool((is_in_place & looks_alike).any(axis=1).all())
