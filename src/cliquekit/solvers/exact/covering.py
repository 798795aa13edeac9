"""The colouring bound of branch and bound, which decides which candidates need a branch.

A clique holds at most one node of an independent set, a *class*. Give each class a capacity, and
pay each node's worth from classes that hold it, as Tavares does: then no clique of the paid nodes
is worth more than all the capacities. If that is within the gap to the incumbent, a better one must
use one of the other nodes. Conflicts between classes pay for more, as in Jiang, Li, Liu and Manya's
two-stage MaxSAT reasoning.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.exact.subproblem import Subproblem
from cliquekit.solvers.kernels.bitsets import (
    ZERO,
    Words,
    clear_all_bits,
    clear_bit,
    copy_bits,
    count_words,
    drop_lowest,
    find_lowest,
    has_any_bit,
    has_bit,
    set_bit,
)
from cliquekit.solvers.kernels.jit import helper, routine, to_constants
from cliquekit.solvers.kernels.node_set import Floats, Nodes, to_signed
from cliquekit.solvers.params.searches import BranchAndBoundParams

_PARAMS = to_constants(BranchAndBoundParams())
_NO_NEIGHBOUR, _SEVERAL_NEIGHBOURS = -1, -2


class Cover(NamedTuple):
    """Scratch space for covering the candidates with colour classes."""

    worth: Floats  # the most that each candidate can add to a clique
    unpaid: Floats  # the part of each worth that no class has covered yet
    classes: Words  # (classes, words)
    capacity: Floats
    spare: Floats  # what is left of each capacity while a node is being tried
    neighbour_in: NDArray[np.int64]  # the tried node's one neighbour in each class, if it has one
    members: Nodes  # the nodes of the class that was built last
    eligible: Words  # the nodes that may still join the class that is being built
    uncoloured: Words  # the nodes that are in no class yet, while edges are credited


def new_cover(n_nodes: int) -> Cover:
    """Allocate the colouring bound's scratch space for subproblems of up to `n_nodes`."""
    floats, words = (
        np.empty((4, n_nodes + 1)),
        np.empty((n_nodes + 3, count_words(n_nodes)), np.uint64),
    )
    return Cover(
        worth=floats[0],
        unpaid=floats[1],
        classes=words[2:],
        capacity=floats[2],
        spare=floats[3],
        neighbour_in=np.empty(n_nodes + 1, np.int64),
        members=np.empty(n_nodes, np.uint32),
        eligible=words[0],
        uncoloured=words[1],
    )


@routine
def choose_branches(
    sub: Subproblem, cover: Cover, candidates: Words, gain: Floats, gap: float, branches: Words
) -> int:
    """Write into `branches` the candidates that must be branched on, and return the work done.

    No clique of the other candidates adds more than `gap` to the current one.
    """
    n_words, work = sub.extent.n_words, 0
    if len(sub.edge_weight):
        work += _credit_edges(sub, cover, candidates, gain)
    for index in range(n_words):
        branches[index], word = ZERO, candidates[index]
        while word:
            node, word = find_lowest(index, word), drop_lowest(word)
            if not len(sub.edge_weight):
                cover.worth[node] = gain[node]
            cover.unpaid[node] = cover.worth[node]
            if cover.worth[node] > 0:
                set_bit(branches, node)
            work += 2
    n_classes = 0
    while gap > 0 and has_any_bit(branches, n_words):
        size = _build_class(sub, cover, branches)
        gap -= _pay_from_class(cover, size, gap, n_classes, n_words, branches)
        n_classes += 1
        work += size * (4 + n_words)
    return work + _pay_from_conflicts(sub, cover, n_classes, branches)


@helper
def _build_class(sub: Subproblem, cover: Cover, nodes: Words) -> int:
    """Put a greedy independent set of `nodes` in `cover.members`, and return its size."""
    n_words, size = sub.extent.n_words, 0
    copy_bits(cover.eligible, nodes, n_words)
    for index in range(n_words):
        word = cover.eligible[index]
        while word:
            node = find_lowest(index, word)
            cover.members[size] = node
            size += 1
            word = drop_lowest(word) & ~sub.adjacent[node, index]
            for later in range(index + 1, n_words):
                cover.eligible[later] &= ~sub.adjacent[node, later]
    return size


@helper
def _pay_from_class(
    cover: Cover, class_size: int, gap: float, class_index: int, n_words: int, unpaid: Words
) -> float:
    """Give the newest colour class a capacity, subtract it from each member's worth, and return it.

    The capacity is the least unpaid worth among the members, or `gap` if that is smaller. Members
    with nothing left to pay leave the bitset `unpaid`.
    """
    members, capacity = cover.members[:class_size], gap
    for node in members:
        capacity = min(capacity, cover.unpaid[node])
    cover.capacity[class_index] = capacity
    clear_all_bits(cover.classes[class_index], n_words)
    for node in members:
        set_bit(cover.classes[class_index], node)
        cover.unpaid[node] -= capacity
        if cover.unpaid[node] <= 0:
            clear_bit(unpaid, node)
    return capacity


@helper
def _pay_from_conflicts(sub: Subproblem, cover: Cover, n_classes: int, branches: Words) -> int:
    """Remove from `branches` the nodes that MaxSAT reasoning covers with the existing classes.

    Return the work done.
    """
    n_words, work = sub.extent.n_words, 0
    for number in range(n_classes):
        for index in range(n_words):
            cover.classes[number, index] &= ~branches[index]
    for index in range(n_words):
        word = branches[index]
        while word and work < _PARAMS.max_conflict_work:
            node, word = find_lowest(index, word), drop_lowest(word)
            unpaid_worth, n_tests = _compute_unpaid_worth(sub, cover, n_classes, node)
            work += (2 * n_classes + n_tests) * (1 + n_words)
            if unpaid_worth <= 0:
                clear_bit(branches, node)
                for number in range(n_classes):
                    cover.capacity[number] = cover.spare[number]
                    if cover.neighbour_in[number] == _NO_NEIGHBOUR:
                        set_bit(cover.classes[number], node)
    return work


@helper
def _compute_unpaid_worth(
    sub: Subproblem, cover: Cover, n_classes: int, node: np.uint64
) -> tuple[float, int]:
    """Return how much of a node's worth the classes cannot cover, and the number of pairs tested.

    A class with no neighbour of `node` can take it in. And if one class has just one neighbour, and
    a second class has neither that neighbour nor a node adjacent to both, then no clique meets all
    three, and they can share a capacity.
    """
    n_words, unpaid_worth, n_tests = sub.extent.n_words, cover.worth[node], 0
    for number in range(n_classes):
        cover.spare[number] = cover.capacity[number]
        cover.neighbour_in[number] = _find_only_neighbour(sub, cover.classes[number], node)
        if cover.neighbour_in[number] == _NO_NEIGHBOUR:
            unpaid_worth -= cover.capacity[number]
    for first in range(n_classes):
        neighbour = cover.neighbour_in[first]
        if neighbour < 0 or n_tests * n_words > _PARAMS.max_conflict_work:
            continue
        for second in range(n_classes):
            if unpaid_worth <= 0 or cover.spare[first] <= 0:
                break
            n_tests += 1
            if (
                has_bit(cover.classes[second], neighbour)
                or cover.neighbour_in[second] == _NO_NEIGHBOUR
            ):
                continue
            common = ZERO
            for index in range(n_words):
                both = sub.adjacent[node, index] & sub.adjacent[np.uint64(neighbour), index]
                common |= both & cover.classes[second, index]
            if not common:
                share = min(unpaid_worth, cover.spare[first], cover.spare[second])
                unpaid_worth -= share
                cover.spare[first] -= share
                cover.spare[second] -= share
    return unpaid_worth, n_tests


@helper
def _find_only_neighbour(sub: Subproblem, members: Words, node: np.uint64) -> int:
    """Return the one neighbour of `node` in `members`, or a negative code for none or several."""
    neighbour = _NO_NEIGHBOUR
    for index in range(sub.extent.n_words):
        word = members[index] & sub.adjacent[node, index]
        if word:
            if neighbour != _NO_NEIGHBOUR or drop_lowest(word):
                return _SEVERAL_NEIGHBOURS
            neighbour = to_signed(find_lowest(index, word))
    return neighbour


@helper
def _credit_edges(sub: Subproblem, cover: Cover, candidates: Words, gain: Floats) -> int:
    """Set each candidate's worth: its gain, plus its heaviest edge into each earlier colour class.

    This is the bound of Shimizu et al. for edge weights. Return the work done.
    """
    n_words, work = sub.extent.n_words, 0
    for index in range(n_words):
        cover.uncoloured[index] = word = candidates[index]
        while word:
            node, word = find_lowest(index, word), drop_lowest(word)
            cover.worth[node] = gain[node]
    while has_any_bit(cover.uncoloured, n_words):
        size = _build_class(sub, cover, cover.uncoloured)
        members = cover.members[:size]
        for member in members:
            clear_bit(cover.uncoloured, member)
        for index in range(n_words):
            word = cover.uncoloured[index]
            while word:
                node, word = find_lowest(index, word), drop_lowest(word)
                heaviest = 0.0
                for member in members:
                    heaviest = max(heaviest, sub.edge_weight[node, member])
                cover.worth[node] += heaviest
                work += 2 + size
    return work
