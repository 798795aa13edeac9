"""Counting a burst once. Its shots agree on everything, so any box in them would make a clique."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from cliquekit.vision import boxes
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.views import same_view

_N_COMPARED = 5  # the most object-like candidates
_SAME_LOOK = 0.7  # a cosine
_STILL_GREY, _MOVED_GREY = 3, 40


def without_repeats(scenes: Sequence[Scene]) -> Sequence[Scene]:
    """Keep one shot of each burst. A fixed camera's frames stay, if something in them has moved."""
    is_same_view = same_view([scene.outputs[PREVIEW]["sketch"] for scene in scenes])
    if connected_components(is_same_view, directed=False)[0] == 1:
        return scenes  # there is nothing else to crowd out
    kept: list[int] = []
    for place, scene in enumerate(scenes):
        if not any(is_same_view[place, k] and _are_twins(scene, scenes[k]) for k in kept):
            kept.append(place)
    return [scenes[place] for place in kept]


def _are_twins(one: Scene, other: Scene) -> bool:
    this, that = (scene.outputs[PREVIEW]["sketch"] + 1.0 for scene in (one, other))
    change = np.abs(this * np.median(that / this) - that)
    # A hand that shakes changes all edges a little, and a thing that moves changes one place.
    has_moved = np.quantile(change, 0.8) < _STILL_GREY and change.max() > _MOVED_GREY
    return not has_moved and _recurs_in(one, other) and _recurs_in(other, one)


def _recurs_in(scene: Scene, other: Scene) -> bool:
    rows = np.argsort(-scene.objectness, kind="stable")[:_N_COMPARED]
    rows = rows[scene.objectness[rows] >= scene.objectness[rows[0]] / 2]
    is_in_place = boxes.iou(scene.xyxy[rows], other.xyxy) > boxes.SAME_IOU
    looks_alike = scene.features[rows] @ other.features.T > _SAME_LOOK
    return bool((is_in_place & looks_alike).any(axis=1).all())
