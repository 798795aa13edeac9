"""Dividing an export into train and val, so that near duplicates seldom sit on both sides."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision.arrays import Bools
from cliquekit.vision.media.near_duplicates import Sketches, merge_near_duplicates


def extend_splits(
    splits: Sequence[str | None], hashes: Sequence[str], sketches: Sketches, share: float
) -> list[str]:
    """Give a split to each image that has none, so that no later image can change it.

    An image joins its video or its near duplicates, and otherwise goes by its hash alone.
    """
    group_of = merge_near_duplicates(sketches, np.unique(hashes, return_inverse=True)[1])
    split_of = {group: split for group, split in zip(group_of, splits, strict=True) if split}
    return [
        split or split_of.setdefault(group, "val" if _draw(content) < share else "train")
        for split, content, group in zip(splits, hashes, group_of, strict=True)
    ]


def _draw(content: str) -> float:
    return int(content[:12], 16) / 16**12


def choose_validation(hashes: Sequence[str], sketches: Sketches, share: float) -> Bools:
    """Split by content hash, which keeps an image on its side as the collection grows.

    The images must come in the order of time, and the frames of a video must have one hash. A
    video or a burst stays on one side, unless the other images are too few for val. Then its
    last frames go there.
    """
    if share == 0 or len(hashes) < 2:
        return np.zeros(len(hashes), bool)
    group_of = merge_near_duplicates(sketches, np.unique(hashes, return_inverse=True)[1])
    sizes = np.bincount(group_of)
    if len(hashes) - sizes.max() < share / 2 * len(hashes):
        is_val, largest = np.zeros(len(hashes), bool), np.flatnonzero(group_of == sizes.argmax())
        is_val[largest[-np.clip(round(share * len(hashes)), 1, len(largest) - 1) :]] = True
        return is_val
    draws = np.ones(len(sizes))
    np.minimum.at(draws, group_of, [*map(_draw, hashes)])
    # The least of k uniform draws is small; this makes it uniform again.
    n_draws = np.bincount([group for group, _ in set(zip(group_of, hashes, strict=True))])
    draws = 1 - (1 - draws) ** n_draws
    is_val = draws < share
    is_val[np.argmin(draws)] = True
    # Videos make few, large groups, and chance must not leave most images in val.
    by_draw = np.argsort(draws)
    is_val[by_draw] &= np.cumsum(sizes[by_draw]) <= (1 + share) / 2 * len(hashes)
    if not is_val.any():
        is_val[np.argmin(sizes)] = True
    return np.asarray(is_val[group_of])
