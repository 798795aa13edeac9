"""The best independent set that is known for a problem, and a bound on all the others."""

import functools
import math

import numpy as np

from cliquekit.graph.weights import MAX_EXACT_TOTAL
from cliquekit.solvers.conflicts import Conflicts, Mask, split_components

# Float weights within this ratio count as equal. It is finer than what a `Result` promises, because
# searches nest and their errors add up.
TOLERANCE = 1e-12


class BestSet:
    """The heaviest independent set known for one problem, and an upper bound on heavier ones."""

    def __init__(self, conflicts: Conflicts, chosen: Mask, bound: float) -> None:
        self.conflicts, self.bound = conflicts, bound
        self._cutoff = 0.0
        self.replace_set(chosen)

    @property
    def weight_to_beat(self) -> float:
        """The weight that a new set must exceed: that of the best set, or the cutoff if higher."""
        return max(self.weight, self._cutoff)

    @property
    def min_better_weight(self) -> float:
        """The least weight that counts as heavier than `weight_to_beat`."""
        weight_to_beat, unit = self.weight_to_beat, self._weight_unit
        return (
            (weight_to_beat // unit + 1) * unit
            if unit
            else math.nextafter(weight_to_beat * (1 + TOLERANCE), math.inf)
        )

    @property
    def is_proved(self) -> bool:
        return self.bound <= self.weight_to_beat

    def raise_cutoff(self, cutoff: float) -> None:
        """Seek only sets that outweigh `cutoff`, as lighter ones cannot help the larger problem."""
        self._cutoff = max(self._cutoff, cutoff)

    def tighten_bound(self, bound: float) -> None:
        """Lower the upper bound to `bound`, rounded down to a weight that a better set can have.

        If it leaves no room for a better set, the best one is proved.
        """
        if bound < self.min_better_weight:
            bound = self.weight_to_beat
        elif self._weight_unit:
            bound -= bound % self._weight_unit
        self.bound = min(self.bound, bound)

    def replace_set(self, chosen: Mask) -> None:
        """Make `chosen` the best set, whatever it weighs."""
        self.chosen, self.weight = chosen, float(self.conflicts.weight[chosen].sum())

    def merge_set(self, other: Mask) -> None:
        """Improve the best set with the parts of another independent set that are heavier."""
        self.replace_set(combine_sets(self.conflicts, self.chosen, other))
        self.tighten_bound(self.bound)

    @functools.cached_property
    def _weight_unit(self) -> int:
        """The greatest common divisor of the weights; 0 unless they are whole, with exact sums."""
        weight = self.conflicts.weight
        is_whole = weight.sum() <= MAX_EXACT_TOTAL and (weight == np.floor(weight)).all()
        return int(np.gcd.reduce(weight.astype(np.int64))) if is_whole else 0


def combine_sets(conflicts: Conflicts, one: Mask, other: Mask) -> Mask:
    """Return an independent set that takes the heavier side wherever two sets differ.

    They differ in regions that do not touch, so each region is decided by itself.
    """
    gain = np.where(other, conflicts.weight, -conflicts.weight)
    regions, starts, nodes = split_components(conflicts.lists, gain, one != other)
    is_better, best = np.add.reduceat(regions.weight, starts[:-1]) >= 0, one.copy()
    best[nodes] ^= is_better.repeat(np.diff(starts))
    return best
