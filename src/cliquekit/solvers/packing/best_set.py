"""The best independent set that is known for a problem, and a bound on all the others."""

import functools
import math

import numpy as np

from cliquekit.graph.weights import MAX_EXACT_TOTAL
from cliquekit.solvers.conflicts import Conflicts, Mask, split

# Float weights closer than this count as equal. Searches nest, so a result promises less.
TOLERANCE = 1e-12


class BestSet:
    def __init__(self, conflicts: Conflicts, chosen: Mask, bound: float) -> None:
        self.conflicts, self.bound = conflicts, bound
        self._cutoff = 0.0
        self.replace(chosen)

    @property
    def weight_to_beat(self) -> float:
        """Only heavier sets are sought."""
        return max(self.weight, self._cutoff)

    @property
    def needed(self) -> float:
        """The least weight that counts as heavier."""
        weight_to_beat, unit = self.weight_to_beat, self._unit
        return (
            (weight_to_beat // unit + 1) * unit
            if unit
            else math.nextafter(weight_to_beat * (1 + TOLERANCE), math.inf)
        )

    @property
    def is_proved(self) -> bool:
        return self.bound <= self.weight_to_beat

    def raise_cutoff(self, cutoff: float) -> None:
        """A set that is no heavier is of no use to the larger problem."""
        self._cutoff = max(self._cutoff, cutoff)

    def tighten(self, bound: float) -> None:
        """Take a bound on the sets that are sought."""
        if bound < self.needed:
            bound = self.weight_to_beat
        elif self._unit:
            bound -= bound % self._unit
        self.bound = min(self.bound, bound)

    def replace(self, chosen: Mask) -> None:
        self.chosen, self.weight = chosen, float(self.conflicts.weight[chosen].sum())

    def offer(self, other: Mask) -> None:
        self.replace(combined(self.conflicts, self.chosen, other))
        self.tighten(self.bound)

    @functools.cached_property
    def _unit(self) -> int:
        """Every weight is a multiple of it. 0 unless all are whole, and their sums exact."""
        weight = self.conflicts.weight
        is_whole = weight.sum() <= MAX_EXACT_TOTAL and (weight == np.floor(weight)).all()
        return int(np.gcd.reduce(weight.astype(np.int64))) if is_whole else 0


def combined(conflicts: Conflicts, one: Mask, other: Mask) -> Mask:
    """Two sets differ in regions that do not touch, so each region can go its better way."""
    gain = np.where(other, conflicts.weight, -conflicts.weight)
    regions, starts, nodes = split(conflicts.lists, gain, one != other)
    is_better, best = np.add.reduceat(regions.weight, starts[:-1]) >= 0, one.copy()
    best[nodes] ^= is_better.repeat(np.diff(starts))
    return best
