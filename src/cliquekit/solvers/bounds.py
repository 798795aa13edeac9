"""A quick upper bound on the weight of any clique.

A colouring splits the nodes into independent sets, of which a clique can use one node each.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.graph.weights import add_up
from cliquekit.solvers.jit import kernel, view_helper
from cliquekit.solvers.node_set import Nodes

_UNCOLOURED = -1


class Lists(NamedTuple):
    offsets: NDArray[np.int64]
    listed: Nodes


class Colours(NamedTuple):
    colour_of: NDArray[np.int64]
    worth: NDArray[np.float64]  # a clique weighs no more than its nodes are worth


class Colouring(NamedTuple):
    colour_of: NDArray[np.int64]
    class_size: NDArray[np.int64]
    per_colour: NDArray[np.float64]  # scratch, all zeros between uses


def trivial_bound(graph: Graph) -> float:
    """A bound that needs no kernel, for a search that is interrupted while it compiles."""
    bound = np.maximum(graph.node_weight, 0).sum()
    if isinstance(graph.edges, GroupedFeatures):
        return float(bound + graph.n_edges)
    if isinstance(graph.edges, Adjacency) and graph.edges.weight is not None:
        bound += np.maximum(graph.edges.weight, 0).sum()
    return cast(float, bound.item())


def colours_of(graph: Graph) -> Colours:
    edges = graph.edges
    worth = graph.node_weight.astype(np.float64)
    if isinstance(edges, GroupedFeatures):
        # No cosine exceeds 1, and each is shared by two rows.
        return Colours(edges.group_of, worth + (edges.n_groups - 1) / 2)
    is_complement = isinstance(edges, Complement)
    listing = edges.missing if isinstance(edges, Complement) else edges
    lists, n_nodes = Lists(listing.offsets, listing.neighbours), graph.n_nodes
    length = listing.offsets[1:] - listing.offsets[:-1]
    colouring = Colouring(
        np.full(n_nodes, _UNCOLOURED), np.zeros(n_nodes, np.int64), np.zeros(n_nodes)
    )
    heaviest_first = np.lexsort((length if is_complement else -length, -worth))
    _colour(lists, is_complement, heaviest_first, colouring)
    if listing.weight is not None:
        _add_edge_worth(lists, listing.weight.astype(np.float64), colouring, worth)
    return Colours(colouring.colour_of, worth)


def colouring_bound(colours: Colours, max_size: int) -> float:
    """Sum, over the `max_size` best colours, the most that a node of that colour is worth."""
    maxima = np.zeros(colours.colour_of.max(initial=0) + 1)
    np.maximum.at(maxima, colours.colour_of, colours.worth)
    return add_up(maxima if max_size >= len(maxima) else np.sort(maxima)[len(maxima) - max_size :])


@kernel
def _colour(
    lists: Lists, lists_non_neighbours: bool, order: NDArray[np.int64], colouring: Colouring
) -> None:
    """Give each node in turn the first colour that none of its neighbours has."""
    colour_of, class_size, n_listed = colouring
    n_colours = 0
    for node in order:
        listed = list_of(lists, node)
        for other in listed:
            if colour_of[other] != _UNCOLOURED:
                n_listed[colour_of[other]] += 1
        colour = 0
        if lists_non_neighbours:
            colour = n_colours
            for other in listed:
                option = colour_of[other]
                if option != _UNCOLOURED and n_listed[option] == class_size[option]:
                    colour = min(colour, option)
        else:
            while n_listed[colour]:
                colour += 1
        for other in listed:
            n_listed[colour_of[other]] = 0
        colour_of[node] = colour
        class_size[colour] += 1
        n_colours = max(n_colours, colour + 1)


@kernel
def _add_edge_worth(
    lists: Lists, weight: NDArray[np.float64], colouring: Colouring, worth: NDArray[np.float64]
) -> None:
    """Credit each node with its heaviest edge into each lower colour."""
    colour_of, _, heaviest = colouring
    for node in range(len(worth)):
        for place in range(lists.offsets[node], lists.offsets[node + 1]):
            colour = colour_of[lists.listed[place]]
            if colour < colour_of[node]:
                heaviest[colour] = max(heaviest[colour], weight[place])
        for other in list_of(lists, node):
            worth[node] += heaviest[colour_of[other]]
            heaviest[colour_of[other]] = 0


@view_helper
def list_of(lists: Lists, node: int) -> Nodes:
    return lists.listed[lists.offsets[node] : lists.offsets[node + 1]]
