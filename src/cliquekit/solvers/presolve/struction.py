"""The weighted struction: a reduction that replaces one node, the *centre*, and its neighbours.

The rule is that of Gellner, Lamm, Schulz, Strash and Zavalnij.

Some optimum holds either the centre, or an independent set of its neighbours that is heavier. So
the centre's weight is certain. It and its neighbours give way to one node for each heavier set,
which weighs the difference, and these nodes all exclude each other.

With no heavier set, this takes the centre. With neighbours that form a clique, it only lowers their
weights. With one set of several nodes, it is the classic fold.
"""

from typing import NamedTuple

import numpy as np

from cliquekit.solvers.kernels.bitsets import ONE, ZERO, Words, drop_lowest, find_lowest
from cliquekit.solvers.kernels.jit import routine, to_constants
from cliquekit.solvers.kernels.lists import get_list
from cliquekit.solvers.kernels.node_set import Floats, Integers, NodeList, Nodes, to_signed
from cliquekit.solvers.params.presolve import ReductionParams
from cliquekit.solvers.presolve.editing import (
    EditableGraph,
    add_arc,
    append_to_trail,
    discard_node,
    enqueue_node,
)

_PARAMS = to_constants(ReductionParams())
MAX_DEGREE = 64  # so that a set of the centre's neighbours fits into one word


class Neighbourhood(NamedTuple):
    """Scratch space for the centre's neighbours. Bit i of a word stands for `nodes[i]`."""

    nodes: Nodes
    weight: Floats
    adjacent: Words
    heavier: Words  # the independent sets that outweigh the centre
    stack: Words  # for each depth of the search for those sets: the chosen and untried nodes
    stack_weight: Floats
    members: Nodes
    seen_by: Integers  # for each node of the graph, the last fold that has looked at it


def new_neighbourhood(n_nodes: int) -> Neighbourhood:
    """Allocate the scratch space for structions in a graph of up to `n_nodes`."""
    nodes, members = np.empty((2, _PARAMS.max_compared), np.uint32)
    weight, stack_weight = np.empty((2, _PARAMS.max_compared))
    adjacent, heavier = np.empty((2, _PARAMS.max_compared), np.uint64)
    stack, seen_by = np.empty((MAX_DEGREE + 1, 2), np.uint64), np.zeros(n_nodes, np.int64)
    return Neighbourhood(nodes, weight, adjacent, heavier, stack, stack_weight, members, seen_by)


@routine
def list_heavier_sets(
    neighbourhood: Neighbourhood, degree: int, centre_weight: float, max_sets: int
) -> tuple[int, int]:
    """List in `neighbourhood.heavier` the independent sets of neighbours that outweigh the centre.

    Return their number, or `max_sets` + 1 on giving up, and the number of sets that were tried.
    """
    stack, depth, n_sets, n_listed = neighbourhood.stack, 0, 0, 0
    stack[0, 0], stack[0, 1] = ZERO, ~ZERO >> np.uint64(MAX_DEGREE - degree)
    neighbourhood.stack_weight[0] = 0
    while depth >= 0:
        if not stack[depth, 1]:
            depth -= 1
            continue
        index, untried = find_lowest(0, stack[depth, 1]), drop_lowest(stack[depth, 1])
        stack[depth, 1], stack[depth + 1, 1] = untried, untried & ~neighbourhood.adjacent[index]
        stack[depth + 1, 0] = stack[depth, 0] | ONE << index
        neighbourhood.stack_weight[depth + 1] = (
            neighbourhood.stack_weight[depth] + neighbourhood.weight[index]
        )
        depth, n_listed = depth + 1, n_listed + 1
        if neighbourhood.stack_weight[depth] > centre_weight:
            neighbourhood.heavier[n_sets] = stack[depth, 0]
            n_sets += 1
        if n_sets > max_sets or n_listed > _PARAMS.max_listed:
            return max_sets + 1, n_listed
    return n_sets, n_listed


@routine
def replace_neighbours(
    graph: EditableGraph,
    trail: NodeList,
    neighbourhood: Neighbourhood,
    centre: int,
    degree: int,
    n_sets: int,
) -> None:
    """Carry out a struction: replace the centre and its neighbours by a node for each heavier set.

    A set of one node keeps that node. Each larger set gets a new one, a *fold*. These nodes are
    then all set in conflict with each other.
    """
    first_fold, kept = graph.usage.n_nodes, ZERO
    append_to_trail(trail, centre, neighbourhood.nodes[:degree], np.bool_(False))
    for members in neighbourhood.heavier[:n_sets]:
        if drop_lowest(members):
            _add_fold(graph, trail, neighbourhood, centre, degree, members)
        else:
            kept |= members
    subtract_centre(graph, centre, neighbourhood.nodes[:degree])
    for fold in range(first_fold, graph.usage.n_nodes):
        for other in range(first_fold, graph.usage.n_nodes):
            if fold != other:
                add_arc(graph, fold, other)
    word = kept
    while word:
        index, word = find_lowest(0, word), drop_lowest(word)
        node, non_neighbours = (
            to_signed(neighbourhood.nodes[index]),
            kept & ~neighbourhood.adjacent[index] & ~(ONE << index),
        )
        while non_neighbours:
            add_arc(graph, node, to_signed(neighbourhood.nodes[find_lowest(0, non_neighbours)]))
            non_neighbours = drop_lowest(non_neighbours)
        for fold in range(first_fold, graph.usage.n_nodes):
            add_arc(graph, node, fold)
            add_arc(graph, fold, node)


@routine
def _add_fold(
    graph: EditableGraph,
    trail: NodeList,
    neighbourhood: Neighbourhood,
    centre: int,
    degree: int,
    members: np.uint64,
) -> None:
    """Add a node that stands for the set `members` of the centre's neighbours.

    It weighs what they weigh beyond the centre, and conflicts with their neighbours outside the
    centre's neighbourhood.
    """
    fold, n_members, weight = graph.usage.n_nodes, 0, 0.0
    graph.usage.n_nodes += 1
    neighbourhood.seen_by[centre] = fold
    for node in neighbourhood.nodes[:degree]:
        neighbourhood.seen_by[node] = fold
    while members:
        index, members = find_lowest(0, members), drop_lowest(members)
        neighbourhood.members[n_members] = neighbourhood.nodes[index]
        n_members, weight = n_members + 1, weight + neighbourhood.weight[index]
        for other in get_list(graph.lists, neighbourhood.nodes[index]):
            if neighbourhood.seen_by[other] != fold and not graph.is_removed[other]:
                neighbourhood.seen_by[other] = fold
                add_arc(graph, fold, to_signed(other))
                add_arc(graph, to_signed(other), fold)
    graph.weight[fold] = weight - graph.weight[centre]
    graph.usage.spare_weight -= graph.weight[fold]
    append_to_trail(trail, fold, neighbourhood.members[:n_members], np.bool_(True))
    enqueue_node(graph, fold)


@routine
def subtract_centre(graph: EditableGraph, centre: int, neighbours: Nodes) -> None:
    """Remove the centre, and subtract its weight from each of its neighbours.

    A neighbour with no weight left is removed too.
    """
    discard_node(graph, centre)
    for node in neighbours:
        graph.weight[node] -= graph.weight[centre]
        if graph.weight[node] <= 0:
            discard_node(graph, to_signed(node))
        elif graph.degree[node] <= _PARAMS.hub_degree:
            graph.usage.work += graph.degree[node]
            for other in get_list(graph.lists, node):
                enqueue_node(graph, to_signed(other))
