"""Extra pruning for branch and bound, where a clique's size has a lower or an upper limit."""

from typing import NamedTuple

import numpy as np

from cliquekit.solvers.bounds import MAX_EXACT_HALVES
from cliquekit.solvers.exact.covering import Cover, choose_branches
from cliquekit.solvers.exact.subproblem import Subproblem
from cliquekit.solvers.kernels.bitsets import (
    ZERO,
    Words,
    clear_all_bits,
    count_words,
    drop_lowest,
    find_lowest,
    keep_smaller_set,
    set_bit,
)
from cliquekit.solvers.kernels.jit import helper, routine
from cliquekit.solvers.kernels.node_set import Floats
from cliquekit.solvers.kernels.selection import sum_largest


class Sizing(NamedTuple):
    """Scratch space for pruning by size.

    Without a size limit a search gets None instead, and none of this module is compiled.
    """

    ones: Floats
    worths: Floats
    edges: Floats
    branches: Words


def new_sizing(n_nodes: int) -> Sizing:
    """Allocate the scratch space for pruning by size, for subproblems of up to `n_nodes`."""
    ones, worths, edges = np.ones((3, n_nodes + 1))
    return Sizing(ones, worths, edges, np.empty(count_words(n_nodes), np.uint64))


@routine
def narrow_branches(
    sub: Subproblem,
    cover: Cover,
    sizing: Sizing,
    candidates: Words,
    gain: Floats,
    gap: float,
    min_added: int,
    max_added: int,
    branches: Words,
) -> int:
    """Use the size limits to replace `branches` by a smaller set if possible. Return the work done.

    A better clique must add between `min_added` and `max_added` candidates, which must gain more
    than `gap` together.
    """
    n_words, min_added, work = sub.extent.n_words, max(min_added, 1), 0
    if max_added == 0:
        clear_all_bits(branches, n_words)
        return work
    if min_added > 1:
        unweighted = Subproblem(
            sub.extent, sub.node_of, sub.number_of, sub.adjacent, sub.edge_weight[:0]
        )
        work += choose_branches(
            unweighted, cover, candidates, sizing.ones, min_added - 1.0, sizing.branches
        )
        keep_smaller_set(branches, sizing.branches, n_words)
    # A clique that is heavy enough has a node that is worth more than an even share of the gap.
    n_sharing, count, magnitude = max_added if gap >= 0 else min_added, 0, 0.0
    for index in range(n_words):
        sizing.branches[index], word = ZERO, candidates[index]
        while word:
            node, word = find_lowest(index, word), drop_lowest(word)
            worth = gain[node]
            if len(sub.edge_weight):
                worth += (
                    _sum_best_edges(sub, sizing, candidates, node, min_added - 1, max_added - 1) / 2
                )
            if worth * n_sharing > gap:
                set_bit(sizing.branches, node)
            if worth > -np.inf:
                sizing.worths[count], magnitude = worth, magnitude + abs(worth)
                count += 1
    if magnitude < MAX_EXACT_HALVES:
        keep_smaller_set(branches, sizing.branches, n_words)
        if sum_largest(sizing.worths[:count], min_added, max_added) <= gap:
            clear_all_bits(branches, n_words)
    return work + 4 * count * (count if len(sub.edge_weight) else 1)


@helper
def _sum_best_edges(
    sub: Subproblem,
    sizing: Sizing,
    candidates: Words,
    node: np.uint64,
    min_count: int,
    max_count: int,
) -> float:
    """Return the largest sum of `min_count` to `max_count` edges from `node` to the candidates."""
    count = 0
    for index in range(sub.extent.n_words):
        word = candidates[index] & sub.adjacent[node, index]
        while word:
            other, word = find_lowest(index, word), drop_lowest(word)
            sizing.edges[count] = sub.edge_weight[node, other]
            count += 1
    return sum_largest(sizing.edges[:count], min_count, max_count)
