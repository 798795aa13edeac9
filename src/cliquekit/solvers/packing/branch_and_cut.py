"""Branch and cut: proving one component's optimum by its linear relaxation."""

import heapq
import itertools
import math
from collections.abc import Callable

import numpy as np

from cliquekit.solvers.conflicts import Conflicts, Mask, Reduced, restrict_to_nodes, to_mask
from cliquekit.solvers.packing.best_set import BestSet
from cliquekit.solvers.packing.clique_rows import find_violated_cliques
from cliquekit.solvers.packing.relaxation import Relaxation
from cliquekit.solvers.packing.rows import Dual, Rows
from cliquekit.solvers.packing.zero_half import find_zero_half_cuts
from cliquekit.solvers.params.packing import LinearParams
from cliquekit.solvers.tasks import Meter, Task

_PARAMS = LinearParams()

# A function that searches a part of a best set's problem for up to a given amount of work. It
# merges what it finds into the best set, and returns whether the part is solved. If the work is
# unlimited, the part must contain every set that is above the weight to beat.
PartSolver = Callable[[BestSet, Reduced, float], Task[bool]]


def find_promising_cover(conflicts: Conflicts, best_weight: float) -> Task[Rows | None]:
    """Return cliques that cover every edge, as rows, or None if they would give a weak bound.

    That is so if there are too many, or if their bound is sure to be far above `best_weight`.
    """
    cover = yield from find_violated_cliques(conflicts, np.ones(conflicts.n_nodes))
    if cover is None:
        return None
    # Giving each node an even share of its largest clique satisfies every row, so the relaxation's
    # bound is at least the weight of that solution.
    sizes, largest_size = np.diff(cover.left.indptr), np.ones(conflicts.n_nodes, np.int64)
    np.maximum.at(largest_size, cover.left.indices, sizes.repeat(sizes))
    is_weak = (conflicts.weight / largest_size).sum() > _PARAMS.max_uniform_ratio * best_weight
    return None if is_weak else cover


class BranchAndCut:
    """A resumable branch and cut, which improves a `BestSet` and lowers its bound."""

    def __init__(
        self,
        best_set: BestSet,
        cover: Rows,
        solve_part: PartSolver,
        seconds_left: Callable[[], float],
    ) -> None:
        self._best_set, self._solve_part, self._conflicts = best_set, solve_part, best_set.conflicts
        self._relaxation = Relaxation(best_set.conflicts, seconds_left)
        self._relaxation.add_rows(cover)
        self._random = np.random.default_rng(0)
        self._meter = Meter()

    def run(self) -> Task[None]:
        """Run branch and cut, yielding the work at each pause, until the best set is proved."""
        for work in self._meter.run(self._run_stages()):
            yield work
            if self._best_set.is_proved:
                return

    def _run_stages(self) -> Task[None]:
        """Cut at the root, search the core, fix nodes by their reduced costs, and then branch."""
        best_set, relaxation = self._best_set, self._relaxation
        dual = yield from self._solve_with_cuts(*_PARAMS.root_stall, is_root=True)
        yield 0
        # The core: the nodes that the relaxation or the best set uses.
        core = restrict_to_nodes(self._conflicts, (relaxation.value > 0) | best_set.chosen)
        if core.rest.n_nodes <= (1 - _PARAMS.min_fixed_share) * self._conflicts.n_nodes:
            yield from self._solve_part(best_set, core, _PARAMS.core_share * self._meter.work)
        best_set.tighten_bound(dual.bound)
        yield 0
        is_taken, is_barred = dual.find_fixed_nodes(best_set.min_better_weight)
        is_barred |= self._conflicts.mark_neighbours(is_taken)
        if (is_taken & is_barred).any():
            best_set.tighten_bound(-math.inf)
        elif (is_taken | is_barred).mean() >= _PARAMS.min_fixed_share:
            rest = restrict_to_nodes(self._conflicts, ~(is_taken | is_barred), is_taken)
            yield from self._solve_part(best_set, rest, math.inf)
        yield 0
        yield from self._branch(is_taken, is_barred)

    def _solve_with_cuts(
        self, n_rounds: int, min_closed: float, *, is_root: bool = False
    ) -> Task[Dual]:
        """Solve the relaxation and add cuts, round after round, and return the last dual bound.

        Stop once the bound leaves room for no better set, no cut is found, or `n_rounds` rounds
        have closed less than the share `min_closed` of the gap. Each round also rounds the solution
        to a set.
        """
        best_set, relaxation, bounds = self._best_set, self._relaxation, []
        while True:
            has_ended = False
            while not has_ended:
                work, has_ended = relaxation.advance()
                dual = relaxation.compute_dual()
                if is_root:
                    best_set.tighten_bound(dual.bound)
                yield work
                if dual.bound < best_set.min_better_weight:
                    return dual
            by_value = np.lexsort((-dual.profit, -relaxation.value))
            best_set.merge_set(self._conflicts.find_greedy_set(by_value))
            bounds.append(dual.bound)
            gap = dual.bound - best_set.min_better_weight
            if gap < 0 or (
                len(bounds) > n_rounds and bounds[-1 - n_rounds] - dual.bound < min_closed * gap
            ):
                return dual
            cuts = yield from self._find_cuts()
            if len(cuts.right) == 0:
                return dual
            relaxation.drop_idle_cuts()
            relaxation.add_rows(cuts)

    def _find_cuts(self) -> Task[Rows]:
        """Return the clique, zero-half and size cuts that the relaxation's solution violates."""
        relaxation = self._relaxation
        cliques = yield from find_violated_cliques(self._conflicts, relaxation.value % 1)
        zero_half = yield from find_zero_half_cuts(relaxation.rows, relaxation.value, self._random)
        yield _PARAMS.round_work + _PARAMS.work_per_entry * self._conflicts.read_work
        return Rows.concatenate(
            zero_half, relaxation.find_size_cut(), *([cliques] if cliques else [])
        )

    def _branch(self, always_taken: Mask, always_barred: Mask) -> Task[None]:
        """Branch on fractional nodes, within the given fixed nodes, until no subproblem is left.

        The subproblem with the highest bound goes next, so that the best set's bound keeps falling.
        """
        best_set, relaxation, n_nodes = self._best_set, self._relaxation, self._conflicts.n_nodes
        newest_first = itertools.count(0, -1)
        queue: list[tuple[float, int, tuple[int, ...], tuple[int, ...]]] = [
            (-best_set.bound, 0, (), ())
        ]
        while queue:
            negated_bound, _, taken, barred = heapq.heappop(queue)
            best_set.tighten_bound(-negated_bound)
            is_taken = always_taken | to_mask(np.array(taken, np.int64), n_nodes)
            is_barred = always_barred | to_mask(np.array(barred, np.int64), n_nodes)
            is_barred |= self._conflicts.mark_neighbours(is_taken)
            relaxation.fix_variables(is_taken, is_barred)
            dual = yield from self._solve_with_cuts(*_PARAMS.branch_stall)
            free = np.flatnonzero(~(is_taken | is_barred))
            if len(free) == 0:
                best_set.merge_set(is_taken)
            elif dual.bound >= best_set.min_better_weight:
                value = relaxation.value[free]
                node = int(free[np.argmax(value * (1 - value) * self._conflicts.weight[free])])
                key = max(negated_bound, -dual.bound)
                heapq.heappush(queue, (key, next(newest_first), taken, (*barred, node)))
                heapq.heappush(queue, (key, next(newest_first), (*taken, node), barred))
        best_set.tighten_bound(-math.inf)
