"""The schedule for set packing: annealing, beside dual prices on the items that rule sets out.

It ends once so few sets are left that their conflicts can be listed.
"""

import math

import numpy as np

from cliquekit.graph import SetFamily
from cliquekit.solvers.bounds import compute_trivial_bound
from cliquekit.solvers.conflicts import Mask
from cliquekit.solvers.exact import MAX_UNLISTED_NODES
from cliquekit.solvers.kernels.monitor import Search, new_monitor
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.packing.rows import Dual, Rows
from cliquekit.solvers.packing.smoothing import solve_smoothed_relaxation
from cliquekit.solvers.params.packing import SetParams
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.sets.annealing import SetAnnealing

_PARAMS = SetParams()


def has_few_conflicts(family: SetFamily) -> bool:
    """Return whether a list of the sets' conflicts is affordable.

    It is if it is short, or at most a fixed multiple of the size of the sets themselves.
    """
    max_entries = max(_PARAMS.max_listed_entries, _PARAMS.listed_per_entry * len(family.items))
    return family.estimate_conflict_entries() <= max_entries


class SetSchedule:
    """Shares the slices between annealing and pricing, for positive weights and no size limit."""

    max_slices = math.inf

    def __init__(self, problem: Problem, method: str, n_jobs: int, seed: int | None) -> None:
        assert isinstance(problem.graph.edges, SetFamily)
        self.n_jobs, self._family = n_jobs, problem.graph.edges
        self.may_give_up = method != "exact"
        seeds = np.random.SeedSequence(seed).spawn(n_jobs)
        self._annealings = [SetAnnealing(problem, thread_seed).search for thread_seed in seeds]
        by_item = self._family.to_matrix().T.tocsr().astype(np.int64)
        rows = Rows(by_item, np.ones(self._family.n_items, np.int64))
        weight = problem.graph.node_weight.astype(np.float64)
        self._task = solve_smoothed_relaxation(
            weight, rows, self._keep_best_dual, _PARAMS.smoothing
        )
        self._pricing = Search(new_monitor(0), self._price_items, math.inf)
        self._bound, self._is_priced = compute_trivial_bound(problem.graph), False
        self._dual: Dual | None = None
        self._n_slices, self._next_check = 0, _PARAMS.first_check

    def choose_next_searches(
        self, weight_to_beat: float, incumbent: Integers | None
    ) -> list[Search]:
        """Return each thread's search for the next slice: annealing, or on one thread pricing.

        Once the items are priced and few sets can still help, end the schedule by setting
        `max_slices` to 0.
        """
        self._n_slices += 1
        if not self._is_priced and self._n_slices % _PARAMS.annealing_period != 1:
            return [self._pricing, *self._annealings[1:]]
        if self._is_priced and self._n_slices >= self._next_check:
            self._next_check = 2 * self._n_slices
            useful_sets = np.flatnonzero(self.find_useful_sets(weight_to_beat))
            is_late = (
                self._n_slices >= _PARAMS.dense_slices and len(useful_sets) <= MAX_UNLISTED_NODES
            )
            if is_late or has_few_conflicts(self._family.induce_subgraph(useful_sets)):
                self.max_slices = 0
        return self._annealings

    def find_useful_sets(self, weight_to_beat: float) -> Mask:
        """Mark the sets that, by the prices of their items, may be in a heavier packing."""
        if self._dual is None:
            return np.ones(self._family.n_sets, bool)
        return ~self._dual.find_fixed_nodes(weight_to_beat)[1]

    def compute_bound(self) -> float:
        """Return the lowest upper bound so far, from the prices on the items."""
        return self._bound

    def get_patience(self) -> float:
        """Return infinity, since annealing never counts as stalled."""
        return math.inf

    def _keep_best_dual(self, dual: Dual) -> None:
        """Keep these prices' bound and reduced costs, if the bound is the lowest so far."""
        if dual.bound < self._bound:
            self._bound, self._dual = dual.bound, dual

    def _price_items(self) -> None:
        """Advance the smoothed relaxation, which prices the items, by one slice of work."""
        counters = self._pricing.monitor.counters
        while counters.work_left > 0 and counters.step < counters.step_limit:
            if (work := next(self._task, None)) is None:
                self._is_priced = True
                return
            counters.step += 1
            counters.work_left -= work
