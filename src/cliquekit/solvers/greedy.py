"""Greedy cliques, for a start, for a repair, and for when there is no time to search."""

import numpy as np

from cliquekit.graph import Adjacency, Complement, Graph, SetFamily
from cliquekit.solvers.conflicts import Conflicts, Mask, mask_of
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.node_set import Integers, Nodes


def rank_nodes(graph: Graph) -> Integers:
    """Order the nodes from the most promising to the least."""
    edges, merit = graph.edges, graph.node_weight
    if isinstance(edges, Complement):
        merit = merit / (np.diff(edges.missing.offsets) + 1)
    elif isinstance(edges, SetFamily):
        merit = merit / np.maximum(np.diff(edges.offsets), 1)
    elif isinstance(edges, Adjacency):
        merit = np.diff(edges.offsets)
    return (-merit).argsort(kind="stable")


def sort_by_weight(graph: Graph, nodes: Integers) -> Integers:
    """Put the heaviest first."""
    return nodes[(-graph.node_weight[nodes]).argsort(kind="stable")]


def extend_clique(
    graph: Graph, clique: Integers, candidates: Integers, min_size: int, max_size: int
) -> Integers:
    """Add candidates while they add weight or it is under `min_size`. Earlier ones go first."""
    if isinstance(graph.edges, Complement | SetFamily):  # in one pass, as it can be huge
        others = candidates[~mask_of(clique, graph.n_nodes)[candidates]]
        added = others[_take_in_turn(graph, np.concatenate([clique, others]))[others]]
        n_gaining = int(np.count_nonzero(graph.node_weight[added] > 0))
        n_wanted = min(max(n_gaining, min_size - len(clique)), max_size - len(clique))
        if n_wanted < len(added):
            added = sort_by_weight(graph, added)[:n_wanted]
        return np.sort(np.concatenate([clique, added]))
    members, (n_edges, edge_weight) = clique.tolist(), graph.edges.edges_to(clique)
    gain, free = graph.node_weight + edge_weight, candidates[n_edges[candidates] == len(clique)]
    while len(free) and len(members) < max_size:
        best = free[[gain[free].argmax()]]
        if gain[best] <= 0 and len(members) >= min_size:
            break
        members.append(best.item())
        n_edges, edge_weight = graph.edges.edges_to(best)
        gain, free = gain + edge_weight, free[n_edges[free] > 0]
    return np.sort(np.array(members, np.int64))


def _take_in_turn(graph: Graph, order: Integers) -> Mask:
    """Take each of these nodes, unless it conflicts with one that has been taken."""
    if not isinstance(family := graph.edges, SetFamily):
        return Conflicts.of(graph).greedy_set(order)
    is_chosen = np.zeros(graph.n_nodes, bool)
    _pack_in_turn(family.offsets, family.items, order, is_chosen, np.zeros(family.n_items, bool))
    return is_chosen


@kernel
def _pack_in_turn(
    offsets: Integers, items: Nodes, order: Integers, is_chosen: Mask, is_used: Mask
) -> None:
    for node in order:
        is_free = True
        for entry in range(offsets[node], offsets[node + 1]):
            is_free &= not is_used[items[entry]]
        if is_free:
            is_chosen[node] = True
            for entry in range(offsets[node], offsets[node + 1]):
                is_used[items[entry]] = True
