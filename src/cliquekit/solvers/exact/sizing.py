"""Sparing more branches where a clique's size is limited, from below or from above."""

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
    """Scratch space. Without a limit, a search gets None instead, and none of this is compiled."""

    ones: Floats
    worths: Floats
    edges: Floats
    branches: Words


def new_sizing(n_nodes: int) -> Sizing:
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
    least: int,
    most: int,
    branches: Words,
) -> int:
    """`least` to `most` candidates are to gain over `gap`. Return the work done."""
    n_words, least, work = sub.extent.n_words, max(least, 1), 0
    if most == 0:
        clear_all_bits(branches, n_words)
        return work
    if least > 1:
        bare = Subproblem(sub.extent, sub.node_of, sub.number_of, sub.adjacent, sub.edge_weight[:0])
        work += choose_branches(bare, cover, candidates, sizing.ones, least - 1.0, sizing.branches)
        keep_smaller_set(branches, sizing.branches, n_words)
    # A heavy enough clique has a node that is worth over its share of the gap.
    n_sharing, count, magnitude = most if gap >= 0 else least, 0, 0.0
    for place in range(n_words):
        sizing.branches[place], word = ZERO, candidates[place]
        while word:
            node, word = find_lowest(place, word), drop_lowest(word)
            worth = gain[node]
            if len(sub.edge_weight):
                worth += _best_edges(sub, sizing, candidates, node, least - 1, most - 1) / 2
            if worth * n_sharing > gap:
                set_bit(sizing.branches, node)
            if worth > -np.inf:
                sizing.worths[count], magnitude = worth, magnitude + abs(worth)
                count += 1
    if magnitude < MAX_EXACT_HALVES:
        keep_smaller_set(branches, sizing.branches, n_words)
        if sum_largest(sizing.worths[:count], least, most) <= gap:
            clear_all_bits(branches, n_words)
    return work + 4 * count * (count if len(sub.edge_weight) else 1)


@helper
def _best_edges(
    sub: Subproblem, sizing: Sizing, candidates: Words, node: np.uint64, least: int, most: int
) -> float:
    count = 0
    for place in range(sub.extent.n_words):
        word = candidates[place] & sub.adjacent[node, place]
        while word:
            other, word = find_lowest(place, word), drop_lowest(word)
            sizing.edges[count] = sub.edge_weight[node, other]
            count += 1
    return sum_largest(sizing.edges[:count], least, most)
