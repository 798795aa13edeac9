"""Divide an export into train and val, so that near duplicates seldom land on both sides."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision.arrays import Bools
from cliquekit.vision.media.near_duplicates import Sketches, merge_near_duplicates


def extend_splits(
    splits: Sequence[str | None], hashes: Sequence[str], sketches: Sketches, share: float
) -> list[str]:
    """Return `splits` with each None replaced by a split, leaving the others as they are.

    An image joins its video or its near duplicates. Otherwise its hash alone sends it to val, with
    the probability `share`, or to train, so that adding images later does not move it.
    """
    group_of = merge_near_duplicates(sketches, np.unique(hashes, return_inverse=True)[1])
    split_of = {group: split for group, split in zip(group_of, splits, strict=True) if split}
    return [
        split
        or split_of.setdefault(group, "val" if _hash_to_fraction(content) < share else "train")
        for split, content, group in zip(splits, hashes, group_of, strict=True)
    ]


def _hash_to_fraction(digest: str) -> float:
    """Map a hexadecimal hash to a number that is uniform between 0 and 1."""
    return int(digest[:12], 16) / 16**12


def choose_validation(hashes: Sequence[str], sketches: Sketches, share: float) -> Bools:
    """Choose about `share` of the images for val, and return a flag for each image.

    The choice goes by content hash, so an image stays on its side as the collection grows. A video
    or a burst stays on one side, unless the other images are too few for val. Then its last frames
    go there. The images must come in the order of time, and a video's frames must share one hash.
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
    np.minimum.at(draws, group_of, [*map(_hash_to_fraction, hashes)])
    # A group takes the least of its k uniform draws, which tends to be small. Make it uniform.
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
