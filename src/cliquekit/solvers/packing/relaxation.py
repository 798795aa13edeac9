"""The linear relaxation, which HiGHS solves.

Nothing that HiGHS returns is trusted. Its values only guide the search, and its prices go through
`Rows.dual`, so an inaccurate solve can only make a bound weaker.
"""

import math
import threading
from collections.abc import Callable

import highspy
import numpy as np
from scipy import sparse

from cliquekit.solvers.conflicts import Conflicts, Mask, split
from cliquekit.solvers.packing.rows import Dual, Rows
from cliquekit.solvers.params import LinearParams

_PARAMS = LinearParams()
# HiGHS's tolerances are absolute. With weights of this many bits, they are near float64's own.
_WEIGHT_BITS = 20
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


class Relaxation:
    def __init__(self, conflicts: Conflicts, seconds_left: Callable[[], float]) -> None:
        self._conflicts, self._seconds_left, n_nodes = conflicts, seconds_left, conflicts.n_nodes
        self.rows = Rows(sparse.csr_array((0, n_nodes), dtype=np.int64), np.zeros(0, np.int64))
        self.value = np.zeros(n_nodes)
        self._is_taken, self._is_barred = np.zeros((2, n_nodes), bool)
        self._shift = _WEIGHT_BITS - math.frexp(conflicts.weight.max())[1]
        self._prices, self._n_idle_rounds = np.zeros(0), np.zeros(0, np.int64)
        self._highs = highspy.Highs()
        for option in _OPTIONS.items():
            self._highs.setOptionValue(*option)
        self._highs.addVars(n_nodes, np.zeros(n_nodes), np.ones(n_nodes))
        costs = -np.ldexp(conflicts.weight, self._shift)
        self._highs.changeColsCost(n_nodes, np.arange(n_nodes), costs)

    def add(self, rows: Rows) -> None:
        (left, right), lower = rows, np.full(len(rows.right), -np.inf)
        self._highs.addRows(
            len(right), lower, right, left.nnz, left.indptr, left.indices, left.data
        )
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
        changed = np.flatnonzero((is_taken != self._is_taken) | (is_barred != self._is_barred))
        self._highs.changeColsBounds(len(changed), changed, is_taken[changed], ~is_barred[changed])
        self._is_taken, self._is_barred = is_taken, is_barred

    def advance(self) -> tuple[int, bool]:
        """Take some steps of the dual simplex method. Return the work, and whether it has ended."""
        highs = self._highs
        fixed_work = _PARAMS.call_work + _PARAMS.work_per_entry * self.rows.left.nnz
        n_steps = max(_PARAMS.run_work, 4 * fixed_work) // self._step_work() + 1
        n_steps = min(max(n_steps, _PARAMS.min_steps), _PARAMS.max_steps)
        highs.setOptionValue("simplex_iteration_limit", n_steps)
        highs.setOptionValue("time_limit", highs.getRunTime() + max(self._seconds_left(), 0.0))
        # HiGHS fixes its number of threads for the thread that calls it, and users call it too.
        # With more than one, it could deadlock as this thread ends.
        (thread := threading.Thread(target=highs.run)).start()
        thread.join()  # which Ctrl-C can end
        solution, n_taken = highs.getSolution(), max(highs.getInfo().simplex_iteration_count, 0)
        value = np.nan_to_num(solution.col_value).clip(self._is_taken, ~self._is_barred)
        self.value = np.where(np.abs(value - value.round()) < _INTEGRALITY, value.round(), value)
        self._prices = np.ldexp(-np.nan_to_num(solution.row_dual), -self._shift)
        return fixed_work + n_taken * self._step_work(), n_taken < n_steps

    def _step_work(self) -> int:
        """The basis fills in where fractional nodes hang together."""
        _, starts, _ = split(self._conflicts.lists, self.value, self.value % 1 > 0)
        n_entries = int(np.diff(starts).max(initial=0)) * self.rows.left.nnz // len(self.value)
        return _PARAMS.step_work + _PARAMS.step_work_per_entry * int(n_entries)

    def size_cut(self) -> Rows:
        """Gomory's cut for the number of nodes chosen, which is a whole number too."""
        is_node = self._highs.getBasicVariables()[1] >= 0
        shares = np.nan_to_num(self._highs.getBasisTransposeSolve(is_node.astype(float))[1])
        multipliers = (shares % 1 * _DIVISOR).round().astype(np.int64) % _DIVISOR
        return self.rows.cuts(sparse.csr_array(multipliers[None]), _DIVISOR, self.value)

    def dual(self) -> Dual:
        return self.rows.dual(self._conflicts.weight, self._prices, self._is_taken, self._is_barred)
