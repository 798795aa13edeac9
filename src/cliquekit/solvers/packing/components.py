"""Solving a reduced problem one component at a time, each by the methods that suit its size."""

import math
from collections.abc import Callable

import numpy as np

from cliquekit.solvers.bounds import colour_by_non_neighbours
from cliquekit.solvers.conflicts import Mask, Reduced, mask_of, restricted
from cliquekit.solvers.exact.branch_and_reduce import BranchAndReduce
from cliquekit.solvers.exact.small import SmallSearch
from cliquekit.solvers.kernels.monitor import NO_LIMIT
from cliquekit.solvers.kernels.node_set import Floats
from cliquekit.solvers.packing.best_set import BestSet, combined
from cliquekit.solvers.packing.branch_and_cut import BranchAndCut, promising_cover
from cliquekit.solvers.packing.rows import Rows
from cliquekit.solvers.packing.smoothing import smoothed_values
from cliquekit.solvers.packing.windows import sweep_windows
from cliquekit.solvers.params import BranchAndReduceParams, PackingParams, SliceParams
from cliquekit.solvers.presolve.passes import presolve_conflicts
from cliquekit.solvers.tasks import Meter, Task, in_turn, run_for

_PARAMS, _REDUCING, _SLICES = PackingParams(), BranchAndReduceParams(), SliceParams()


class Components:
    """Its weights are those of the whole problem: they include the reduction's offset."""

    def __init__(self, reduced: Reduced, seconds_left: Callable[[], float]) -> None:
        self._seconds_left = seconds_left
        self.cutoff = -math.inf  # a set that is no heavier is of no use
        self._reduced, self._chosen = reduced, reduced.rest.greedy_set()
        self._weights, self._bounds = self._weigh(), _colouring_bounds(reduced)
        self._open: dict[int, BestSet] = {}
        self._races: dict[int, _Race] = {}
        self.n_unproved = len(self._bounds)

    @property
    def weight(self) -> float:
        return self._reduced.offset + float(self._weights.sum())

    @property
    def bound(self) -> float:
        return self._reduced.offset + float(self._bounds.sum())

    @property
    def is_reducing(self) -> bool:
        """Whether branch and reduce is at work, which lowers no bound until it has its proof."""
        return any(race.is_reducing for race in self._races.values())

    def lifted(self) -> Mask:
        return self._reduced.lift(self._chosen)

    def offer(self, lifted: Mask) -> None:
        self._chosen = combined(self._reduced.rest, self._chosen, self._reduced.projection(lifted))
        self._weights = self._weigh()
        for index, best_set in self._open.items():
            best_set.offer(self._chosen[self._nodes(index)])

    def solve(self) -> Task[None]:
        """The smallest go first. A few are open at once, so that a hard one holds none up."""
        by_size = np.diff(self._reduced.starts).argsort(kind="stable").tolist()
        return in_turn(((0, self._solve_one(index)) for index in by_size), _PARAMS.max_open)

    def _solve_one(self, index: int) -> Task[None]:
        nodes, bounds = self._nodes(index), self._bounds
        conflicts = self._reduced.rest.between(nodes.start, nodes.stop)
        self._open[index] = best_set = BestSet(conflicts, self._chosen[nodes].copy(), bounds[index])
        self._races[index] = _Race(best_set, self._seconds_left)
        race = self._races[index].run(is_alone=len(bounds) == 1)
        work: int | None = 0
        while work is not None:
            best_set.raise_cutoff(self.cutoff - (self.bound - bounds[index]))
            work = None if best_set.is_proved else next(race, None)
            if best_set.weight > self._weights[index]:
                self._chosen[nodes], self._weights[index] = best_set.chosen, best_set.weight
            bounds[index] = best_set.bound
            yield (work or 0) + _PARAMS.work_per_pause
        self.n_unproved -= self._open.pop(index).is_proved
        del self._races[index]

    def _nodes(self, index: int) -> slice:
        return slice(*self._reduced.starts[index : index + 2].tolist())

    def _weigh(self) -> Floats:
        return np.add.reduceat(self._reduced.rest.weight * self._chosen, self._reduced.starts[:-1])


def _colouring_bounds(reduced: Reduced) -> Floats:
    rest, starts = reduced.rest, reduced.starts
    colour_of = colour_by_non_neighbours(rest.lists, (-rest.weight).argsort(kind="stable"))
    heaviest, component = np.zeros(rest.n_nodes + 1), np.zeros(rest.n_nodes + 1, np.int64)
    np.maximum.at(heaviest, colour_of, rest.weight)
    component[colour_of] = np.arange(len(starts) - 1).repeat(np.diff(starts))
    return np.bincount(component, heaviest)[: len(starts) - 1].astype(np.float64)


class _Race:
    """The methods for one component."""

    def __init__(self, best_set: BestSet, seconds_left: Callable[[], float]) -> None:
        self._best_set, self._seconds_left, self._n_nodes = (
            best_set,
            seconds_left,
            best_set.conflicts.n_nodes,
        )
        self.is_reducing = False

    def run(self, *, is_alone: bool) -> Task[None]:
        conflicts, n_nodes = self._best_set.conflicts, self._n_nodes
        is_sparse = 2 * conflicts.edges.n_edges <= _REDUCING.max_mean_degree * n_nodes
        if is_sparse and n_nodes <= _REDUCING.max_nodes:
            yield from self._sparse()
        elif n_nodes <= _PARAMS.max_small_nodes:
            entrants = [(0, self._branch_and_bound()), (_PARAMS.small_head_start, self._linear())]
            yield from in_turn(entrants)
        elif n_nodes <= _PARAMS.max_medium_nodes:
            yield from self._linear()
            if not is_alone:  # or the schedule's own branch and bound, which is stronger, has it
                yield from self._branch_and_bound()
        else:
            yield from self._large()

    def _sparse(self) -> Task[None]:
        """Branch and reduce comes last, since most components end before it has to be compiled."""
        best_set, linear = self._best_set, self._linear()
        if self._n_nodes <= _PARAMS.max_small_nodes:
            yield from run_for(self._branch_and_bound(), _PARAMS.small_head_start)
        yield from run_for(linear, _PARAMS.linear_head_start_per_node * self._n_nodes)
        reducing = self._search(BranchAndReduce(best_set.conflicts))
        self.is_reducing = True
        while not best_set.is_proved:
            gap = best_set.bound / best_set.weight_to_beat - 1
            share = float(np.clip(1 - gap / _PARAMS.hopeless_gap, *_PARAMS.linear_shares))
            n_spent = yield from run_for(linear, _SLICES.work)
            yield from run_for(reducing, max(n_spent, _SLICES.work) * (1 - share) / share)

    def _linear(self) -> Task[None]:
        if cover := (
            yield from promising_cover(self._best_set.conflicts, self._best_set.weight_to_beat)
        ):
            yield from self._branch_and_cut(cover)

    def _large(self) -> Task[None]:
        """The simplex method takes long to yield anything, and longer where the gap is wide."""
        best_set, n_nodes = self._best_set, self._n_nodes
        entrants = [(0, sweep_windows(best_set, self._solve_part))]
        if cover := (yield from promising_cover(best_set.conflicts, best_set.weight_to_beat)):
            value = yield from smoothed_values(
                best_set.conflicts.weight, cover, lambda dual: best_set.tighten(dual.bound)
            )
            best_set.offer(best_set.conflicts.greedy_set((-value).argsort(kind="stable")))
            core = restricted(
                best_set.conflicts, (value > _PARAMS.min_core_value) | best_set.chosen
            )
            yield from self._solve_part(best_set, core, _PARAMS.core_work * n_nodes)
            size = n_nodes * (best_set.bound / best_set.weight_to_beat - 1) / _PARAMS.even_gap
            handicap = int(_PARAMS.head_start_per_node * n_nodes * (size - 1))
            entrants.append((handicap, self._branch_and_cut(cover)))
        yield from in_turn(entrants)

    def _branch_and_cut(self, cover: Rows) -> Task[None]:
        yield from BranchAndCut(self._best_set, cover, self._solve_part, self._seconds_left).run()

    def _branch_and_bound(self) -> Task[None]:
        yield from self._search(SmallSearch(*self._best_set.conflicts, are_conflicts=True))

    def _search(self, tree: SmallSearch | BranchAndReduce) -> Task[None]:
        best_set, ((counters, clique), run_slice, _) = self._best_set, tree.search
        counters.step_limit = NO_LIMIT
        while not tree.is_done:
            counters.work_left, counters.weight_to_beat = _SLICES.work, best_set.weight_to_beat
            run_slice()
            if counters.has_new_incumbent:
                counters.has_new_incumbent = False
                best_set.replace(
                    mask_of(clique[: counters.incumbent_size], best_set.conflicts.n_nodes)
                )
            if tree.is_done:
                best_set.tighten(-math.inf)
            yield _SLICES.work - int(counters.work_left)

    def _solve_part(self, best_set: BestSet, part: Reduced, max_work: float) -> Task[bool]:
        """See `PartSolver`."""
        meter, extent = Meter(), best_set.conflicts.extent
        reduced = yield from meter.run(presolve_conflicts(part.rest, lambda: meter.work > max_work))
        components = Components(part.then(reduced), self._seconds_left)
        components.offer(best_set.chosen)
        holds_all, next_report = max_work == math.inf, 0
        components.cutoff = best_set.weight_to_beat if holds_all else best_set.weight
        for work in meter.run(components.solve()):
            if meter.work >= next_report and holds_all:
                next_report = meter.work + _PARAMS.work_between_reports * extent
                if components.weight > best_set.weight:
                    best_set.offer(components.lifted())
                best_set.tighten(components.bound)
            components.cutoff = best_set.weight_to_beat if holds_all else best_set.weight
            if meter.work > max_work or components.bound <= components.cutoff:
                break
            yield work
        best_set.offer(components.lifted())
        if holds_all:
            best_set.tighten(components.bound)
        yield _PARAMS.report_work * extent
        return meter.work <= max_work and components.bound < best_set.needed
