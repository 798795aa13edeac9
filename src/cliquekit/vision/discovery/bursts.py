"""Counting a burst once. Its shots agree on everything, so any box in them would make a clique."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import BurstParams
from cliquekit.vision.media.near_duplicates import are_near_duplicates


def thin_bursts(images: Sequence[ImageFeatures], params: BurstParams) -> Sequence[ImageFeatures]:
    """Keep one shot of each burst. A fixed camera's frames stay, if something in them has moved."""
    is_near = are_near_duplicates([image.sketch for image in images])
    if connected_components(is_near, directed=False)[0] == 1:
        return images  # there is nothing else to crowd out
    kept: list[int] = []
    for place, image in enumerate(images):
        if not any(is_near[place, k] and _are_one_burst(image, images[k], params) for k in kept):
            kept.append(place)
    return [images[place] for place in kept]


def _are_one_burst(one: ImageFeatures, other: ImageFeatures, params: BurstParams) -> bool:
    this, that = one.sketch + 1.0, other.sketch + 1.0
    change = np.abs(this * np.median(that / this) - that)
    # A hand that shakes changes all edges a little, and a thing that moves changes one place.
    if np.quantile(change, 0.8) < params.still_grey and change.max() > params.moved_grey:
        return False
    these, those = one.proposals, other.proposals
    return _best_recur(these, those, params) and _best_recur(those, these, params)


def _best_recur(proposals: Detections, others: Detections, params: BurstParams) -> bool:
    best = proposals[proposals.argsort()[: params.n_compared]]
    best = best[best.scores >= best.scores[0] / 2]
    is_in_place = best.iou(others) > SAME_IOU
    is_similar = best.features @ others.features.T > params.min_similarity
    return bool((is_in_place & is_similar).any(axis=1).all())
