"""A conflict graph that reductions can change, with a trail by which their changes are undone."""

from typing import NamedTuple

import numpy as np

from cliquekit.graph.weights import MAX_EXACT_TOTAL
from cliquekit.solvers.conflicts import Conflicts, Mask
from cliquekit.solvers.kernels.jit import helper, kernel, new_record, routine, to_constants
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.node_set import (
    Floats,
    Integers,
    NodeList,
    Nodes,
    append_node,
    count_nodes,
    to_signed,
)
from cliquekit.solvers.params import ReductionParams

_PARAMS = to_constants(ReductionParams())
_LEAST_ROOM = 4


class Usage:
    n_nodes: int
    n_entries: int
    n_queued: int
    n_visited: int
    spare_arcs: int
    spare_weight: float  # folds add to the total, which must stay exact, or at least finite
    work: int
    credit: int  # a node that goes pays for some visits to others like it


class Editable(NamedTuple):
    lists: Lists  # unsorted; a node that is gone stays in a list until that is tidied
    room_until: Integers  # a list that would grow past this moves to the end
    degree: Integers
    weight: Floats
    is_gone: Mask
    is_queued: Mask
    queue: Nodes  # a ring of the nodes near which something has changed
    usage: Usage


def new_editable(conflicts: Conflicts) -> tuple[Editable, NodeList]:
    """Return an empty trail too. Room that is never used costs no memory."""
    edges, n_nodes, usage = conflicts.edges, conflicts.n_nodes, new_record(Usage)
    usage.n_nodes = usage.n_queued = n_nodes
    usage.n_entries = len(edges.neighbours)
    usage.spare_arcs = _PARAMS.arcs_per_arc * usage.n_entries
    total = conflicts.weight.sum()
    usage.spare_weight = (MAX_EXACT_TOTAL if total <= MAX_EXACT_TOTAL else 1e308) - total
    capacity, n_arcs = (1 + _PARAMS.folds_per_node) * n_nodes, usage.n_entries + usage.spare_arcs
    start, stop, room_until, degree = np.zeros((4, capacity), np.int64)
    start[:n_nodes], degree[:n_nodes] = edges.offsets[:-1], np.diff(edges.offsets)
    stop[:n_nodes] = room_until[:n_nodes] = edges.offsets[1:]
    # A list's room doubles, so all its rooms together are at most four times its greatest length.
    listed = np.empty(usage.n_entries + 4 * n_arcs + 2 * _LEAST_ROOM * capacity, np.uint32)
    listed[: usage.n_entries] = edges.neighbours
    weight, queue = np.zeros(capacity), np.empty(capacity, np.uint32)
    weight[:n_nodes] = conflicts.weight
    queue[:n_nodes] = degree[:n_nodes].clip(max=255).astype(np.uint8).argsort(kind="stable")
    is_gone, is_queued = np.zeros((2, capacity), bool)
    is_queued[:n_nodes] = True
    lists, n_members = Lists(start, stop, listed), _PARAMS.max_listed.bit_length()
    trail = NodeList(
        np.empty(n_arcs + (4 + n_members) * capacity, np.uint32), np.zeros(1, np.int64)
    )
    return Editable(lists, room_until, degree, weight, is_gone, is_queued, queue, usage), trail


@helper
def tidy(graph: Editable, node: int) -> None:
    lists = graph.lists
    end = lists.start[node]
    if lists.stop[node] - end > graph.degree[node]:
        for other in get_list(lists, node):
            lists.entries[end] = other
            end += not graph.is_gone[other]
        lists.stop[node] = end


@helper
def enqueue(graph: Editable, node: int) -> None:
    if not (graph.is_queued[node] or graph.is_gone[node]):
        graph.is_queued[node] = True
        graph.queue[graph.usage.n_queued % len(graph.queue)] = node
        graph.usage.n_queued += 1


@routine
def discard(graph: Editable, node: int) -> None:
    graph.is_gone[node] = True
    graph.usage.credit += (
        _PARAMS.visits_per_removal * min(graph.degree[node], _PARAMS.hub_degree) ** 2
    )
    for other in get_list(graph.lists, node):
        graph.degree[other] -= 1
        enqueue(graph, to_signed(other))


@routine
def add_arc(graph: Editable, node: int, other: int) -> None:
    lists = graph.lists
    if lists.stop[node] == graph.room_until[node]:
        end = start = graph.usage.n_entries
        for listed in get_list(lists, node):
            lists.entries[end] = listed
            end += 1
        lists.start[node], lists.stop[node] = start, end
        graph.usage.n_entries = graph.room_until[node] = 2 * end - start + _LEAST_ROOM
    lists.entries[lists.stop[node]] = other
    lists.stop[node] += 1
    graph.degree[node] += 1
    graph.usage.spare_arcs -= 1
    graph.usage.work += 10
    enqueue(graph, node)


@routine
def note(trail: NodeList, node: int, others: Nodes, is_fold: np.bool_) -> None:
    """A *fold* stands for `others`. Any other node will join the set unless one of them does."""
    for other in others:
        append_node(trail, to_signed(other))
    append_node(trail, 2 * len(others) + int(is_fold))
    append_node(trail, node)


@kernel
def undo(trail: NodeList, is_chosen: Mask) -> None:
    end = count_nodes(trail)
    while end:
        node, code = trail.nodes[end - 1], to_signed(trail.nodes[end - 2])
        start, is_fold, is_free = end - 2 - code // 2, code % 2 == 1, True
        for other in trail.nodes[start : end - 2]:
            is_free &= not is_chosen[other]
            is_chosen[other] |= is_fold and is_chosen[node]
        is_chosen[node] = is_free and not is_fold
        end = start
