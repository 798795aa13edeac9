"""Partitioning the nodes into groups of mutual non-neighbours.

The graphs of constraint and matching problems have one such group for each variable or item. A
greedy colouring misses them once the nodes are shuffled. A *fragment* is a part of a true group
that was taken for a group of its own.
"""

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.bounds import colour_by_non_neighbours
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.lists import Lists, get_list, is_in_sorted
from cliquekit.solvers.kernels.node_set import Nodes, to_signed
from cliquekit.solvers.params.presolve import PartitionParams

_PARAMS = PartitionParams()
_UNGROUPED = -1
_MAX_CANDIDATES = 24  # for a small group, since comparing them takes quadratic time


def find_groups(non_neighbours: Lists, max_groups: int) -> NDArray[np.int64] | None:
    """Partition the nodes into few groups of mutual non-neighbours, and return each node's group.

    Groups are numbered from 0. Return None if more than `max_groups` seem to be needed.
    """
    n_nodes = len(non_neighbours.start)
    best = _partition_greedily(non_neighbours, np.arange(n_nodes), max_groups)
    for seed in range(_PARAMS.n_retries):
        if best is None or not _has_fragments(np.bincount(best)):
            break
        order = np.random.default_rng(seed).permutation(n_nodes)
        with_fewer_groups = _partition_greedily(non_neighbours, order, int(best.max()))
        best = best if with_fewer_groups is None else with_fewer_groups
    return best


def _has_fragments(sizes: NDArray[np.int64]) -> bool:
    """Return whether these group sizes suggest that some true group was split.

    That is so if the sizes are nearly equal, and fewer groups of the largest size would hold all
    the nodes.
    """
    is_even = sizes.mean() >= _PARAMS.min_evenness * sizes.max()
    return bool(is_even and (len(sizes) - 1) * sizes.max() >= sizes.sum())


def _partition_greedily(
    non_neighbours: Lists, order: NDArray[np.int64], max_groups: int
) -> NDArray[np.int64] | None:
    """Grow groups one at a time, each from the first ungrouped node of `order`.

    Return each node's group, or None if more than `max_groups` seem to be needed.
    """
    n_nodes = len(order)
    group_of, is_candidate = np.full(n_nodes, _UNGROUPED), np.zeros(n_nodes, np.uint8)
    largest = 0
    for group in range(2 * max_groups):
        candidates = order[group_of[order] == _UNGROUPED].astype(np.uint32)
        if len(candidates) == 0:
            return _merge_fragments(non_neighbours, group_of, max_groups)
        is_hopeless = len(candidates) > 2 * largest * (max_groups - group)
        if is_hopeless and _PARAMS.n_trial_groups <= group < max_groups:
            break
        size = _grow_group(non_neighbours, candidates, is_candidate, group_of, group)
        largest = max(largest, size)
    return None


def _merge_fragments(
    non_neighbours: Lists, group_of: NDArray[np.int64], max_groups: int
) -> NDArray[np.int64] | None:
    """Recolour the nodes to merge split groups. Return their groups, or None if over `max_groups`.

    Recolouring group by group never needs more colours, as Culberson showed. With the smallest
    groups first, fragments take back their nodes from a group that mixed them.
    """
    for _ in range(_PARAMS.n_repairs):
        smallest_first = np.lexsort((group_of, np.bincount(group_of)[group_of]))
        group_of = colour_by_non_neighbours(non_neighbours, smallest_first).astype(np.int64) - 1
    return group_of if group_of.max() < max_groups else None


@kernel
def _grow_group(
    non_neighbours: Lists,
    candidates: Nodes,
    is_candidate: NDArray[np.uint8],
    group_of: NDArray[np.int64],
    group: int,
) -> int:
    """Grow one group of mutual non-neighbours, mark it in `group_of`, and return its size.

    It starts at the first candidate, and keeps adding the one that leaves the most candidates.
    """
    for node in candidates:
        is_candidate[node] = 1
    chosen, n_candidates, n_members = to_signed(candidates[0]), len(candidates), 0
    while n_candidates:
        group_of[chosen] = group
        n_members += 1
        # Double the marks of the chosen node's non-neighbours and then halve all marks. That leaves
        # only those marked, without a branch.
        for other in get_list(non_neighbours, chosen):
            is_candidate[other] *= 2
        earlier, n_candidates = candidates[:n_candidates], 0
        for node in earlier:
            is_candidate[node] //= 2
            candidates[n_candidates] = node
            n_candidates += is_candidate[node]
        best_count = -1
        for node in candidates[:n_candidates]:
            count = 0
            for other in get_list(non_neighbours, node):
                count += is_candidate[other]
            if count > best_count:
                chosen, best_count = to_signed(node), count
    return n_members


def find_small_groups(non_neighbours: Lists) -> NDArray[np.int64]:
    """Partition the nodes into groups of mutual non-neighbours, and return each node's group.

    This is for graphs whose nodes have few non-neighbours. Those with the fewest are grouped first.
    """
    order = (non_neighbours.stop - non_neighbours.start).argsort(kind="stable")
    group_of, candidates = np.full(len(order), _UNGROUPED), np.empty(_MAX_CANDIDATES, np.uint32)
    for min_shared in (1, 0):  # pairs come last, as they would break up larger groups
        _grow_small_groups(non_neighbours, order, min_shared, candidates, group_of)
    return np.unique(group_of, return_inverse=True)[1].astype(np.int64)


@kernel
def _grow_small_groups(
    non_neighbours: Lists,
    order: NDArray[np.int64],
    min_shared: int,
    candidates: Nodes,
    group_of: NDArray[np.int64],
) -> None:
    """Grow a group from each ungrouped node of `order`, and label it in `group_of` by that node.

    With `min_shared` 1, make only groups of three nodes or more.
    """
    for first in order:
        if group_of[first] != _UNGROUPED:
            continue
        n_candidates = 0
        for other in get_list(non_neighbours, first):
            if group_of[other] == _UNGROUPED and n_candidates < len(candidates):
                candidates[n_candidates] = other
                n_candidates += 1
        if min_shared == 0:
            group_of[first] = first
        while n_candidates:
            chosen, best = candidates[0], -len(order)
            for node in candidates[:n_candidates]:
                merit = -len(get_list(non_neighbours, node))
                for other in candidates[:n_candidates]:
                    merit += len(order) * is_in_sorted(get_list(non_neighbours, node), other)
                if merit > best:
                    chosen, best = node, merit
            if best < 0 and group_of[first] == _UNGROUPED:
                break
            group_of[first] = group_of[chosen] = first
            earlier, n_candidates = candidates[:n_candidates], 0
            for node in earlier:
                candidates[n_candidates] = node
                n_candidates += is_in_sorted(get_list(non_neighbours, chosen), node)
