"""The packing solver as one `Search`, and the rule for its share of the slices."""

import math
from collections.abc import Callable

import numpy as np

from cliquekit.graph import Complement
from cliquekit.solvers.conflicts import Conflicts, restrict_to_nodes, to_mask
from cliquekit.solvers.kernels.monitor import Search, new_monitor
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.packing.components import Components
from cliquekit.solvers.params.packing import PackingParams, ShareParams
from cliquekit.solvers.presolve.passes import presolve_conflicts
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.tasks import Meter, Task

_PARAMS, _SHARES = PackingParams(), ShareParams()


class PackingSolver:
    """Solves a node-weighted problem as one of independent sets, component by component."""

    def __init__(self, problem: Problem, seconds_left: Callable[[], float]) -> None:
        self.search = Search(new_monitor(problem.graph.n_nodes), self._run_slice, math.inf)
        self.is_done, self.bound = False, math.inf
        # Another search's incumbent, until this solver has merged it in.
        self.incumbent: Integers | None = problem.initial
        self._graph, self._meter = problem.graph, Meter()
        self._task = self._meter.run(self._solve())
        self._is_complement = isinstance(problem.graph.edges, Complement)
        self._seconds_left, self._debt = seconds_left, 0
        self._gap, self._narrowed_at, self._improved_at = math.inf, 0, 0
        self._components: Components | None = None

    def choose_share(self, weight_to_beat: float) -> float:
        """Return the share of the slices that this solver should get, judging by its progress.

        It is high while the gap from its bound to `weight_to_beat` is narrowing or small, and low
        once the solver has stalled.
        """
        gap, work, n_nodes = self.bound - weight_to_beat, self._meter.work, self._graph.n_nodes
        if gap < _SHARES.narrowing * self._gap:
            self._gap, self._narrowed_at = gap, work
        is_reducing = self._components is not None and self._components.is_reducing
        if is_reducing or work <= 1.5 * self._narrowed_at + _SHARES.grace_per_node * n_nodes:
            return _SHARES.promising
        patience = max(_SHARES.patience, _SHARES.patience_per_node * n_nodes, self._narrowed_at)
        if work > max(self._narrowed_at, self._improved_at) + patience:
            return _SHARES.stalled
        is_near = gap <= _SHARES.near_gap / math.sqrt(n_nodes) * weight_to_beat
        return _SHARES.promising if is_near else _SHARES.doubtful

    def _run_slice(self) -> None:
        """Advance the solver by one slice of work.

        Each pause counts as a step. Work beyond the slice is deducted from the next ones.
        """
        counters = self.search.monitor.counters
        work_left = int(counters.work_left) - self._debt
        while work_left > 0 and counters.step < counters.step_limit and not self.is_done:
            counters.step += 1
            work = next(self._task, None)
            work_left, self.is_done = work_left - (work or 0), work is None
        self._debt = max(-work_left, 0)

    def _solve(self) -> Task[None]:
        """Reduce the problem and solve its components, trading incumbents with other searches."""
        conflicts, counters = Conflicts.from_graph(self._graph), self.search.monitor.counters
        if (
            self._is_complement
            or conflicts.read_work > _PARAMS.max_reduced_degree * conflicts.n_nodes
        ):
            reduced = restrict_to_nodes(conflicts, conflicts.weight > 0)
            yield _PARAMS.report_work * conflicts.read_work
        else:
            reduced = yield from presolve_conflicts(conflicts)
        components = self._components = Components(reduced, self._seconds_left)
        next_exchange = 0
        yield self._exchange_incumbents(components, conflicts)
        for work in components.solve():
            components.cutoff, self.bound = counters.weight_to_beat, components.bound
            if self._meter.work >= next_exchange:
                next_exchange = (
                    self._meter.work + _PARAMS.work_between_reports * conflicts.read_work
                )
                work += self._exchange_incumbents(components, conflicts)
            yield work
        self._exchange_incumbents(components, conflicts)
        # Every component is proved, even if the bounds, as floats, add up to a little over the
        # cutoff.
        if components.n_unproved == 0:
            self.bound = -math.inf

    def _exchange_incumbents(self, components: Components, conflicts: Conflicts) -> int:
        """Merge in the other searches' incumbent, and report any better set.

        Return the work done.
        """
        (counters, clique), work = self.search.monitor, 0
        if self.incumbent is not None:
            components.merge_set(to_mask(self.incumbent, conflicts.n_nodes))
            self.incumbent, work = None, _PARAMS.report_work * conflicts.read_work
        if components.weight > counters.weight_to_beat:
            members = np.flatnonzero(components.lift_best_set())
            clique[: len(members)], counters.incumbent_size = members, len(members)
            counters.weight_to_beat, counters.incumbent_step = components.weight, counters.step
            counters.has_new_incumbent, self._improved_at = True, self._meter.work
        components.cutoff, self.bound = counters.weight_to_beat, components.bound
        return work
