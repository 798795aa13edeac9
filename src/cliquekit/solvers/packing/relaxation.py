"""The linear relaxation of an independent set problem, which HiGHS solves.

Nothing that HiGHS returns is trusted. Its values only guide the search, and its *prices*, the rows'
dual values, go through `Rows.compute_dual`. So an inaccurate solve can only make a bound weaker.
"""

import math
import threading
from collections.abc import Callable

import highspy
import numpy as np
from scipy import sparse

from cliquekit.solvers.conflicts import Conflicts, Mask, split_components
from cliquekit.solvers.packing.rows import Dual, Rows
from cliquekit.solvers.params.packing import LinearParams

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
    """A linear program in HiGHS, solved a few steps at a time. `value` is its latest solution."""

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

    def add_rows(self, rows: Rows) -> None:
        """Add inequalities to the linear program."""
        (left, right), lower = rows, np.full(len(rows.right), -np.inf)
        self._highs.addRows(
            len(right), lower, right, left.nnz, left.indptr, left.indices, left.data
        )
        self.rows = Rows.concatenate(self.rows, rows)
        self._n_idle_rounds = np.append(self._n_idle_rounds, np.zeros_like(right))

    def drop_idle_cuts(self) -> None:
        """Delete the cuts that have been slack for several rounds in a row. Clique rows stay."""
        is_idle = (self.rows.compute_slack(self.value) > _PARAMS.min_violation) & (
            self.rows.right > 1
        )
        self._n_idle_rounds = (self._n_idle_rounds + 1) * is_idle
        is_kept = self._n_idle_rounds < _PARAMS.max_idle_rounds
        if not is_kept.all():
            dropped = np.flatnonzero(~is_kept)
            self._highs.deleteRows(len(dropped), dropped)
            self.rows, self._n_idle_rounds = (
                self.rows.select_rows(is_kept),
                self._n_idle_rounds[is_kept],
            )

    def fix_variables(self, is_taken: Mask, is_barred: Mask) -> None:
        """Fix the taken nodes at 1 and the barred ones at 0, and free all others."""
        changed = np.flatnonzero((is_taken != self._is_taken) | (is_barred != self._is_barred))
        self._highs.changeColsBounds(len(changed), changed, is_taken[changed], ~is_barred[changed])
        self._is_taken, self._is_barred = is_taken, is_barred

    def advance(self) -> tuple[int, bool]:
        """Take some steps of the dual simplex method. Return the work, and whether it has ended."""
        highs = self._highs
        fixed_work = _PARAMS.call_work + _PARAMS.work_per_entry * self.rows.left.nnz
        n_steps = max(_PARAMS.run_work, 4 * fixed_work) // self._estimate_step_work() + 1
        n_steps = min(max(n_steps, _PARAMS.min_steps), _PARAMS.max_steps)
        highs.setOptionValue("simplex_iteration_limit", n_steps)
        highs.setOptionValue("time_limit", highs.getRunTime() + max(self._seconds_left(), 0.0))
        # Run on a new thread, because HiGHS fixes its number of threads for the thread that calls
        # it, and the user's code may call it too. With more than one, it could deadlock as the new
        # thread ends.
        (thread := threading.Thread(target=highs.run)).start()
        thread.join()  # Ctrl-C can interrupt this wait
        solution, n_taken = highs.getSolution(), max(highs.getInfo().simplex_iteration_count, 0)
        value = np.nan_to_num(solution.col_value).clip(self._is_taken, ~self._is_barred)
        self.value = np.where(np.abs(value - value.round()) < _INTEGRALITY, value.round(), value)
        self._prices = np.ldexp(-np.nan_to_num(solution.row_dual), -self._shift)
        return fixed_work + n_taken * self._estimate_step_work(), n_taken < n_steps

    def _estimate_step_work(self) -> int:
        """Estimate the work of one simplex step.

        It grows with the largest connected set of fractional nodes, where the basis fills in.
        """
        _, starts, _ = split_components(self._conflicts.lists, self.value, self.value % 1 > 0)
        n_entries = int(np.diff(starts).max(initial=0)) * self.rows.left.nnz // len(self.value)
        return _PARAMS.step_work + _PARAMS.step_work_per_entry * int(n_entries)

    def find_size_cut(self) -> Rows:
        """Return Gomory's cut for the number of chosen nodes, or no row if it is not violated.

        The cut is valid because that number must be whole.
        """
        is_node = self._highs.getBasicVariables()[1] >= 0
        shares = np.nan_to_num(self._highs.getBasisTransposeSolve(is_node.astype(float))[1])
        multipliers = (shares % 1 * _DIVISOR).round().astype(np.int64) % _DIVISOR
        return self.rows.derive_cuts(sparse.csr_array(multipliers[None]), _DIVISOR, self.value)

    def compute_dual(self) -> Dual:
        """Return the exact upper bound, and the reduced costs, that the latest prices give."""
        return self.rows.compute_dual(
            self._conflicts.weight, self._prices, self._is_taken, self._is_barred
        )
