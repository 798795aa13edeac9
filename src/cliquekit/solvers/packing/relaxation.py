"""The linear relaxation, which HiGHS solves, and the exact bound that its dual values give.

Nothing that HiGHS returns is trusted. *Any* prices for the rows give a bound: what the right-hand
sides cost, plus each node's profit over its rows' prices. So the prices are rounded to a grid, and
the bound is added up in integers. An inaccurate solve can only make it weaker.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from cliquekit.solvers.conflicts import Mask
from cliquekit.solvers.kernels.node_set import Floats, Integers
from cliquekit.solvers.packing.rows import Rows
from cliquekit.solvers.params import LinearParams

_PARAMS = LinearParams()
# HiGHS's tolerances are absolute. With weights of this many bits, they are near float64's own.
_WEIGHT_BITS = 20
_SUM_BITS = 61
_DIVISOR = math.lcm(*range(1, 13))
_INTEGRALITY = 1e-6
_OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "solver": "simplex",
    "presolve": "off",  # it would lose the basis at each pause
    "simplex_scale_strategy": 0,  # the entries are small integers
    "simplex_dual_edge_weight_strategy": 1,  # Devex: steepest edges are costly after each new cut
}
LOG = []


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


class Relaxation:
    def __init__(self, weight: Floats) -> None:
        n_nodes = len(weight)
        self.rows = Rows(sparse.csr_array((0, n_nodes), dtype=np.int64), np.zeros(0, np.int64))
        self.value = np.ones(n_nodes)
        self.is_taken, self.is_barred = np.zeros((2, n_nodes), bool)
        self._shift = _WEIGHT_BITS - math.frexp(weight.max())[1]
        self._weight = np.ldexp(weight, self._shift)
        self._n_idle_rounds = np.zeros(0, np.int64)
        self._prices = np.zeros(0)
        self._highs = highspy.Highs()
        for option in _OPTIONS.items():
            self._highs.setOptionValue(*option)
        self._highs.addVars(n_nodes, np.zeros(n_nodes), np.ones(n_nodes))
        self._highs.changeColsCost(n_nodes, np.arange(n_nodes), -self._weight)

    def add(self, rows: Rows) -> None:
        (left, right), lower = rows, np.full(len(rows.right), -np.inf)
        self._highs.addRows(len(right), lower, right, left.nnz, left.indptr, left.indices, left.data)
        self.rows = Rows.join(self.rows, rows)
        self._n_idle_rounds = np.append(self._n_idle_rounds, np.zeros_like(right))

    def drop_idle_cuts(self) -> None:
        is_idle = (self.rows.slack(self.value) > _PARAMS.min_violation) & (self.rows.right > 1)
        self._n_idle_rounds = (self._n_idle_rounds + 1) * is_idle
        is_kept = self._n_idle_rounds < _PARAMS.max_idle_rounds
        if not is_kept.all():
            dropped = np.flatnonzero(~is_kept)
            self._highs.deleteRows(len(dropped), dropped)
            self.rows, self._n_idle_rounds = self.rows.select(is_kept), self._n_idle_rounds[is_kept]

    def restrict(self, is_taken: Mask, is_barred: Mask) -> None:
        changed = np.flatnonzero((is_taken != self.is_taken) | (is_barred != self.is_barred))
        self._highs.changeColsBounds(len(changed), changed, is_taken[changed], ~is_barred[changed])
        self.is_taken, self.is_barred = is_taken, is_barred

    def advance(self) -> tuple[int, bool]:
        """Take some steps of the dual simplex method. Return the work, and whether it has ended."""
        highs, n_entries = self._highs, self.rows.left.nnz
        fixed_work = _PARAMS.call_work + _PARAMS.work_per_entry * n_entries
        step_work = (
            _PARAMS.step_work + _PARAMS.step_work_per_pair * n_entries**2 // len(self.value) ** 2
        )
        n_steps = max(_PARAMS.run_work, 4 * fixed_work) // step_work + 1
        highs.setOptionValue("simplex_iteration_limit", n_steps)
        import time

        t = time.perf_counter()
        # HiGHS ties its number of threads to the thread that calls it, and the user may call it too.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(highs.run).result()
        t = time.perf_counter() - t
        solution = highs.getSolution()
        value = np.nan_to_num(solution.col_value).clip(self.is_taken, ~self.is_barred)
        self.value = np.where(np.abs(value - value.round()) < _INTEGRALITY, value.round(), value)
        self._prices = -np.nan_to_num(solution.row_dual).clip(-(2**_WEIGHT_BITS), 0)
        n_taken = max(highs.getInfo().simplex_iteration_count, 0)
        LOG.append(
            (
                t,
                n_taken,
                len(value),
                len(self.rows.right),
                n_entries,
                np.count_nonzero(self.value % 1),
                fixed_work + step_work * n_taken,
            )
        )
        return fixed_work + step_work * n_taken, n_taken < n_steps

    def size_cut(self) -> Rows:
        """Gomory's cut for the number of nodes chosen, which is a whole number too."""
        is_node = self._highs.getBasicVariables()[1] >= 0
        shares = np.nan_to_num(self._highs.getBasisTransposeSolve(is_node.astype(float))[1])
        multipliers = (shares % 1 * _DIVISOR).round().astype(np.int64) % _DIVISOR
        return self.rows.cuts(sparse.csr_array(multipliers[None]), _DIVISOR, self.value)

    def dual(self) -> Dual:
        """No coefficient exceeds its right-hand side, so no sum here can overflow."""
        left, right = self.rows
        shift = _SUM_BITS - math.frexp((right * self._prices).sum() + self._weight.sum())[1]
        prices = np.ldexp(self._prices, shift).round().astype(np.int64)
        profit = np.ceil(np.ldexp(self._weight, shift)).astype(np.int64) - prices @ left
        is_counted = self.is_taken | (~self.is_barred & (profit > 0))
        total = int(prices @ right) + int(profit[is_counted].sum())
        return Dual(total, profit, Fraction(2) ** -(shift + self._shift))
