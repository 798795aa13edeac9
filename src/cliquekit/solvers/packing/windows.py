"""Improving a set in a large component, by solving one window of nearby nodes at a time."""

import numpy as np

from cliquekit.solvers.conflicts import Mask, restrict_to_nodes
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.packing.best_set import BestSet
from cliquekit.solvers.packing.branch_and_cut import PartSolver
from cliquekit.solvers.params.packing import PackingParams
from cliquekit.solvers.tasks import Task

_PARAMS = PackingParams()


def sweep_windows(best_set: BestSet, solve_part: PartSolver) -> Task[None]:
    """Improve the best set without end, by re-solving one ball of nodes with the rest fixed.

    Each such *window* is centred on a node that few earlier ones have covered. Windows grow after
    one is solved, and shrink otherwise.
    """
    conflicts, random = best_set.conflicts, np.random.default_rng(0)
    size, coverage = _PARAMS.first_window, random.random(conflicts.n_nodes)
    while True:
        nodes, is_inside = np.empty(size, np.int64), np.zeros(conflicts.n_nodes, bool)
        n_inside = _grow_ball(conflicts.lists, int(coverage.argmin()), nodes, is_inside)
        coverage[nodes[:n_inside]] += np.linspace(1, 0, n_inside)
        is_taken = best_set.chosen & ~is_inside
        window = restrict_to_nodes(
            conflicts, is_inside & ~conflicts.mark_neighbours(is_taken), is_taken
        )
        yield _PARAMS.window_work_per_entry * conflicts.read_work
        is_solved = yield from solve_part(best_set, window, _PARAMS.window_work * size)
        size = size * 9 // 8 if is_solved else size * 3 // 4
        size = min(max(size, _PARAMS.min_window), _PARAMS.max_window, conflicts.n_nodes // 2)


@kernel
def _grow_ball(lists: Lists, centre: int, nodes: Integers, is_inside: Mask) -> int:
    """Fill `nodes` breadth first from `centre`, mark them in `is_inside`, and return how many."""
    nodes[0], is_inside[centre] = centre, True
    n_inside, n_expanded = 1, 0
    while n_expanded < n_inside:
        for other in get_list(lists, nodes[n_expanded]):
            if not is_inside[other] and n_inside < len(nodes):
                nodes[n_inside], is_inside[other] = other, True
                n_inside += 1
        n_expanded += 1
    return n_inside
