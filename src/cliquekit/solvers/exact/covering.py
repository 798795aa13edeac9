"""Deciding which candidates need a branch: those that a bound cannot cover.

A clique holds at most one node of an independent set, a *class*. Give each class a capacity, and
pay each node's worth from classes that hold it, as Tavares does: then no clique of the paid nodes
is worth more than all the capacities. If that is within the gap to the incumbent, a better one
must use one of the other nodes. Conflicts between classes pay for more, as in Jiang, Li, Liu and
Manya's two-stage MaxSAT reasoning.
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
from cliquekit.solvers.params import BranchAndBoundParams

_PARAMS = to_constants(BranchAndBoundParams())
_NOBODY, _SEVERAL = -1, -2


class Cover(NamedTuple):
    """Scratch space."""

    worth: Floats  # the most that each candidate can add to a clique
    unpaid: Floats
    classes: Words  # (classes, words)
    capacity: Floats
    spare: Floats  # what is left of each capacity while a node is being tried
    neighbour_in: NDArray[np.int64]  # the tried node's one neighbour in each class, if it has one
    members: Nodes
    open: Words
    left: Words


def new_cover(n_nodes: int) -> Cover:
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
        open=words[0],
        left=words[1],
    )


@routine
def choose_branches(
    sub: Subproblem, cover: Cover, candidates: Words, gain: Floats, gap: float, branches: Words
) -> int:
    """Fill `branches` so that no clique of the other candidates gains over `gap`. Return work."""
    n_words, work = sub.extent.n_words, 0
    if len(sub.edge_weight):
        work += _credit_edges(sub, cover, candidates, gain)
    for place in range(n_words):
        branches[place], word = ZERO, candidates[place]
        while word:
            node, word = find_lowest(place, word), drop_lowest(word)
            if not len(sub.edge_weight):
                cover.worth[node] = gain[node]
            cover.unpaid[node] = cover.worth[node]
            if cover.worth[node] > 0:
                set_bit(branches, node)
            work += 2
    n_classes = 0
    while gap > 0 and has_any_bit(branches, n_words):
        size = _next_class(sub, cover, branches)
        gap -= _pay(cover, size, gap, n_classes, n_words, branches)
        n_classes += 1
        work += size * (4 + n_words)
    return work + _pay_from_conflicts(sub, cover, n_classes, branches)


@helper
def _next_class(sub: Subproblem, cover: Cover, nodes: Words) -> int:
    """Put a greedy independent set of `nodes` in `cover.members`, and return its size."""
    n_words, size = sub.extent.n_words, 0
    copy_bits(cover.open, nodes, n_words)
    for place in range(n_words):
        word = cover.open[place]
        while word:
            node = find_lowest(place, word)
            cover.members[size] = node
            size += 1
            word = drop_lowest(word) & ~sub.adjacent[node, place]
            for later in range(place + 1, n_words):
                cover.open[later] &= ~sub.adjacent[node, later]
    return size


@helper
def _pay(cover: Cover, size: int, gap: float, number: int, n_words: int, unpaid: Words) -> float:
    """Give the class the capacity that pays off its cheapest member, if the gap allows."""
    members, capacity = cover.members[:size], gap
    for node in members:
        capacity = min(capacity, cover.unpaid[node])
    cover.capacity[number] = capacity
    clear_all_bits(cover.classes[number], n_words)
    for node in members:
        set_bit(cover.classes[number], node)
        cover.unpaid[node] -= capacity
        if cover.unpaid[node] <= 0:
            clear_bit(unpaid, node)
    return capacity


@helper
def _pay_from_conflicts(sub: Subproblem, cover: Cover, n_classes: int, branches: Words) -> int:
    n_words, work = sub.extent.n_words, 0
    for number in range(n_classes):
        for place in range(n_words):
            cover.classes[number, place] &= ~branches[place]
    for place in range(n_words):
        word = branches[place]
        while word and work < _PARAMS.max_conflict_work:
            node, word = find_lowest(place, word), drop_lowest(word)
            due, n_tests = _due_after_conflicts(sub, cover, n_classes, node)
            work += (2 * n_classes + n_tests) * (1 + n_words)
            if due <= 0:
                clear_bit(branches, node)
                for number in range(n_classes):
                    cover.capacity[number] = cover.spare[number]
                    if cover.neighbour_in[number] == _NOBODY:
                        set_bit(cover.classes[number], node)
    return work


@helper
def _due_after_conflicts(
    sub: Subproblem, cover: Cover, n_classes: int, node: np.uint64
) -> tuple[float, int]:
    """A class without a neighbour of `node` can hold it. And if a class has just one neighbour, and
    a second class has neither that one nor any in common with it, then no clique meets all three,
    and they can share a capacity. Return what stays unpaid, and how many pairs were tested.
    """
    n_words, due, n_tests = sub.extent.n_words, cover.worth[node], 0
    for number in range(n_classes):
        cover.spare[number] = cover.capacity[number]
        cover.neighbour_in[number] = _only_neighbour(sub, cover.classes[number], node)
        if cover.neighbour_in[number] == _NOBODY:
            due -= cover.capacity[number]
    for first in range(n_classes):
        neighbour = cover.neighbour_in[first]
        if neighbour < 0 or n_tests * n_words > _PARAMS.max_conflict_work:
            continue
        for second in range(n_classes):
            if due <= 0 or cover.spare[first] <= 0:
                break
            n_tests += 1
            if has_bit(cover.classes[second], neighbour) or cover.neighbour_in[second] == _NOBODY:
                continue
            common = ZERO
            for place in range(n_words):
                both = sub.adjacent[node, place] & sub.adjacent[np.uint64(neighbour), place]
                common |= both & cover.classes[second, place]
            if not common:
                share = min(due, cover.spare[first], cover.spare[second])
                due -= share
                cover.spare[first] -= share
                cover.spare[second] -= share
    return due, n_tests


@helper
def _only_neighbour(sub: Subproblem, members: Words, node: np.uint64) -> int:
    found = _NOBODY
    for place in range(sub.extent.n_words):
        word = members[place] & sub.adjacent[node, place]
        if word:
            if found != _NOBODY or drop_lowest(word):
                return _SEVERAL
            found = to_signed(find_lowest(place, word))
    return found


@helper
def _credit_edges(sub: Subproblem, cover: Cover, candidates: Words, gain: Floats) -> int:
    """Credit each candidate with its heaviest edge into each earlier class (Shimizu et al.)."""
    n_words, work = sub.extent.n_words, 0
    for place in range(n_words):
        cover.left[place] = word = candidates[place]
        while word:
            node, word = find_lowest(place, word), drop_lowest(word)
            cover.worth[node] = gain[node]
    while has_any_bit(cover.left, n_words):
        size = _next_class(sub, cover, cover.left)
        members = cover.members[:size]
        for member in members:
            clear_bit(cover.left, member)
        for place in range(n_words):
            word = cover.left[place]
            while word:
                node, word = find_lowest(place, word), drop_lowest(word)
                heaviest = 0.0
                for member in members:
                    heaviest = max(heaviest, sub.edge_weight[node, member])
                cover.worth[node] += heaviest
                work += 2 + size
    return work
