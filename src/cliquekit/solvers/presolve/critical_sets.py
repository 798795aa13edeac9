"""Reducing an independent set problem by a minimum cut.

The cut solves a bipartite component, and finds a critical set in any other sparse one. Each node
has two *roles*: a *supply*, which it sends to its neighbours, and a *demand*, which it takes from
them. In a bipartite component, one side supplies its weights and the other demands them, and the
minimum cut is the lightest vertex cover. Elsewhere each node does both, and some optimum agrees
with the cut wherever a node's two roles do, as Nemhauser and Trotter showed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.conflicts import Mask, Reduced, restrict_to_nodes
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.node_set import Floats, Integers, to_signed
from cliquekit.solvers.params.presolve import MinCutParams
from cliquekit.solvers.tasks import Task

_PARAMS = MinCutParams()
_STRANDED = -1  # the level of a role that can reach no open demand


class Network(NamedTuple):
    """The state of a push-relabel flow. Role 2v is node v's demand, and role 2v + 1 its supply."""

    lists: Lists
    mirror: Integers  # for the entry of u in v's list, the index of the entry of v in u's list
    inflow: Floats  # for the entry of u in v's list, the flow from u to v
    excess: Floats  # of each role; negative for an open demand
    level: Integers  # each role's distance from an open demand
    order: Integers  # the roles by rising level


def reduce_by_min_cut(reduced: Reduced, must_stop: Callable[[], bool]) -> Task[Reduced]:
    """Reduce a problem further: take the nodes that a minimum cut shows to be in some optimum.

    Their neighbours are removed. The result is valid even if `must_stop` ends the flow early.
    """
    conflicts, starts = reduced.rest, reduced.starts
    if conflicts.n_nodes == 0:
        return reduced
    is_odd, has_odd_cycle = np.zeros((2, conflicts.n_nodes), bool)
    _colour_sides(conflicts.lists, is_odd, has_odd_cycle)
    sizes, n_arcs = np.diff(starts), np.diff(conflicts.edges.offsets[starts])
    is_bipartite = ~np.logical_or.reduceat(has_odd_cycle, starts[:-1])
    has_both_roles = (~is_bipartite & (n_arcs <= _PARAMS.max_mean_degree * sizes)).repeat(sizes)
    is_bipartite = is_bipartite.repeat(sizes)
    demands, supplies = (
        has_both_roles | (is_bipartite & is_odd),
        has_both_roles | (is_bipartite & ~is_odd),
    )
    if not demands.any():
        return reduced
    network = Network(
        conflicts.lists,
        np.empty(len(conflicts.edges.neighbours), np.int64),
        np.zeros(len(conflicts.edges.neighbours)),
        np.column_stack([-conflicts.weight * demands, conflicts.weight * supplies]).ravel(),
        *np.empty((2, 2 * conflicts.n_nodes), np.int64),
    )
    _find_mirrors(network.lists, network.lists.start.copy(), network.mirror)
    patience, n_stranded = _PARAMS.max_waves if is_bipartite.any() else _PARAMS.patience, []
    for _ in range(_PARAMS.max_waves):
        has_moved = _push_flow(network)
        yield _PARAMS.work_per_entry * conflicts.read_work
        n_stranded.append(np.count_nonzero(network.level == _STRANDED))
        is_idle = (
            len(n_stranded) > patience
            and n_stranded[-1] - n_stranded[-1 - patience]
            < _PARAMS.min_progress * conflicts.n_nodes
        )
        if not has_moved or is_idle or must_stop():
            break
    # A role that can reach no open demand never will again. So its side of the cut is known before
    # the flow is complete.
    demand_is_met, supply_is_left = (network.level == _STRANDED).reshape(-1, 2).T
    is_taken = supplies & supply_is_left & ~(demands & demand_is_met)
    if not has_moved:
        is_taken |= demands & ~supplies & ~demand_is_met
    is_kept = ~(is_taken | conflicts.mark_neighbours(is_taken))
    return (
        reduced.chain_with(restrict_to_nodes(conflicts, is_kept, is_taken))
        if is_taken.any()
        else reduced
    )


@kernel
def _colour_sides(lists: Lists, is_odd: Mask, has_odd_cycle: Mask) -> None:
    """Two-colour the graph into `is_odd`, and mark in `has_odd_cycle` the nodes where that fails.

    The nodes must be numbered breadth first, so that each either has an earlier neighbour or starts
    a component.
    """
    for node in range(len(is_odd)):
        neighbours = get_list(lists, node)
        if len(neighbours) and neighbours[0] < node:
            is_odd[node] = not is_odd[neighbours[0]]
        for other in neighbours:
            has_odd_cycle[node] |= other < node and is_odd[other] == is_odd[node]


@kernel
def _find_mirrors(lists: Lists, next_entry: Integers, mirror: Integers) -> None:
    """Fill `mirror` with the index of each list entry's reverse edge.

    `next_entry` must start as a copy of `lists.start`.
    """
    for entry in range(len(mirror)):
        mirror[entry] = next_entry[lists.entries[entry]]
        next_entry[lists.entries[entry]] += 1


@kernel
def _push_flow(network: Network) -> bool:
    """Run one wave of push-relabel, and return whether any flow moved.

    A wave finds each role's distance from an open demand, and then pushes every excess towards
    those demands as far as it goes.
    """
    lists, excess, level, order = network.lists, network.excess, network.level, network.order
    n_reached = n_expanded = 0
    for role in range(len(level)):
        level[role], order[n_reached] = 0 if excess[role] < 0 else _STRANDED, role
        n_reached += excess[role] < 0
    while n_expanded < n_reached:
        role, n_expanded = order[n_expanded], n_expanded + 1
        for entry in range(lists.start[role // 2], lists.stop[role // 2]):
            source = 2 * to_signed(lists.entries[entry]) + 1 - role % 2
            if level[source] == _STRANDED and (
                role % 2 == 0 or network.inflow[network.mirror[entry]] > 0
            ):
                level[source], order[n_reached] = level[role] + 1, source
                n_reached += 1
    has_moved = False
    for index in range(n_reached - 1, -1, -1):
        role = order[index]
        for entry in range(lists.start[role // 2], lists.stop[role // 2]):
            if excess[role] <= 0 or level[role] == 0:
                break
            target = 2 * to_signed(lists.entries[entry]) + 1 - role % 2
            if level[target] != level[role] - 1:
                continue
            if role % 2:
                amount = excess[role]
                network.inflow[network.mirror[entry]] += amount
            else:  # a demand that has received too much sends some back
                amount = min(excess[role], network.inflow[entry])
                network.inflow[entry] -= amount
            excess[role] -= amount
            excess[target] += amount
            has_moved = True
    return has_moved
