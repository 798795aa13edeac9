"""Dividing an export into train and val, so that near copies never sit on both sides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cliquekit.vision.views import same_view


def validation_mask(
    hashes: Sequence[str], sketches: Sequence[NDArray[np.uint8]], share: float
) -> NDArray[np.bool_]:
    """Split by content hash, which keeps an image on its side as the collection grows.

    The frames of a video have one hash. With two groups or more, neither side stays empty.
    """
    group_of = _groups(hashes, sketches)
    draws = np.ones(group_of.max() + 1)
    np.minimum.at(draws, group_of, [int(each[:12], 16) / 16**12 for each in hashes])
    # The least of k uniform draws is small; this makes it uniform again.
    n_draws = np.bincount([group for group, _ in set(zip(group_of, hashes, strict=True))])
    draws = 1 - (1 - draws) ** n_draws
    is_val = draws < share
    is_val[np.argmin(draws)] |= share > 0
    # Videos make few, large groups, and chance must not leave most images in val.
    sizes = np.bincount(group_of)
    for group in np.argsort(-draws):
        if sizes[is_val].sum() > max(0.5, (1 + share) / 2) * len(hashes):
            is_val[group] = False
    if share > 0 and len(sizes) > 1 and not is_val.any():
        is_val[np.argmin(sizes)] = True
    return np.asarray(is_val[group_of])


def _groups(hashes: Sequence[str], sketches: Sequence[NDArray[np.uint8]]) -> NDArray[np.int64]:
    n_images, alike = len(hashes), same_view(sketches)
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    same_file = sparse.csr_array(
        (np.ones(n_images), (np.arange(n_images), first[inverse])), alike.shape
    )
    return np.asarray(connected_components(alike + same_file, directed=False)[1])
