"""A clique with node weights, into which any node can be pushed at the cost of its *rivals*.

A node's rivals are its non-neighbours.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.jit import helper, new_record
from cliquekit.solvers.ledger import Tally
from cliquekit.solvers.lists import Lists, list_of
from cliquekit.solvers.node_set import NodeSet, insert, new_node_set, remove


class Total:
    weight: float


class Pushing(NamedTuple):
    rivals: Lists
    node_weight: NDArray[np.float64]
    gain: NDArray[np.float64]  # of pushing a node in; -inf for members and for worthless nodes
    members: NodeSet
    total: Total
    tally: Tally


def new_pushing(graph: Graph, rivals: Lists, tally: Tally) -> Pushing:
    weight = graph.node_weight.astype(np.float64)
    gain = np.where(weight > 0, weight, -np.inf)
    return Pushing(rivals, weight, gain, new_node_set(graph.n_nodes), new_record(Total), tally)


@helper
def is_member(clique: Pushing, node: int) -> bool:
    return bool(clique.gain[node] == -np.inf and clique.node_weight[node] > 0)


@helper
def enter(clique: Pushing, node: int) -> None:
    """None of the node's rivals may be a member."""
    _reweigh(clique, node, clique.node_weight[node])
    clique.gain[node] = -np.inf
    insert(clique.members, node)


@helper
def leave(clique: Pushing, node: int) -> None:
    _reweigh(clique, node, -clique.node_weight[node])
    clique.gain[node] = clique.node_weight[node]
    remove(clique.members, node)


@helper
def _reweigh(clique: Pushing, node: int, change: float) -> None:
    rivals = list_of(clique.rivals, node)
    for rival in rivals:
        clique.gain[rival] -= change
    clique.total.weight += change
    clique.tally.work_left -= len(rivals)
