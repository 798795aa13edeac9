"""Recovering groups of mutual non-neighbours, which a greedy colouring of shuffled nodes misses.

The graphs of constraint and matching problems have one group for each variable or item.
"""

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.bounds import colour_by_non_neighbours
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.lists import Lists, get_list, is_in_sorted
from cliquekit.solvers.kernels.node_set import Nodes, to_signed
from cliquekit.solvers.params import PartitionParams

_PARAMS = PartitionParams()
_UNGROUPED = -1
_MAX_CANDIDATES = 24  # for a small group; comparing them takes the square of their number


def groups_of(non_neighbours: Lists, max_groups: int) -> NDArray[np.int64] | None:
    """Number each node's group, from 0; or give up on seeing that too many groups are needed."""
    n_nodes = len(non_neighbours.start)
    best = _partition(non_neighbours, np.arange(n_nodes), max_groups)
    for seed in range(_PARAMS.n_retries):
        if best is None or not _has_fragments(np.bincount(best)):
            break
        order = np.random.default_rng(seed).permutation(n_nodes)
        fewer = _partition(non_neighbours, order, int(best.max()))
        best = best if fewer is None else fewer
    return best


def _has_fragments(sizes: NDArray[np.int64]) -> bool:
    """Whether the groups have nearly one size, and fewer of the largest would hold all nodes."""
    is_even = sizes.mean() >= _PARAMS.min_evenness * sizes.max()
    return bool(is_even and (len(sizes) - 1) * sizes.max() >= sizes.sum())


def _partition(
    non_neighbours: Lists, order: NDArray[np.int64], max_groups: int
) -> NDArray[np.int64] | None:
    """Grow each group from the first node of `order` that has none."""
    n_nodes = len(order)
    group_of, is_candidate = np.full(n_nodes, _UNGROUPED), np.zeros(n_nodes, np.uint8)
    largest = 0
    for group in range(2 * max_groups):
        candidates = order[group_of[order] == _UNGROUPED].astype(np.uint32)
        if len(candidates) == 0:
            return _repaired(non_neighbours, group_of, max_groups)
        is_hopeless = len(candidates) > 2 * largest * (max_groups - group)
        if is_hopeless and _PARAMS.n_trial_groups <= group < max_groups:
            break
        size = _grow_group(non_neighbours, candidates, is_candidate, group_of, group)
        largest = max(largest, size)
    return None


def _repaired(
    non_neighbours: Lists, group_of: NDArray[np.int64], max_groups: int
) -> NDArray[np.int64] | None:
    """Recolouring group by group never needs more colours, as Culberson saw. With the smallest
    first, fragments take back their nodes from a group that mixed them.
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
    """Start at the first candidate, and keep adding the one that leaves the most others."""
    for node in candidates:
        is_candidate[node] = 1
    chosen, n_candidates, n_members = to_signed(candidates[0]), len(candidates), 0
    while n_candidates:
        group_of[chosen] = group
        n_members += 1
        # Doubling the non-neighbours' marks and then halving all leaves only them, with no branch.
        for other in get_list(non_neighbours, chosen):
            is_candidate[other] *= 2
        earlier, n_candidates = candidates[:n_candidates], 0
        for node in earlier:
            is_candidate[node] //= 2
            candidates[n_candidates] = node
            n_candidates += is_candidate[node]
        most = -1
        for node in candidates[:n_candidates]:
            count = 0
            for other in get_list(non_neighbours, node):
                count += is_candidate[other]
            if count > most:
                chosen, most = to_signed(node), count
    return n_members


def find_small_groups(non_neighbours: Lists) -> NDArray[np.int64]:
    """Number each node's group, where nodes have few non-neighbours. Those with fewest go first."""
    order = (non_neighbours.stop - non_neighbours.start).argsort(kind="stable")
    group_of, candidates = np.full(len(order), _UNGROUPED), np.empty(_MAX_CANDIDATES, np.uint32)
    for least_shared in (1, 0):  # a pair would break up the larger groups around it
        _grow_small_groups(non_neighbours, order, least_shared, candidates, group_of)
    return np.unique(group_of, return_inverse=True)[1].astype(np.int64)


@kernel
def _grow_small_groups(
    non_neighbours: Lists,
    order: NDArray[np.int64],
    least_shared: int,
    candidates: Nodes,
    group_of: NDArray[np.int64],
) -> None:
    """Name each group after its first node. With `least_shared` 1, make none under three nodes."""
    for first in order:
        if group_of[first] != _UNGROUPED:
            continue
        n_candidates = 0
        for other in get_list(non_neighbours, first):
            if group_of[other] == _UNGROUPED and n_candidates < len(candidates):
                candidates[n_candidates] = other
                n_candidates += 1
        if least_shared == 0:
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
