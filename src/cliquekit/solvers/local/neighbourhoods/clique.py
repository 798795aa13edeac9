"""The current clique of a local search, with its possible moves and their gains kept up to date.

A node outside the clique is *addable* if it is adjacent to every member, and *swappable* if it is
adjacent to all but one, its *partner*.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.kernels.jit import dot, helper, new_record
from cliquekit.solvers.kernels.lists import get_list
from cliquekit.solvers.kernels.monitor import Counters
from cliquekit.solvers.kernels.node_set import (
    NO_NODE,
    NodeList,
    NodeSet,
    append_node,
    clear_nodes,
    count_nodes,
    get_nodes,
    has_node,
    insert_node,
    new_node_list,
    new_node_set,
    remove_node,
    to_signed,
)
from cliquekit.solvers.local.neighbourhoods.layout import GraphLayout

# Added to a member's count, to keep it out of the addable and swappable lists.
_MEMBER_MARK = np.uint64(2)
_SUM_SHIFT = np.uint64(32)


class Totals:
    weight: float
    members_sum: np.uint32


class Clique(NamedTuple):
    """A clique, with the nodes that can be added or swapped in, and each node's gain."""

    layout: GraphLayout
    members: NodeSet
    addable: NodeList
    swappable: NodeList
    # For each node, the members whose lists contain it: their count in the low 32 bits, and the sum
    # of their numbers in the high 32. The sum names the swap partner without a search, and one
    # addition updates both.
    listed_by: NDArray[np.uint64]
    gain: NDArray[np.float64]  # a node's weight plus its edge weights to the members
    totals: Totals
    counters: Counters


def new_clique(graph: Graph, layout: GraphLayout, counters: Counters) -> Clique:
    """Return an empty clique for add, swap and drop moves, which charges its work to `counters`."""
    n_nodes = graph.n_nodes
    return Clique(
        layout=layout,
        members=new_node_set(n_nodes),
        # One spare slot, for a node that is written but not kept.
        addable=new_node_list(n_nodes + 1, 0 if layout.is_sparse else n_nodes),
        swappable=new_node_list(n_nodes + 1),
        listed_by=np.zeros(n_nodes, np.uint64),
        gain=graph.node_weight.astype(np.float64),
        totals=new_record(Totals),
        counters=counters,
    )


@helper
def get_swap_partner(clique: Clique, node: int) -> int:
    """Return the one member that a swappable node is not adjacent to."""
    listers_sum = np.uint32(clique.listed_by[node] >> _SUM_SHIFT)
    # A sparse graph lists neighbours, so there the partner is the one member that is left out.
    left_out = np.uint32(clique.totals.members_sum - listers_sum)
    return to_signed(left_out if clique.layout.is_sparse else listers_sum)


@helper
def is_addable(clique: Clique, node: int) -> bool:
    """Return whether a node outside the clique is adjacent to every member."""
    return _count_listers(clique, node) == (
        count_nodes(clique.members) if clique.layout.is_sparse else 0
    )


@helper
def can_grow(clique: Clique) -> bool:
    """Return whether some node can be added without exceeding `max_size`."""
    return (
        count_nodes(clique.addable) > 0 and count_nodes(clique.members) < clique.counters.max_size
    )


@helper
def update_clique(clique: Clique, leaving: int, entering: int) -> None:
    """Remove `leaving`, add `entering`, and update the possible moves. Either may be NO_NODE."""
    if leaving != NO_NODE:
        _remove_member(clique, leaving)
    if entering != NO_NODE:
        _add_member(clique, entering)
    if clique.layout.is_sparse:
        _collect_sparse_moves(clique)
    else:
        _refresh_dense_moves(clique)
    clique.counters.work_left -= count_nodes(clique.addable) + count_nodes(clique.swappable)


@helper
def drop_all_members(clique: Clique) -> None:
    """Empty the clique. Its lists of moves are out of date until the next `update_clique`."""
    while count_nodes(clique.members):
        _remove_member(clique, to_signed(clique.members.nodes[0]))
    clique.totals.weight = 0.0  # discards accumulated rounding errors


@helper
def _count_listers(clique: Clique, node: int) -> int:
    """Return how many members have `node` in their list.

    Those are its neighbours in a sparse layout, and otherwise its non-neighbours.
    """
    return to_signed(np.uint32(clique.listed_by[node]))


@helper
def _encode_lister(node: int) -> np.uint64:
    """Return what a member adds to `listed_by` for each node in its list: its number and a 1."""
    return np.uint64(node) << _SUM_SHIFT | np.uint64(1)


@helper
def _add_member(clique: Clique, node: int) -> None:
    """Add a node to the clique, and update the counts and gains, but not the lists of moves."""
    insert_node(clique.members, node)
    clique.totals.members_sum += node
    listed_by, signature = clique.listed_by, _encode_lister(node)
    for other in get_list(clique.layout.lists, node):
        listed_by[other] += signature
    if not clique.layout.is_sparse:
        listed_by[node] += _MEMBER_MARK
    _update_gains(clique, node, 1.0)


@helper
def _remove_member(clique: Clique, node: int) -> None:
    """Remove a node from the clique, and update the counts and gains.

    In a dense layout, the nodes that this makes swappable are appended to that list.
    """
    remove_node(clique.members, node)
    clique.totals.members_sum -= node
    listed_by, signature = clique.listed_by, _encode_lister(node)
    if clique.layout.is_sparse:
        for other in get_list(clique.layout.lists, node):
            listed_by[other] -= signature
    else:
        # Here and below, a node is always written and sometimes kept. A branch would be
        # mispredicted so often that it took most of the time.
        swappable, end = clique.swappable.nodes, np.uint64(count_nodes(clique.swappable))
        for other in get_list(clique.layout.lists, node):
            remaining = listed_by[other] - signature
            listed_by[other], swappable[end] = remaining, other
            end += np.uint64(np.uint32(remaining) == 1)
        clique.swappable.length[0] = end
        listed_by[node] -= _MEMBER_MARK
        append_node(clique.swappable, node)
    _update_gains(clique, node, -1.0)


@helper
def _refresh_dense_moves(clique: Clique) -> None:
    """Re-sort the nodes of the addable and swappable lists, and drop those that are now neither.

    In a dense layout the two lists together already hold every move.
    """
    addable, swappable = clique.addable, clique.swappable
    for node in get_nodes(addable):
        append_node(swappable, node)
    n_addable = n_swappable = np.uint64(0)
    for node in get_nodes(swappable):
        count = _count_listers(clique, node)
        addable.nodes[n_addable] = swappable.nodes[n_swappable] = node
        n_addable += np.uint64(count == 0)
        n_swappable += np.uint64(count == 1)
    addable.length[0], swappable.length[0] = n_addable, n_swappable


@helper
def _update_gains(clique: Clique, node: int, sign: float) -> None:
    """Update the clique's weight and all gains for a node that enters (`sign` 1) or leaves (-1)."""
    layout, lists, gain = clique.layout, clique.layout.lists, clique.gain
    clique.totals.weight += sign * gain[node]
    clique.counters.work_left -= lists.stop[node] - lists.start[node]
    if len(layout.weight_matrix):
        row = layout.weight_matrix[node]
        for other in range(len(gain)):
            gain[other] += sign * row[other]
        clique.counters.work_left -= len(gain) // 4
    elif len(layout.listed_weight):
        for index in range(lists.start[node], lists.stop[node]):
            gain[lists.entries[index]] += sign * layout.listed_weight[index]
    elif len(layout.vectors):
        for other in range(len(gain)):
            if lists.start[other] != lists.start[node]:  # a group shares one list
                gain[other] += sign * dot(layout.vectors[other], layout.vectors[node])
        clique.counters.work_left -= layout.vectors.size


@helper
def _collect_sparse_moves(clique: Clique) -> None:
    """Rebuild the addable and swappable lists from the neighbour lists of two members.

    A node that can enter is adjacent to at least one of any two members, so that finds every move.
    """
    clear_nodes(clique.addable)
    clear_nodes(clique.swappable)
    n_members = count_nodes(clique.members)
    first, second = _find_two_lowest_degrees(clique)
    if first != NO_NODE:
        for node in get_list(clique.layout.lists, first):
            if _count_listers(clique, node) == n_members:
                append_node(clique.addable, node)
            elif _count_listers(clique, node) == n_members - 1 and not has_node(
                clique.members, node
            ):
                append_node(clique.swappable, node)
    if second != NO_NODE:
        for node in get_list(clique.layout.lists, second):
            lacks_one = _count_listers(clique, node) == n_members - 1
            if lacks_one and node != first and get_swap_partner(clique, node) == first:
                append_node(clique.swappable, node)


@helper
def _find_two_lowest_degrees(clique: Clique) -> tuple[int, int]:
    """Return the two members with the shortest neighbour lists, or NO_NODE for a missing one."""
    first = second = NO_NODE
    shortest = next_shortest = len(clique.gain)
    for member in get_nodes(clique.members):
        length = len(get_list(clique.layout.lists, member))
        if length < shortest:
            second, next_shortest = first, shortest
            first, shortest = member, length
        elif length < next_shortest:
            second, next_shortest = member, length
    return first, second
