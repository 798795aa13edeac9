"""The weighted struction of Gellner, Lamm, Schulz, Strash and Zavalnij, around one *centre*.

Some optimum holds either the centre, or an independent set of its neighbours that is heavier. So
the centre's weight is certain. It and its neighbours give way to one node for each heavier set,
which weighs the difference, and these nodes all exclude each other.

With no heavier set, this takes the centre. With neighbours that form a clique, it only lowers
their weights. With one set of several nodes, it is the classic fold.
"""

from typing import NamedTuple

import numpy as np

from cliquekit.solvers.kernels.bitsets import ONE, ZERO, Words, drop_lowest, find_lowest
from cliquekit.solvers.kernels.jit import routine, to_constants
from cliquekit.solvers.kernels.lists import get_list
from cliquekit.solvers.kernels.node_set import Floats, Integers, NodeList, Nodes, to_signed
from cliquekit.solvers.params import ReductionParams
from cliquekit.solvers.presolve.editing import Editable, add_arc, discard, enqueue, note

_PARAMS = to_constants(ReductionParams())
MAX_DEGREE = 64  # a set of the centre's neighbours is one word


class Neighbourhood(NamedTuple):
    """Scratch space. Bit i of a word stands for `nodes[i]`."""

    nodes: Nodes
    weight: Floats
    adjacent: Words
    heavier: Words  # the independent sets that outweigh the centre
    stack: Words  # for each depth of the search for those: the chosen nodes, and the untried
    stack_weight: Floats
    members: Nodes
    seen_by: Integers  # for each node of the graph, the last fold that has met it


def new_neighbourhood(n_nodes: int) -> Neighbourhood:
    nodes, members = np.empty((2, _PARAMS.max_compared), np.uint32)
    weight, stack_weight = np.empty((2, _PARAMS.max_compared))
    adjacent, heavier = np.empty((2, _PARAMS.max_compared), np.uint64)
    stack, seen_by = np.empty((MAX_DEGREE + 1, 2), np.uint64), np.zeros(n_nodes, np.int64)
    return Neighbourhood(nodes, weight, adjacent, heavier, stack, stack_weight, members, seen_by)


@routine
def list_heavier_sets(near: Neighbourhood, degree: int, own: float, most: int) -> tuple[int, int]:
    """Return their number, or one over `most` on giving up; and the sets that were tried."""
    stack, depth, n_sets, n_listed = near.stack, 0, 0, 0
    stack[0, 0], stack[0, 1] = ZERO, ~ZERO >> np.uint64(MAX_DEGREE - degree)
    near.stack_weight[0] = 0
    while depth >= 0:
        if not stack[depth, 1]:
            depth -= 1
            continue
        place, untried = find_lowest(0, stack[depth, 1]), drop_lowest(stack[depth, 1])
        stack[depth, 1], stack[depth + 1, 1] = untried, untried & ~near.adjacent[place]
        stack[depth + 1, 0] = stack[depth, 0] | ONE << place
        near.stack_weight[depth + 1] = near.stack_weight[depth] + near.weight[place]
        depth, n_listed = depth + 1, n_listed + 1
        if near.stack_weight[depth] > own:
            near.heavier[n_sets] = stack[depth, 0]
            n_sets += 1
        if n_sets > most or n_listed > _PARAMS.max_listed:
            return most + 1, n_listed
    return n_sets, n_listed


@routine
def replace_neighbours(
    graph: Editable, trail: NodeList, near: Neighbourhood, centre: int, degree: int, n_sets: int
) -> None:
    """A heavier set of one node keeps that node. Each of the others gets a new one, a *fold*."""
    first_fold, kept = graph.usage.n_nodes, ZERO
    note(trail, centre, near.nodes[:degree], np.bool_(False))
    for members in near.heavier[:n_sets]:
        if drop_lowest(members):
            _add_fold(graph, trail, near, centre, degree, members)
        else:
            kept |= members
    lower_neighbours(graph, centre, near.nodes[:degree])
    for fold in range(first_fold, graph.usage.n_nodes):
        for other in range(first_fold, graph.usage.n_nodes):
            if fold != other:
                add_arc(graph, fold, other)
    word = kept
    while word:
        place, word = find_lowest(0, word), drop_lowest(word)
        node, strangers = (
            to_signed(near.nodes[place]),
            kept & ~near.adjacent[place] & ~(ONE << place),
        )
        while strangers:
            add_arc(graph, node, to_signed(near.nodes[find_lowest(0, strangers)]))
            strangers = drop_lowest(strangers)
        for fold in range(first_fold, graph.usage.n_nodes):
            add_arc(graph, node, fold)
            add_arc(graph, fold, node)


@routine
def _add_fold(
    graph: Editable,
    trail: NodeList,
    near: Neighbourhood,
    centre: int,
    degree: int,
    members: np.uint64,
) -> None:
    """Join it to its members' neighbours outside the centre's neighbourhood."""
    fold, n_members, weight = graph.usage.n_nodes, 0, 0.0
    graph.usage.n_nodes += 1
    near.seen_by[centre] = fold
    for node in near.nodes[:degree]:
        near.seen_by[node] = fold
    while members:
        place, members = find_lowest(0, members), drop_lowest(members)
        near.members[n_members] = near.nodes[place]
        n_members, weight = n_members + 1, weight + near.weight[place]
        for other in get_list(graph.lists, near.nodes[place]):
            if near.seen_by[other] != fold and not graph.is_gone[other]:
                near.seen_by[other] = fold
                add_arc(graph, fold, to_signed(other))
                add_arc(graph, to_signed(other), fold)
    graph.weight[fold] = weight - graph.weight[centre]
    graph.usage.spare_weight -= graph.weight[fold]
    note(trail, fold, near.members[:n_members], np.bool_(True))
    enqueue(graph, fold)


@routine
def lower_neighbours(graph: Editable, centre: int, neighbours: Nodes) -> None:
    """The centre goes, and each neighbour is worth only what it brings beyond it."""
    discard(graph, centre)
    for node in neighbours:
        graph.weight[node] -= graph.weight[centre]
        if graph.weight[node] <= 0:
            discard(graph, to_signed(node))
        elif graph.degree[node] <= _PARAMS.hub_degree:
            graph.usage.work += graph.degree[node]
            for other in get_list(graph.lists, node):
                enqueue(graph, to_signed(other))
