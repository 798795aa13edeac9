"""A clique with node weights, into which any node can be forced: its non-neighbours then leave."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.kernels.jit import helper, new_record
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.monitor import Counters
from cliquekit.solvers.kernels.node_set import NodeSet, insert_node, new_node_set, remove_node


class Total:
    weight: float


class InsertionClique(NamedTuple):
    """A clique, with what each other node would gain by being forced in."""

    non_neighbours: Lists
    node_weight: NDArray[np.float64]
    # From forcing a node in; -inf for members, and for weights of 0 or less.
    gain: NDArray[np.float64]
    members: NodeSet
    total: Total
    counters: Counters


def new_insertion_clique(
    graph: Graph, non_neighbours: Lists, counters: Counters
) -> InsertionClique:
    """Return an empty clique for forced insertions, which charges its work to `counters`."""
    weight = graph.node_weight.astype(np.float64)
    gain = np.where(weight > 0, weight, -np.inf)
    return InsertionClique(
        non_neighbours, weight, gain, new_node_set(graph.n_nodes), new_record(Total), counters
    )


@helper
def is_member(clique: InsertionClique, node: int) -> bool:
    return bool(clique.gain[node] == -np.inf and clique.node_weight[node] > 0)


@helper
def add_member(clique: InsertionClique, node: int) -> None:
    """Add a node to the clique, and update the gains. No non-neighbour of it may be a member."""
    _update_gains(clique, node, clique.node_weight[node])
    clique.gain[node] = -np.inf
    insert_node(clique.members, node)


@helper
def remove_member(clique: InsertionClique, node: int) -> None:
    """Remove a node from the clique, and update the gains."""
    _update_gains(clique, node, -clique.node_weight[node])
    clique.gain[node] = clique.node_weight[node]
    remove_node(clique.members, node)


@helper
def _update_gains(clique: InsertionClique, node: int, change: float) -> None:
    """Add `change` to the clique's weight, and subtract it from each non-neighbour's gain."""
    non_neighbours = get_list(clique.non_neighbours, node)
    for other in non_neighbours:
        clique.gain[other] -= change
    clique.total.weight += change
    clique.counters.work_left -= len(non_neighbours)
