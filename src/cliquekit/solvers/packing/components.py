"""Solving a reduced problem one component at a time, each by the methods that suit its size."""

import math
from collections.abc import Callable

import numpy as np

from cliquekit.solvers.bounds import colour_by_non_neighbours
from cliquekit.solvers.conflicts import Mask, Reduced, restrict_to_nodes, to_mask
from cliquekit.solvers.exact.branch_and_reduce import BranchAndReduce
from cliquekit.solvers.exact.small import SmallSearch
from cliquekit.solvers.kernels.monitor import NO_LIMIT
from cliquekit.solvers.kernels.node_set import Floats
from cliquekit.solvers.packing.best_set import BestSet, combine_sets
from cliquekit.solvers.packing.branch_and_cut import BranchAndCut, find_promising_cover
from cliquekit.solvers.packing.rows import Rows
from cliquekit.solvers.packing.smoothing import solve_smoothed_relaxation
from cliquekit.solvers.packing.windows import sweep_windows
from cliquekit.solvers.params.packing import PackingParams
from cliquekit.solvers.params.running import SliceParams
from cliquekit.solvers.params.searches import BranchAndReduceParams
from cliquekit.solvers.presolve.passes import presolve_conflicts
from cliquekit.solvers.tasks import Meter, Task, run_for, run_in_turns

_PARAMS, _REDUCING, _SLICES = PackingParams(), BranchAndReduceParams(), SliceParams()


class Components:
    """Solves a reduced problem component by component.

    Its weights and bounds are those of the whole problem: they include the reduction's offset.
    """

    def __init__(self, reduced: Reduced, seconds_left: Callable[[], float]) -> None:
        self._seconds_left = seconds_left
        self.cutoff = -math.inf  # a set that is no heavier is of no use
        self._reduced, self._chosen = reduced, reduced.rest.find_greedy_set()
        self._weights, self._bounds = self._weigh_components(), _compute_colouring_bounds(reduced)
        self._open: dict[int, BestSet] = {}
        self._solvers: dict[int, _ComponentSolver] = {}
        self.n_unproved = len(self._bounds)

    @property
    def weight(self) -> float:
        return self._reduced.offset + float(self._weights.sum())

    @property
    def bound(self) -> float:
        return self._reduced.offset + float(self._bounds.sum())

    @property
    def is_reducing(self) -> bool:
        """Whether branch and reduce is running, which lowers no bound until it has its proof."""
        return any(race.is_reducing for race in self._solvers.values())

    def lift_best_set(self) -> Mask:
        """Return the best set so far, as a mask over the nodes of the unreduced problem."""
        return self._reduced.lift(self._chosen)

    def merge_set(self, chosen: Mask) -> None:
        """Improve the components' best sets with a set of the problem before its reduction."""
        self._chosen = combine_sets(
            self._reduced.rest, self._chosen, self._reduced.project_set(chosen)
        )
        self._weights = self._weigh_components()
        for index, best_set in self._open.items():
            best_set.merge_set(self._chosen[self._get_node_slice(index)])

    def solve(self) -> Task[None]:
        """Return a task that solves all the components, the smallest first.

        Several are open at once and take turns, so that a hard one holds none up.
        """
        by_size = np.diff(self._reduced.starts).argsort(kind="stable").tolist()
        return run_in_turns(
            ((0, self._solve_component(index)) for index in by_size), _PARAMS.max_open
        )

    def _solve_component(self, index: int) -> Task[None]:
        """Search component number `index`, and copy its best set and bound here at each pause."""
        nodes, bounds = self._get_node_slice(index), self._bounds
        conflicts = self._reduced.rest.select_range(nodes.start, nodes.stop)
        self._open[index] = best_set = BestSet(conflicts, self._chosen[nodes].copy(), bounds[index])
        self._solvers[index] = _ComponentSolver(best_set, self._seconds_left)
        task = self._solvers[index].run(is_alone=len(bounds) == 1)
        work: int | None = 0
        while work is not None:
            best_set.raise_cutoff(self.cutoff - (self.bound - bounds[index]))
            work = None if best_set.is_proved else next(task, None)
            if best_set.weight > self._weights[index]:
                self._chosen[nodes], self._weights[index] = best_set.chosen, best_set.weight
            bounds[index] = best_set.bound
            yield (work or 0) + _PARAMS.work_per_pause
        self.n_unproved -= self._open.pop(index).is_proved
        del self._solvers[index]

    def _get_node_slice(self, index: int) -> slice:
        """Return the slice of node numbers of component number `index`."""
        return slice(*self._reduced.starts[index : index + 2].tolist())

    def _weigh_components(self) -> Floats:
        """Return the weight of the chosen nodes in each component."""
        return np.add.reduceat(self._reduced.rest.weight * self._chosen, self._reduced.starts[:-1])


def _compute_colouring_bounds(reduced: Reduced) -> Floats:
    """Return an upper bound for each component: the sum of the heaviest node of each colour."""
    rest, starts = reduced.rest, reduced.starts
    colour_of = colour_by_non_neighbours(rest.lists, (-rest.weight).argsort(kind="stable"))
    heaviest, component = np.zeros(rest.n_nodes + 1), np.zeros(rest.n_nodes + 1, np.int64)
    np.maximum.at(heaviest, colour_of, rest.weight)
    component[colour_of] = np.arange(len(starts) - 1).repeat(np.diff(starts))
    return np.bincount(component, heaviest)[: len(starts) - 1].astype(np.float64)


class _ComponentSolver:
    """Runs the methods that suit one component, in turns, on its `BestSet`."""

    def __init__(self, best_set: BestSet, seconds_left: Callable[[], float]) -> None:
        self._best_set, self._seconds_left, self._n_nodes = (
            best_set,
            seconds_left,
            best_set.conflicts.n_nodes,
        )
        self.is_reducing = False

    def run(self, *, is_alone: bool) -> Task[None]:
        """Search the component by the methods that suit its size and density.

        `is_alone` says that it is the problem's only component.
        """
        conflicts, n_nodes = self._best_set.conflicts, self._n_nodes
        is_sparse = 2 * conflicts.edges.n_edges <= _REDUCING.max_mean_degree * n_nodes
        if is_sparse and n_nodes <= _REDUCING.max_nodes:
            yield from self._solve_sparse()
        elif n_nodes <= _PARAMS.max_small_nodes:
            tasks = [
                (0, self._run_branch_and_bound()),
                (_PARAMS.small_head_start, self._try_branch_and_cut()),
            ]
            yield from run_in_turns(tasks)
        elif n_nodes <= _PARAMS.max_medium_nodes:
            yield from self._try_branch_and_cut()
            # A lone component is left to the schedule's own branch and bound, which is stronger.
            if not is_alone:
                yield from self._run_branch_and_bound()
        else:
            yield from self._solve_large()

    def _solve_sparse(self) -> Task[None]:
        """Solve a small, sparse component by branch and cut, joined later by branch and reduce.

        A very small one first tries the plain branch and bound. Branch and reduce comes last, since
        most components are solved before it has to be compiled.
        """
        best_set, linear = self._best_set, self._try_branch_and_cut()
        if self._n_nodes <= _PARAMS.max_small_nodes:
            yield from run_for(self._run_branch_and_bound(), _PARAMS.small_head_start)
        yield from run_for(linear, _PARAMS.linear_head_start_per_node * self._n_nodes)
        reducing = self._run_tree_search(BranchAndReduce(best_set.conflicts))
        self.is_reducing = True
        while not best_set.is_proved:
            gap = best_set.bound / best_set.weight_to_beat - 1
            share = float(np.clip(1 - gap / _PARAMS.hopeless_gap, *_PARAMS.linear_shares))
            linear_work = yield from run_for(linear, _SLICES.work)
            yield from run_for(reducing, max(linear_work, _SLICES.work) * (1 - share) / share)

    def _try_branch_and_cut(self) -> Task[None]:
        """Run branch and cut, unless the component's linear relaxation is sure to be weak."""
        if cover := (
            yield from find_promising_cover(self._best_set.conflicts, self._best_set.weight_to_beat)
        ):
            yield from self._run_branch_and_cut(cover)

    def _solve_large(self) -> Task[None]:
        """Solve a large component by the smoothed relaxation, then windows and branch and cut.

        The simplex method takes long to yield anything, and longer where the gap is wide. So the
        wider the gap, the later branch and cut begins.
        """
        best_set, n_nodes = self._best_set, self._n_nodes
        tasks = [(0, sweep_windows(best_set, self.search_part))]
        if cover := (yield from find_promising_cover(best_set.conflicts, best_set.weight_to_beat)):
            value = yield from solve_smoothed_relaxation(
                best_set.conflicts.weight, cover, lambda dual: best_set.tighten_bound(dual.bound)
            )
            best_set.merge_set(best_set.conflicts.find_greedy_set((-value).argsort(kind="stable")))
            core = restrict_to_nodes(
                best_set.conflicts, (value > _PARAMS.min_core_value) | best_set.chosen
            )
            yield from self.search_part(best_set, core, _PARAMS.core_work * n_nodes)
            relative_gap = (
                n_nodes * (best_set.bound / best_set.weight_to_beat - 1) / _PARAMS.even_gap
            )
            handicap = int(_PARAMS.head_start_per_node * n_nodes * (relative_gap - 1))
            tasks.append((handicap, self._run_branch_and_cut(cover)))
        yield from run_in_turns(tasks)

    def _run_branch_and_cut(self, cover: Rows) -> Task[None]:
        """Run branch and cut on the component, starting from the clique rows in `cover`."""
        yield from BranchAndCut(self._best_set, cover, self.search_part, self._seconds_left).run()

    def _run_branch_and_bound(self) -> Task[None]:
        """Run the plain branch and bound on the component."""
        yield from self._run_tree_search(SmallSearch(*self._best_set.conflicts, are_conflicts=True))

    def _run_tree_search(self, tree: SmallSearch | BranchAndReduce) -> Task[None]:
        """Run an exact search slice by slice, passing its sets and its proof to the best set."""
        best_set, ((counters, clique), run_slice, _) = self._best_set, tree.search
        counters.step_limit = NO_LIMIT
        while not tree.is_done:
            counters.work_left, counters.weight_to_beat = _SLICES.work, best_set.weight_to_beat
            run_slice()
            if counters.has_new_incumbent:
                counters.has_new_incumbent = False
                best_set.replace_set(
                    to_mask(clique[: counters.incumbent_size], best_set.conflicts.n_nodes)
                )
            if tree.is_done:
                best_set.tighten_bound(-math.inf)
            yield _SLICES.work - int(counters.work_left)

    def search_part(self, best_set: BestSet, part: Reduced, max_work: float) -> Task[bool]:
        """Reduce and search a part of the problem, and return whether that part is solved.

        What it finds is merged into `best_set`. If `max_work` is infinite, the part must contain
        every better set, and so its bound is passed on too.
        """
        meter, read_work = Meter(), best_set.conflicts.read_work
        reduced = yield from meter.run(presolve_conflicts(part.rest, lambda: meter.work > max_work))
        components = Components(part.chain_with(reduced), self._seconds_left)
        components.merge_set(best_set.chosen)
        is_exhaustive, next_report = max_work == math.inf, 0
        components.cutoff = best_set.weight_to_beat if is_exhaustive else best_set.weight
        for work in meter.run(components.solve()):
            if meter.work >= next_report and is_exhaustive:
                next_report = meter.work + _PARAMS.work_between_reports * read_work
                if components.weight > best_set.weight:
                    best_set.merge_set(components.lift_best_set())
                best_set.tighten_bound(components.bound)
            components.cutoff = best_set.weight_to_beat if is_exhaustive else best_set.weight
            if meter.work > max_work or components.bound <= components.cutoff:
                break
            yield work
        best_set.merge_set(components.lift_best_set())
        if is_exhaustive:
            best_set.tighten_bound(components.bound)
        yield _PARAMS.report_work * read_work
        return meter.work <= max_work and components.bound < best_set.min_better_weight
