"""Dividing an export into train and val, so that near duplicates never sit on both sides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision.media.near_duplicates import Sketches, merge_near_duplicates


def validation_mask(hashes: Sequence[str], sketches: Sketches, share: float) -> NDArray[np.bool_]:
    """Split by content hash, which keeps an image on its side as the collection grows.

    The frames of a video have one hash. With two groups or more, neither side stays empty.
    """
    if share == 0:
        return np.zeros(len(hashes), bool)
    group_of = merge_near_duplicates(sketches, np.unique(hashes, return_inverse=True)[1])
    draws = np.ones(group_of.max() + 1)
    np.minimum.at(draws, group_of, [int(each[:12], 16) / 16**12 for each in hashes])
    # The least of k uniform draws is small; this makes it uniform again.
    n_draws = np.bincount([group for group, _ in set(zip(group_of, hashes, strict=True))])
    draws = 1 - (1 - draws) ** n_draws
    is_val = draws < share
    is_val[np.argmin(draws)] = True
    # Videos make few, large groups, and chance must not leave most images in val.
    sizes = np.bincount(group_of)
    by_draw = np.argsort(draws)
    is_val[by_draw] &= np.cumsum(sizes[by_draw]) <= (1 + share) / 2 * len(hashes)
    if len(sizes) > 1 and not is_val.any():
        is_val[np.argmin(sizes)] = True
    return np.asarray(is_val[group_of])
