"""A quick upper bound on the weight of any clique.

A colouring splits the nodes into independent sets, of which a clique can use one node each.
"""

from typing import NamedTuple, cast

import numpy as np

from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.graph.weights import sum_exactly
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.lists import Lists, get_list, to_lists
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes
from cliquekit.solvers.kernels.selection import sum_largest

MAX_EXACT_HALVES = 2.0**51  # beyond it, sums of half edges may be rounded down


class Colours(NamedTuple):
    """A colouring of the nodes, and the most that each node can add to a clique."""

    colour_of: Nodes  # numbered from 1
    worth: Floats  # a clique weighs no more than its nodes are worth


def compute_trivial_bound(graph: Graph) -> float:
    """Return an upper bound on any clique's weight: the sum of all positive weights.

    It needs no kernel, so it serves a search that is interrupted while it compiles.
    """
    bound = np.maximum(graph.node_weight, 0).sum()
    if isinstance(graph.edges, GroupedFeatures):
        return float(bound + graph.n_edges)
    if isinstance(graph.edges, Adjacency) and graph.edges.weight is not None:
        bound += np.maximum(graph.edges.weight, 0).sum()
    return cast(float, bound.item())


def colour_graph(graph: Graph) -> Colours:
    """Colour the graph greedily, heaviest nodes first. Return each node's colour and worth.

    A node's worth is its weight plus a bound on its edges. A feature graph's colours are its
    groups.
    """
    edges = graph.edges
    worth = graph.node_weight.astype(np.float64)
    if isinstance(edges, GroupedFeatures):
        # No cosine exceeds 1, and each is shared by two rows.
        return Colours(edges.group_of.astype(np.uint32) + 1, worth + (edges.n_groups - 1) / 2)
    if isinstance(edges, Complement):
        non_neighbours = to_lists(edges.missing)
        heaviest_first = np.lexsort((non_neighbours.stop - non_neighbours.start, -worth))
        return Colours(colour_by_non_neighbours(non_neighbours, heaviest_first), worth)
    assert isinstance(edges, Adjacency)
    lists, n_nodes = to_lists(edges), graph.n_nodes
    colour_of = np.zeros(n_nodes, np.uint32)
    heaviest_first = np.lexsort((lists.start - lists.stop, -worth))
    _colour_by_neighbours(lists, heaviest_first, colour_of, np.full(n_nodes + 2, -1))
    if edges.weight is not None:
        weight = edges.weight.astype(np.float64)
        _add_edge_worth(lists, weight, colour_of, np.zeros(n_nodes + 1), worth)
    return Colours(colour_of, worth)


def colour_by_non_neighbours(non_neighbours: Lists, order: Integers) -> Nodes:
    """Colour the nodes greedily in this order, given their non-neighbours.

    Return colours from 1.
    """
    colour_of, class_size, n_conflicts = np.zeros((3, len(order) + 1), np.uint32)
    _colour_by_non_neighbours(non_neighbours, order, colour_of, class_size, n_conflicts)
    return colour_of[:-1]


def compute_colouring_bound(graph: Graph, colours: Colours, min_size: int, max_size: int) -> float:
    """Return an upper bound on the cliques of `min_size` to `max_size` nodes, from a colouring.

    It sums the greatest worth in each of the best colours. It is -inf if there are fewer than
    `min_size` colours.
    """
    worths = [colours.worth]
    if graph.has_edge_weights and (min_size > 1 or 0 < max_size < graph.n_nodes):
        worths.append(_compute_sized_worths(graph, max(min_size - 1, 0), max_size - 1))
    bounds = []
    for worth in worths:
        maxima = np.full(colours.colour_of.max(initial=0) + 1, -np.inf)
        np.maximum.at(maxima, colours.colour_of, worth)
        best = np.sort(maxima)[::-1][:max_size]
        best[min_size:] = np.maximum(best[min_size:], 0)
        bounds.append(sum_exactly(best) if len(best) >= min_size else -np.inf)
    return min(bounds)


def _compute_sized_worths(graph: Graph, min_edges: int, max_edges: int) -> Floats:
    """Return each node's weight plus half of its best `min_edges` to `max_edges` edge weights.

    That bounds what it adds to a clique of limited size, as each edge is shared with its other end.
    """
    edges, totals = graph.edges, np.full(graph.n_nodes, float(max_edges))  # no cosine exceeds 1
    if isinstance(edges, Adjacency) and edges.weight is not None:
        _sum_best_edges(
            edges.offsets, edges.weight.astype(np.float64), min_edges, max_edges, totals
        )
    worth: Floats = graph.node_weight + totals / 2
    is_rounded = np.isfinite(worth) & (np.abs(worth) >= MAX_EXACT_HALVES)
    worth[is_rounded] = np.nextafter(worth[is_rounded], np.inf)
    return worth


@kernel
def _sum_best_edges(
    offsets: Integers, weight: Floats, min_edges: int, max_edges: int, totals: Floats
) -> None:
    """Write into `totals` each node's largest sum of `min_edges` to `max_edges` edge weights."""
    for node in range(len(totals)):
        totals[node] = sum_largest(weight[offsets[node] : offsets[node + 1]], min_edges, max_edges)


@kernel
def _colour_by_neighbours(
    lists: Lists, order: Integers, colour_of: Nodes, banned_for: Integers
) -> None:
    """Give each node in turn the first colour that none of its neighbours has."""
    for node in order:
        for other in get_list(lists, node):
            banned_for[colour_of[other]] = node
        colour = 1
        while banned_for[colour] == node:
            colour += 1
        colour_of[node] = colour


@kernel
def _colour_by_non_neighbours(
    non_neighbours: Lists, order: Integers, colour_of: Nodes, class_size: Nodes, n_conflicts: Nodes
) -> None:
    """Give each node in turn the first colour that only its non-neighbours have."""
    n_colours = 0
    for node in order:
        colour = n_colours + 1
        for other in get_list(non_neighbours, node):
            option = colour_of[other]
            n_conflicts[option] += 1
            if n_conflicts[option] == class_size[option]:
                colour = min(colour, option)
        for other in get_list(non_neighbours, node):
            n_conflicts[colour_of[other]] = 0
        colour_of[node] = colour
        class_size[colour] += 1
        n_colours = max(n_colours, colour)


@kernel
def _add_edge_worth(
    lists: Lists, weight: Floats, colour_of: Nodes, heaviest: Floats, worth: Floats
) -> None:
    """Add to each node's `worth` its heaviest edge into each lower colour."""
    for node in range(len(worth)):
        for index in range(lists.start[node], lists.stop[node]):
            colour = colour_of[lists.entries[index]]
            if colour < colour_of[node]:
                heaviest[colour] = max(heaviest[colour], weight[index])
        for other in get_list(lists, node):
            worth[node] += heaviest[colour_of[other]]
            heaviest[colour_of[other]] = 0
