"""The current clique of a local search, with its possible moves and their gains kept up to date.

A node outside the clique is *addable* if it is adjacent to every member, and *swappable* if it is
adjacent to all but one, its *partner*.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.jit import dot, helper, new_record
from cliquekit.solvers.ledger import Tally
from cliquekit.solvers.links import Links, list_of
from cliquekit.solvers.node_set import (
    Nodes,
    NodeSet,
    contains,
    empty,
    insert,
    items,
    new_node_set,
    remove,
    size,
)

NO_NODE = -1
# Added to a member's count, to keep it out of the addable and swappable sets.
_MEMBER_MARK = 2


class Totals:
    weight: float
    members_xor: int


class Clique(NamedTuple):
    links: Links
    members: NodeSet
    addable: NodeSet
    swappable: NodeSet
    listed_count: NDArray[np.int32]  # how many members have each node in their list
    listed_xor: Nodes  # the XOR of those members, which names the partner without a search
    gain: NDArray[np.float64]  # a node's weight plus its edge weights to the members
    totals: Totals
    tally: Tally


def new_clique(graph: Graph, links: Links, tally: Tally) -> Clique:
    n_nodes = graph.n_nodes
    return Clique(
        links=links,
        members=new_node_set(n_nodes),
        addable=new_node_set(n_nodes, full=not links.is_sparse),
        swappable=new_node_set(n_nodes),
        listed_count=np.zeros(n_nodes, np.int32),
        listed_xor=np.zeros(n_nodes, np.uint32),
        gain=graph.node_weight.astype(np.float64),
        totals=new_record(Totals),
        tally=tally,
    )


@helper
def partner_of(clique: Clique, node: int) -> int:
    # A sparse graph lists neighbours, so there the partner is the one member that is left out.
    left_out = clique.totals.members_xor if clique.links.is_sparse else 0
    return int(clique.listed_xor[node]) ^ left_out


@helper
def can_grow(clique: Clique) -> bool:
    return size(clique.addable) > 0 and size(clique.members) < clique.tally.max_size


@helper
def move(clique: Clique, leaving: int, entering: int) -> None:
    """Add, drop or swap. Either node may be NO_NODE."""
    if leaving != NO_NODE:
        _leave(clique, leaving)
    if entering != NO_NODE:
        _enter(clique, entering)
    if clique.links.is_sparse:
        _collect_sparse_moves(clique)


@helper
def drop_all(clique: Clique) -> None:
    while size(clique.members):
        _leave(clique, int(clique.members.nodes[0]))
    clique.totals.weight = 0.0  # sheds rounding errors


@helper
def _enter(clique: Clique, node: int) -> None:
    insert(clique.members, node)
    if clique.links.is_sparse:
        _count_neighbours(clique, node, 1)
    else:
        remove(clique.addable, node)
        clique.listed_count[node] += _MEMBER_MARK
        _block_non_neighbours(clique, node)
    _reweigh(clique, node, 1.0)


@helper
def _leave(clique: Clique, node: int) -> None:
    remove(clique.members, node)
    if clique.links.is_sparse:
        _count_neighbours(clique, node, -1)
    else:
        _free_non_neighbours(clique, node)
        clique.listed_count[node] -= _MEMBER_MARK
        insert(clique.addable, node)
    _reweigh(clique, node, -1.0)


@helper
def _block_non_neighbours(clique: Clique, node: int) -> None:
    for other in list_of(clique.links, node):
        count = clique.listed_count[other]
        clique.listed_count[other] = count + 1
        clique.listed_xor[other] ^= node
        if count < 2:
            if count == 0:
                remove(clique.addable, other)
                insert(clique.swappable, other)
            else:
                remove(clique.swappable, other)


@helper
def _free_non_neighbours(clique: Clique, node: int) -> None:
    for other in list_of(clique.links, node):
        count = clique.listed_count[other] - 1
        clique.listed_count[other] = count
        clique.listed_xor[other] ^= node
        if count < 2:
            if count == 0:
                remove(clique.swappable, other)
                insert(clique.addable, other)
            else:
                insert(clique.swappable, other)


@helper
def _count_neighbours(clique: Clique, node: int, change: int) -> None:
    for other in list_of(clique.links, node):
        clique.listed_count[other] += change
        clique.listed_xor[other] ^= node


@helper
def _reweigh(clique: Clique, node: int, sign: float) -> None:
    """Update the totals and the gains for a node that enters (+1) or leaves (-1)."""
    links, gain = clique.links, clique.gain
    clique.totals.weight += sign * gain[node]
    clique.totals.members_xor ^= node
    clique.tally.work_left -= links.stop[node] - links.start[node]
    if len(links.weight_matrix):
        row = links.weight_matrix[node]
        for other in range(len(gain)):
            gain[other] += sign * row[other]
        clique.tally.work_left -= len(gain) // 4
    elif len(links.listed_weight):
        for place in range(links.start[node], links.stop[node]):
            gain[links.listed[place]] += sign * links.listed_weight[place]
    elif len(links.vectors):
        for other in range(len(gain)):
            if links.start[other] != links.start[node]:  # a group shares one list
                gain[other] += sign * dot(links.vectors[other], links.vectors[node])
        clique.tally.work_left -= links.vectors.size


@helper
def _collect_sparse_moves(clique: Clique) -> None:
    """Whatever can enter is adjacent to one of any two members, so two lists hold every move."""
    empty(clique.addable)
    empty(clique.swappable)
    n_members = size(clique.members)
    first, second = _two_with_shortest_lists(clique)
    if first != NO_NODE:
        for node in list_of(clique.links, first):
            if clique.listed_count[node] == n_members:
                insert(clique.addable, node)
            elif clique.listed_count[node] == n_members - 1 and not contains(clique.members, node):
                insert(clique.swappable, node)
    if second != NO_NODE:
        for node in list_of(clique.links, second):
            lacks_one = clique.listed_count[node] == n_members - 1
            if lacks_one and node != first and partner_of(clique, node) == first:
                insert(clique.swappable, node)


@helper
def _two_with_shortest_lists(clique: Clique) -> tuple[int, int]:
    first = second = NO_NODE
    shortest = next_shortest = len(clique.gain)
    for member in items(clique.members):
        length = len(list_of(clique.links, member))
        if length < shortest:
            second, next_shortest = first, shortest
            first, shortest = member, length
        elif length < next_shortest:
            second, next_shortest = member, length
    return first, second
