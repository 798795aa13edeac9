"""Inequalities that every independent set satisfies, the cuts that follow, and their bound."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cliquekit.solvers.conflicts import Mask
from cliquekit.solvers.kernels.node_set import Floats, Integers
from cliquekit.solvers.params import LinearParams

_PARAMS = LinearParams()
_SUM_BITS = 61


class Dual(NamedTuple):
    """In units of `grain`."""

    total: int
    profit: Integers
    grain: Fraction

    @property
    def bound(self) -> float:
        exact = self.total * self.grain
        return float(exact) if float(exact) >= exact else math.nextafter(float(exact), math.inf)

    def decided(self, needed: float) -> tuple[Mask, Mask]:
        """The nodes that every set of this weight holds, and those that none does."""
        spare = self.total - math.ceil(Fraction(needed) / self.grain)
        return self.profit > spare, self.profit < -spare


class Rows(NamedTuple):
    """`left @ x <= right`, in integers from 0."""

    left: sparse.csr_array
    right: Integers

    @classmethod
    def join(cls, *parts: "Rows") -> "Rows":
        lefts, rights = zip(*parts, strict=True)
        return cls(sparse.vstack(lefts), np.concatenate(rights))

    def slack(self, value: Floats) -> Floats:
        slack: Floats = self.right - self.left @ value
        return slack

    def select(self, which: Integers | Mask) -> "Rows":
        return Rows(self.left[which], self.right[which])

    def dual(
        self,
        weight: Floats,
        prices: Floats,
        is_taken: Mask | bool = False,
        is_barred: Mask | bool = False,
    ) -> Dual:
        """*Any* prices give a bound: the cost of the right-hand sides, plus each node's profit.

        They are rounded to a grid, so that it can be added up in integers. No coefficient exceeds
        its right-hand side, so nothing overflows.
        """
        scale = -math.frexp(weight.max())[1]
        weight, prices = np.ldexp(weight, scale), np.ldexp(prices.clip(0, weight.max()), scale)
        shift = _SUM_BITS - math.frexp((self.right * prices).sum() + weight.sum())[1]
        whole_prices = np.ldexp(prices, shift).round().astype(np.int64)
        profit = np.ceil(np.ldexp(weight, shift)).astype(np.int64) - whole_prices @ self.left
        is_counted = np.where(is_barred, False, profit > 0) | is_taken
        total = int(whole_prices @ self.right) + int(profit[is_counted].sum())
        return Dual(total, profit, Fraction(2) ** -(scale + shift))

    def cuts(self, multipliers: sparse.csr_array, divisor: int, value: Floats) -> "Rows":
        """Add up multiples, divide, and round down, as Chvátal and Gomory do.

        That is exact, and valid for any multipliers from 0. Only what `value` violates is kept.
        """
        left = multipliers @ self.left
        # A column of high value is rounded up instead, by adding its upper bound.
        raised = left.copy()
        raised.data = -left.data % divisor * (value[left.indices] > 0.5)
        left.data = (left.data + raised.data) // divisor
        left.eliminate_zeros()
        cuts = Rows(left, (multipliers @ self.right + raised.sum(axis=1)) // divisor)
        is_useful = (cuts.slack(value) < -_PARAMS.min_violation) & (cuts.right <= _PARAMS.max_right)
        fingerprints = left @ np.random.default_rng(0).integers(2**32, size=len(value))
        distinct = np.unique(fingerprints, return_index=True)[1]
        return cuts.select(distinct[is_useful[distinct]])
