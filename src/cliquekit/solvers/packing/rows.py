"""The linear program's *rows*: inequalities that every independent set satisfies.

New cuts and upper bounds are derived from them in exact integer arithmetic.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cliquekit.solvers.conflicts import Mask
from cliquekit.solvers.kernels.node_set import Floats, Integers
from cliquekit.solvers.params.packing import LinearParams

_PARAMS = LinearParams()
_SUM_BITS = 61


class Dual(NamedTuple):
    """An exact upper bound from prices on the rows. Its integers are in units of `grain`."""

    total: int
    profit: Integers  # each node's reduced cost: its weight, less the prices of its rows
    grain: Fraction

    @property
    def bound(self) -> float:
        """The upper bound, rounded up to a float."""
        exact = self.total * self.grain
        return float(exact) if float(exact) >= exact else math.nextafter(float(exact), math.inf)

    def find_fixed_nodes(self, min_weight: float) -> tuple[Mask, Mask]:
        """Fix nodes by their reduced costs.

        Return two masks: the nodes that every set of at least `min_weight` holds, and those that
        none does.
        """
        spare = self.total - math.ceil(Fraction(min_weight) / self.grain)
        return self.profit > spare, self.profit < -spare


class Rows(NamedTuple):
    """The inequalities `left @ x <= right`, whose numbers are all non-negative integers."""

    left: sparse.csr_array
    right: Integers

    @classmethod
    def concatenate(cls, *parts: "Rows") -> "Rows":
        """Stack several sets of rows into one."""
        lefts, rights = zip(*parts, strict=True)
        return cls(sparse.vstack(lefts), np.concatenate(rights))

    def compute_slack(self, value: Floats) -> Floats:
        """Return each row's right-hand side minus its left at `value`: negative if violated."""
        slack: Floats = self.right - self.left @ value
        return slack

    def select_rows(self, selection: Integers | Mask) -> "Rows":
        """Return the rows that these indices or this mask pick."""
        return Rows(self.left[selection], self.right[selection])

    def compute_dual(
        self,
        weight: Floats,
        prices: Floats,
        is_taken: Mask | bool = False,
        is_barred: Mask | bool = False,
    ) -> Dual:
        """Return the upper bound that these prices on the rows give, with each node's reduced cost.

        Any prices give a valid bound: the cost of the right-hand sides, plus each node's profit.
        They are rounded to a grid, so that the bound can be added up in integers. No coefficient
        exceeds its right-hand side, so nothing overflows.
        """
        scale = -math.frexp(weight.max())[1]
        weight, prices = np.ldexp(weight, scale), np.ldexp(prices.clip(0, weight.max()), scale)
        shift = _SUM_BITS - math.frexp((self.right * prices).sum() + weight.sum())[1]
        whole_prices = np.ldexp(prices, shift).round().astype(np.int64)
        profit = np.ceil(np.ldexp(weight, shift)).astype(np.int64) - whole_prices @ self.left
        is_counted = np.where(is_barred, False, profit > 0) | is_taken
        total = int(whole_prices @ self.right) + int(profit[is_counted].sum())
        return Dual(total, profit, Fraction(2) ** -(scale + shift))

    def derive_cuts(self, multipliers: sparse.csr_array, divisor: int, value: Floats) -> "Rows":
        """Return the Chvátal-Gomory cuts from these multipliers that `value` violates.

        Each row of `multipliers` adds up multiples of the rows, which are then divided by `divisor`
        and rounded down. That is exact, and valid for any non-negative multipliers.
        """
        left = multipliers @ self.left
        # A column of high value is rounded up instead, by adding its upper bound.
        round_up = left.copy()
        round_up.data = -left.data % divisor * (value[left.indices] > 0.5)
        left.data = (left.data + round_up.data) // divisor
        left.eliminate_zeros()
        cuts = Rows(left, (multipliers @ self.right + round_up.sum(axis=1)) // divisor)
        is_useful = (cuts.compute_slack(value) < -_PARAMS.min_violation) & (
            cuts.right <= _PARAMS.max_right
        )
        fingerprints = left @ np.random.default_rng(0).integers(2**32, size=len(value))
        distinct_rows = np.unique(fingerprints, return_index=True)[1]
        return cuts.select_rows(distinct_rows[is_useful[distinct_rows]])
