"""Keep one shot of each burst, since any box that recurs in all its shots would form a clique."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import BurstParams
from cliquekit.vision.media.near_duplicates import are_near_duplicates


def thin_bursts(images: Sequence[ImageFeatures], params: BurstParams) -> Sequence[ImageFeatures]:
    """Return the images with only one shot of each burst.

    A fixed camera's frames stay if something in them has moved. If all the images are near
    duplicates, all stay.
    """
    is_near = are_near_duplicates([image.sketch for image in images])
    if connected_components(is_near, directed=False)[0] == 1:
        return images  # there is nothing else to crowd out
    kept_indices: list[int] = []
    for index, image in enumerate(images):
        if not any(
            is_near[index, k] and _are_one_burst(image, images[k], params) for k in kept_indices
        ):
            kept_indices.append(index)
    return [images[index] for index in kept_indices]


def _are_one_burst(one: ImageFeatures, other: ImageFeatures, params: BurstParams) -> bool:
    """Return whether nothing has moved between two near duplicates, and their best boxes agree."""
    this, that = one.sketch + 1.0, other.sketch + 1.0
    change = np.abs(this * np.median(that / this) - that)
    # Camera shake changes all edges a little, whereas a moving object changes one place a lot.
    if np.quantile(change, 0.8) < params.still_grey and change.max() > params.moved_grey:
        return False
    these, those = one.proposals, other.proposals
    return _do_best_recur(these, those, params) and _do_best_recur(those, these, params)


def _do_best_recur(proposals: Detections, others: Detections, params: BurstParams) -> bool:
    """Return whether each of the best `proposals` has a similar box at its place in `others`."""
    best = proposals[proposals.argsort()[: params.n_compared]]
    best = best[best.scores >= best.scores[0] / 2]
    is_in_place = best.iou(others) > SAME_IOU
    is_similar = best.features @ others.features.T > params.min_similarity
    return bool((is_in_place & is_similar).any(axis=1).all())
