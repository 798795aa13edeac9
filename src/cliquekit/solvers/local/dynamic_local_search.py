"""Dynamic local search, a simpler form of Pullan and Hoos's: short walks that ignore the weights,
and always take the node of least *penalty*, which counts the walks that have ended with it.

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
    """Below it, cliques are small enough for short walks to find a planted one."""
    max_swaps: int = 8
    """The swaps after which a walk ends."""


_PARAMS = to_constants(DynamicSearchParams())

_MAX_NODES = 4094  # so that a count of conflicts, plus the mark of a taken node, fits into 12 bits
_ONE_PENALTY, _ONE_CONFLICT = 2**12, 2**20
_MAX_PENALTY = 255
_TAKEN = 2 * _ONE_CONFLICT  # keeps a node from entering twice in one walk


class Walk:
    least_key: int
    salt: int  # is XORed into the numbers, to break ties afresh in each walk
    n_swaps: int
    weight: float


class State(NamedTuple):
    in_conflict: NDArray[np.uint8]  # (nodes + 1, nodes); the last row is for "nobody"
    node_weight: NDArray[np.float64]
    edge_weight: NDArray[np.float64]  # (nodes, nodes), or empty
    members: NodeSet
    key: NDArray[np.uint32]
    penalty: NDArray[np.uint8]
    walk: Walk
    random: Random


class DynamicLocalSearch(LocalSearch):
    has_reserved_share = True
    may_lead = False  # its many walks reach good cliques, but it cannot polish one

    def joins_portfolio(self) -> bool:
        context = self.context
        fits = not context.has_size_limit and context.graph.n_nodes <= _MAX_NODES
        return fits and context.density < _PARAMS.max_density and not context.layout.is_sparse

    def start(self, seed: Seed) -> Search:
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
        _tabulate(layout.lists, state.in_conflict)
        monitor = new_monitor(n_nodes)
        return Search(monitor, partial(_run, state, monitor), math.inf)


@kernel
def _tabulate(non_neighbours: Lists, in_conflict: NDArray[np.uint8]) -> None:
    for node in range(len(non_neighbours.start)):
        for other in get_list(non_neighbours, node):
            in_conflict[node, other] = 1


@kernel
def _run(state: State, monitor: Monitor) -> None:
    walk, members, counters, nobody = state.walk, state.members, monitor.counters, len(state.key)
    while take_step(counters):
        if walk.least_key >= _TAKEN or walk.n_swaps == _PARAMS.max_swaps:
            _restart(state)
        entering, leaving = walk.least_key % _ONE_PENALTY ^ walk.salt, nobody
        if walk.least_key >= _ONE_CONFLICT:
            for member in get_nodes(members):
                leaving = member if state.in_conflict[entering, member] else leaving
            remove_node(members, leaving)
            walk.weight -= _gain(state, leaving)
            walk.n_swaps += 1
        walk.weight += _gain(state, entering)
        insert_node(members, entering)
        state.key[entering] += _TAKEN
        walk.least_key = _update(state.key, state.in_conflict[entering], state.in_conflict[leaving])
        update_incumbent(monitor, get_nodes(members), walk.weight)
        counters.work_left -= len(state.key) // 16 + count_nodes(members)


@helper
def _restart(state: State) -> None:
    walk, least = state.walk, np.uint32(_TAKEN)
    for member in get_nodes(state.members):
        _penalise(state.penalty, member)
    clear_nodes(state.members)
    walk.salt, walk.n_swaps, walk.weight = draw_below(state.random, _ONE_PENALTY), 0, 0.0
    salt = walk.salt
    for node in range(len(state.key)):
        key = np.uint32(state.penalty[node] * _ONE_PENALTY + (node ^ salt))
        state.key[node], least = key, min(least, key)
    walk.least_key = int(least)


@helper
def _update(keys: NDArray[np.uint32], barred: NDArray[np.uint8], freed: NDArray[np.uint8]) -> int:
    least = np.uint32(_TAKEN)
    for node in range(len(keys)):
        key = np.uint32(keys[node] + (barred[node] - freed[node]) * np.uint32(_ONE_CONFLICT))
        keys[node], least = key, min(least, key)
    return int(least)


@helper
def _gain(state: State, node: int) -> float:
    gain = float(state.node_weight[node])
    if len(state.edge_weight):
        for member in get_nodes(state.members):
            gain += state.edge_weight[node, member]
    return gain


@helper
def _penalise(penalty: NDArray[np.uint8], node: int) -> None:
    if penalty[node] == _MAX_PENALTY:
        for other in range(len(penalty)):
            penalty[other] -= penalty[other] > 0
    penalty[node] += 1
