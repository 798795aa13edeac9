"""Dynamic local search, a simpler form of Pullan and Hoos's.

It makes short walks that ignore the weights, and always take the node of least *penalty*. A node's
penalty counts the walks that have ended with it in the clique.

A planted clique can hide among nodes of low degree or weight, which greedy moves neglect. Evening
out the visits finds it.

Each node has a 32-bit key: from the top, its conflicts with the clique, its penalty, and its
number. One SIMD pass updates the keys and finds the least, which is the next move.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.kernels.jit import helper, kernel, new_record, to_constants
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step,
    update_incumbent,
)
from cliquekit.solvers.kernels.node_set import (
    NodeSet,
    clear_nodes,
    count_nodes,
    get_nodes,
    insert_node,
    new_node_set,
    remove_node,
)
from cliquekit.solvers.kernels.randomness import Random, draw_below, new_random
from cliquekit.solvers.local.base import LocalSearch, Seed


@dataclass(frozen=True)
class DynamicSearchParams:
    max_density: float = 0.8
    """Below this density, cliques are small enough for short walks to find a planted one."""
    max_swaps: int = 8
    """The swaps after which a walk ends."""


_PARAMS = to_constants(DynamicSearchParams())

_MAX_NODES = 4094  # so that a count of conflicts, plus the mark of a taken node, fits into 12 bits
_ONE_PENALTY, _ONE_CONFLICT = 2**12, 2**20
_MAX_PENALTY = 255
_TAKEN = 2 * _ONE_CONFLICT  # keeps a node from entering twice in one walk


class Walk:
    """The search since the last restart."""

    least_key: int  # the smallest key, which names the next node to enter
    salt: int  # XORed into the node numbers, to break ties differently in each walk
    n_swaps: int
    weight: float


class State(NamedTuple):
    in_conflict: NDArray[np.uint8]  # (nodes + 1, nodes); the last row is zeros, for no node
    node_weight: NDArray[np.float64]
    edge_weight: NDArray[np.float64]  # (nodes, nodes), or empty
    members: NodeSet
    key: NDArray[np.uint32]
    penalty: NDArray[np.uint8]
    walk: Walk
    random: Random


class DynamicLocalSearch(LocalSearch):
    has_reserved_share = True
    may_lead = False  # its many walks reach good cliques, but it cannot refine one

    def joins_portfolio(self) -> bool:
        """Return whether the graph is small and of medium density, and there is no `max_size`."""
        context = self.context
        fits = not context.has_size_limit and context.graph.n_nodes <= _MAX_NODES
        return fits and context.density < _PARAMS.max_density and not context.layout.is_sparse

    def start(self, seed: Seed) -> Search:
        """Return one thread's dynamic local search, with its own table of conflicts."""
        graph, layout = self.context.graph, self.context.layout
        n_nodes, walk = graph.n_nodes, new_record(Walk)
        walk.least_key = _TAKEN
        state = State(
            in_conflict=np.zeros((n_nodes + 1, n_nodes), np.uint8),
            node_weight=graph.node_weight.astype(np.float64),
            edge_weight=layout.weight_matrix,
            members=new_node_set(n_nodes),
            key=np.empty(n_nodes, np.uint32),
            penalty=np.zeros(n_nodes, np.uint8),
            walk=walk,
            random=new_random(seed),
        )
        _fill_conflict_matrix(layout.lists, state.in_conflict)
        monitor = new_monitor(n_nodes)
        return Search(monitor, partial(_run_slice, state, monitor), math.inf)


@kernel
def _fill_conflict_matrix(non_neighbours: Lists, in_conflict: NDArray[np.uint8]) -> None:
    """Set `in_conflict[u, v]` to 1 for each pair of nodes that are not adjacent."""
    for node in range(len(non_neighbours.start)):
        for other in get_list(non_neighbours, node):
            in_conflict[node, other] = 1


@kernel
def _run_slice(state: State, monitor: Monitor) -> None:
    """Run dynamic local search for one slice. Each step adds or swaps in the node of least key."""
    walk, members, counters, no_node = state.walk, state.members, monitor.counters, len(state.key)
    while take_step(counters):
        if walk.least_key >= _TAKEN or walk.n_swaps == _PARAMS.max_swaps:
            _restart(state)
        entering, leaving = walk.least_key % _ONE_PENALTY ^ walk.salt, no_node
        if walk.least_key >= _ONE_CONFLICT:
            for member in get_nodes(members):
                leaving = member if state.in_conflict[entering, member] else leaving
            remove_node(members, leaving)
            walk.weight -= _compute_gain(state, leaving)
            walk.n_swaps += 1
        walk.weight += _compute_gain(state, entering)
        insert_node(members, entering)
        state.key[entering] += _TAKEN
        walk.least_key = _update_keys(
            state.key, state.in_conflict[entering], state.in_conflict[leaving]
        )
        update_incumbent(monitor, get_nodes(members), walk.weight)
        counters.work_left -= len(state.key) // 16 + count_nodes(members)


@helper
def _restart(state: State) -> None:
    """End a walk: penalise its members, empty the clique, and rebuild the keys with a new salt."""
    walk, least_key = state.walk, np.uint32(_TAKEN)
    for member in get_nodes(state.members):
        _raise_penalty(state.penalty, member)
    clear_nodes(state.members)
    walk.salt, walk.n_swaps, walk.weight = draw_below(state.random, _ONE_PENALTY), 0, 0.0
    salt = walk.salt
    for node in range(len(state.key)):
        key = np.uint32(state.penalty[node] * _ONE_PENALTY + (node ^ salt))
        state.key[node], least_key = key, min(least_key, key)
    walk.least_key = int(least_key)


@helper
def _update_keys(
    keys: NDArray[np.uint32], new_conflicts: NDArray[np.uint8], old_conflicts: NDArray[np.uint8]
) -> int:
    """Update each node's count of conflicts after a move, and return the smallest key.

    `new_conflicts` marks the non-neighbours of the node that entered, and `old_conflicts` those of
    the node that left.
    """
    least_key = np.uint32(_TAKEN)
    for node in range(len(keys)):
        key = np.uint32(
            keys[node] + (new_conflicts[node] - old_conflicts[node]) * np.uint32(_ONE_CONFLICT)
        )
        keys[node], least_key = key, min(least_key, key)
    return int(least_key)


@helper
def _compute_gain(state: State, node: int) -> float:
    """Return a node's weight plus the weights of its edges to the clique's members."""
    gain = float(state.node_weight[node])
    if len(state.edge_weight):
        for member in get_nodes(state.members):
            gain += state.edge_weight[node, member]
    return gain


@helper
def _raise_penalty(penalty: NDArray[np.uint8], node: int) -> None:
    """Add 1 to a node's penalty. If that would overflow, first lower every penalty by 1."""
    if penalty[node] == _MAX_PENALTY:
        for other in range(len(penalty)):
            penalty[other] -= penalty[other] > 0
    penalty[node] += 1
