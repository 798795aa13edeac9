"""Greedy cliques, for a start, for a repair, and for when there is no time to search."""

import numpy as np

from cliquekit.graph import Adjacency, Complement, Graph, SetFamily
from cliquekit.solvers.conflicts import Conflicts, Mask, to_mask
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.node_set import Integers, Nodes


def rank_nodes(graph: Graph) -> Integers:
    """Return the nodes from the most promising to the least, for building a greedy clique.

    They go by weight per conflict or item, by degree if edges are listed, and otherwise by weight.
    """
    edges, merit = graph.edges, graph.node_weight
    if isinstance(edges, Complement):
        merit = merit / (np.diff(edges.missing.offsets) + 1)
    elif isinstance(edges, SetFamily):
        merit = merit / np.maximum(np.diff(edges.offsets), 1)
    elif isinstance(edges, Adjacency):
        merit = np.diff(edges.offsets)
    return (-merit).argsort(kind="stable")


def sort_by_weight(graph: Graph, nodes: Integers) -> Integers:
    """Return the nodes sorted from the heaviest to the lightest."""
    return nodes[(-graph.node_weight[nodes]).argsort(kind="stable")]


def extend_clique(
    graph: Graph, clique: Integers, candidates: Integers, min_size: int, max_size: int
) -> Integers:
    """Extend a clique greedily from `candidates`, up to `max_size`, and return it sorted.

    Nodes are added while they add weight, or while it has fewer than `min_size`. For a complement
    or a family of sets, they are taken in the order given. Otherwise the best gain goes first, and
    the order breaks ties.
    """
    if isinstance(graph.edges, Complement | SetFamily):  # in one pass, as the clique can be huge
        others = candidates[~to_mask(clique, graph.n_nodes)[candidates]]
        new_nodes = others[_choose_greedily(graph, np.concatenate([clique, others]))[others]]
        n_gaining = int(np.count_nonzero(graph.node_weight[new_nodes] > 0))
        n_wanted = min(max(n_gaining, min_size - len(clique)), max_size - len(clique))
        if n_wanted < len(new_nodes):
            new_nodes = sort_by_weight(graph, new_nodes)[:n_wanted]
        return np.sort(np.concatenate([clique, new_nodes]))
    members, (n_edges, edge_weight) = clique.tolist(), graph.edges.count_edges_to(clique)
    gain, addable = graph.node_weight + edge_weight, candidates[n_edges[candidates] == len(clique)]
    while len(addable) and len(members) < max_size:
        best = addable[[gain[addable].argmax()]]
        if gain[best] <= 0 and len(members) >= min_size:
            break
        members.append(best.item())
        n_edges, edge_weight = graph.edges.count_edges_to(best)
        gain, addable = gain + edge_weight, addable[n_edges[addable] > 0]
    return np.sort(np.array(members, np.int64))


def _choose_greedily(graph: Graph, order: Integers) -> Mask:
    """Return a mask of the nodes of `order` that conflict with no node chosen before them."""
    if not isinstance(family := graph.edges, SetFamily):
        return Conflicts.from_graph(graph).find_greedy_set(order)
    is_chosen = np.zeros(graph.n_nodes, bool)
    _pack_greedily(family.offsets, family.items, order, is_chosen, np.zeros(family.n_items, bool))
    return is_chosen


@kernel
def _pack_greedily(
    offsets: Integers, items: Nodes, order: Integers, is_chosen: Mask, is_used: Mask
) -> None:
    """Mark each set of `order` in `is_chosen`, unless a chosen set has used one of its items."""
    for node in order:
        is_free = True
        for entry in range(offsets[node], offsets[node + 1]):
            is_free &= not is_used[items[entry]]
        if is_free:
            is_chosen[node] = True
            for entry in range(offsets[node], offsets[node + 1]):
                is_used[items[entry]] = True
