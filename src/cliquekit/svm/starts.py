"""The rows that hold all the mass when NuCliqueSVC starts. Every class gets some."""

from collections.abc import Callable

import numpy as np

from cliquekit.svm.matrices import Array

_START_SIZE = 10  # as in the paper's experiments


def random_start(labels: Array, rng: np.random.Generator) -> Array:
    members = _members(labels)
    count = max(1, _START_SIZE // len(members))
    return np.concatenate([rng.permutation(rows)[:count] for rows in members])


def greedy_start(
    labels: Array,
    payoffs_of: Callable[[int], Array],
    diagonal: Array,
    affinity: Array,
    rng: np.random.Generator,
) -> Array:
    """Section III-B: pairs that are near across the classes, and far from the earlier pairs.

    Each class in turn gives its row that is farthest from all the chosen ones. That row's nearest
    rival, and the rival's nearest row of the first class, are the next pair.
    """

    def distances_from(row: int) -> Array:
        """Squared, in the kernel's own space."""
        return np.asarray(
            2 * payoffs_of(row) / affinity[labels[row], labels] - diagonal - diagonal[row]
        )

    members = _members(labels)
    remoteness = rng.random(len(labels))
    chosen: list[int] = []
    for turn in range(max(_START_SIZE // 2, len(members))):
        own = members[turn % len(members)]
        rivals = np.flatnonzero(labels != turn % len(members))
        seed = own[remoteness[own].argmax()]
        rival = rivals[distances_from(seed)[rivals].argmin()]
        from_rival = distances_from(rival)
        remoteness = np.minimum(remoteness, from_rival) if chosen else from_rival
        chosen += [rival, own[from_rival[own].argmin()]]
    return np.unique(chosen)


def _members(labels: Array) -> list[Array]:
    return [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
