"""A conflict graph that reductions can change, with a trail that records their decisions.

Replaying the trail backwards turns an independent set of the reduced graph into one of the
original. An *arc* is one direction of an edge.
"""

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
from cliquekit.solvers.params.presolve import ReductionParams

_PARAMS = to_constants(ReductionParams())
_MIN_ROOM = 4


class Usage:
    """How much of an editable graph's room, and of a pass's work budget, is in use."""

    n_nodes: int
    n_entries: int
    n_queued: int  # the nodes that have ever entered the queue
    n_visited: int  # the nodes that have left it
    spare_arcs: int
    spare_weight: float  # how much folds may add before the total weight is inexact or infinite
    work: int
    work_budget: int  # it grows with each node that is removed


class EditableGraph(NamedTuple):
    """A conflict graph that can lose nodes, and gain nodes and edges."""

    lists: Lists  # unsorted; a removed node stays in a list until that list is compacted
    room_until: Integers  # a list that would grow past this index moves to the end of the array
    degree: Integers
    weight: Floats
    is_removed: Mask
    is_queued: Mask
    queue: Nodes  # a ring buffer of the nodes to visit, because something near them has changed
    usage: Usage


def new_editable_graph(conflicts: Conflicts) -> tuple[EditableGraph, NodeList]:
    """Return an editable copy of a conflict graph, with all its nodes queued, and an empty trail.

    The arrays have ample room to grow, since pages that are never touched cost no memory.
    """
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
    # A list's room doubles at each move, so all the room that it ever takes is at most four times
    # its greatest length.
    entries = np.empty(usage.n_entries + 4 * n_arcs + 2 * _MIN_ROOM * capacity, np.uint32)
    entries[: usage.n_entries] = edges.neighbours
    weight, queue = np.zeros(capacity), np.empty(capacity, np.uint32)
    weight[:n_nodes] = conflicts.weight
    queue[:n_nodes] = degree[:n_nodes].clip(max=255).astype(np.uint8).argsort(kind="stable")
    is_removed, is_queued = np.zeros((2, capacity), bool)
    is_queued[:n_nodes] = True
    lists, n_members = Lists(start, stop, entries), _PARAMS.max_listed.bit_length()
    trail = NodeList(
        np.empty(n_arcs + (4 + n_members) * capacity, np.uint32), np.zeros(1, np.int64)
    )
    return EditableGraph(
        lists, room_until, degree, weight, is_removed, is_queued, queue, usage
    ), trail


@helper
def compact_list(graph: EditableGraph, node: int) -> None:
    """Delete the removed nodes from a node's neighbour list."""
    lists = graph.lists
    end = lists.start[node]
    if lists.stop[node] - end > graph.degree[node]:
        for other in get_list(lists, node):
            lists.entries[end] = other
            end += not graph.is_removed[other]
        lists.stop[node] = end


@helper
def enqueue_node(graph: EditableGraph, node: int) -> None:
    """Queue a node for a visit by the reduction rules, unless it is already queued or removed."""
    if not (graph.is_queued[node] or graph.is_removed[node]):
        graph.is_queued[node] = True
        graph.queue[graph.usage.n_queued % len(graph.queue)] = node
        graph.usage.n_queued += 1


@routine
def discard_node(graph: EditableGraph, node: int) -> None:
    """Remove a node from the graph, queue its neighbours, and raise the pass's work budget."""
    graph.is_removed[node] = True
    graph.usage.work_budget += (
        _PARAMS.visits_per_removal * min(graph.degree[node], _PARAMS.hub_degree) ** 2
    )
    for other in get_list(graph.lists, node):
        graph.degree[other] -= 1
        enqueue_node(graph, to_signed(other))


@routine
def add_arc(graph: EditableGraph, node: int, other: int) -> None:
    """Append `other` to the neighbour list of `node`, and queue `node`.

    The reverse arc is not added. A full list first moves to the end of the array, with twice the
    room.
    """
    lists = graph.lists
    if lists.stop[node] == graph.room_until[node]:
        end = start = graph.usage.n_entries
        for neighbour in get_list(lists, node):
            lists.entries[end] = neighbour
            end += 1
        lists.start[node], lists.stop[node] = start, end
        graph.usage.n_entries = graph.room_until[node] = 2 * end - start + _MIN_ROOM
    lists.entries[lists.stop[node]] = other
    lists.stop[node] += 1
    graph.degree[node] += 1
    graph.usage.spare_arcs -= 1
    graph.usage.work += 10
    enqueue_node(graph, node)


@routine
def append_to_trail(trail: NodeList, node: int, others: Nodes, is_fold: np.bool_) -> None:
    """Record on the trail how `node` is to be decided when a set is lifted.

    With `is_fold`, it stands for `others`, which are all chosen if it is. Otherwise it joins the
    set unless one of `others` is chosen.
    """
    for other in others:
        append_node(trail, to_signed(other))
    append_node(trail, 2 * len(others) + int(is_fold))
    append_node(trail, node)


@kernel
def lift_through_trail(trail: NodeList, is_chosen: Mask) -> None:
    """Replay the trail backwards, to turn a set of the reduced graph into one of the original.

    `is_chosen` is changed in place.
    """
    end = count_nodes(trail)
    while end:
        node, code = trail.nodes[end - 1], to_signed(trail.nodes[end - 2])
        start, is_fold, is_free = end - 2 - code // 2, code % 2 == 1, True
        for other in trail.nodes[start : end - 2]:
            is_free &= not is_chosen[other]
            is_chosen[other] |= is_fold and is_chosen[node]
        is_chosen[node] = is_free and not is_fold
        end = start
