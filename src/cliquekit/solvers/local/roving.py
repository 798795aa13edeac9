"""Short walks that ignore the weights, and always take the node that has ended the fewest walks.

A planted clique can hide among nodes of low degree or weight, which greedy moves neglect. Evening
out the visits finds it, as in Pullan and Hoos's dynamic local search.

Each node has a 32-bit key: from the top, its rivals in the clique, its uses, and its number. One
SIMD pass updates the keys and finds the least, which is the next move.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.jit import helper, kernel, new_record
from cliquekit.solvers.ledger import Ledger, Search, new_ledger, record_if_best, take_step
from cliquekit.solvers.lists import Lists, list_of
from cliquekit.solvers.local.links import Links
from cliquekit.solvers.node_set import NodeSet, empty, insert, items, new_node_set, remove, size
from cliquekit.solvers.randomness import Random, below, new_random

MAX_NODES = 4094  # so that a count of rivals, plus the mark of a taken node, fits into 12 bits
_ONE_USE, _ONE_RIVAL = 2**12, 2**20
_MAX_USES = 255
_TAKEN = 2 * _ONE_RIVAL  # keeps a node from entering twice in one walk
_MAX_SWAPS = 8


class Walk:
    least_key: int
    salt: int  # is XORed into the numbers, to break ties afresh in each walk
    n_swaps: int
    weight: float


class State(NamedTuple):
    is_rival: NDArray[np.uint8]  # (nodes + 1, nodes); the last row is for "nobody"
    node_weight: NDArray[np.float64]
    edge_weight: NDArray[np.float64]  # (nodes, nodes), or empty
    members: NodeSet
    key: NDArray[np.uint32]
    n_uses: NDArray[np.uint8]
    walk: Walk
    random: Random


def start(graph: Graph, links: Links, seed: np.random.SeedSequence) -> Search:
    n_nodes, walk = graph.n_nodes, new_record(Walk)
    walk.least_key = _TAKEN
    state = State(
        is_rival=np.zeros((n_nodes + 1, n_nodes), np.uint8),
        node_weight=graph.node_weight.astype(np.float64),
        edge_weight=links.weight_matrix,
        members=new_node_set(n_nodes),
        key=np.empty(n_nodes, np.uint32),
        n_uses=np.zeros(n_nodes, np.uint8),
        walk=walk,
        random=new_random(seed),
    )
    _tabulate(links.lists, state.is_rival)
    ledger = new_ledger(n_nodes)
    return Search(ledger, partial(_run, state, ledger), math.inf)


@kernel
def _tabulate(rivals: Lists, is_rival: NDArray[np.uint8]) -> None:
    for node in range(len(rivals.start)):
        for rival in list_of(rivals, node):
            is_rival[node, rival] = 1


@kernel
def _run(state: State, ledger: Ledger) -> None:
    walk, members, tally, nobody = state.walk, state.members, ledger.tally, len(state.key)
    while take_step(tally):
        if walk.least_key >= _TAKEN or walk.n_swaps == _MAX_SWAPS:
            _restart(state)
        entering, leaving = walk.least_key % _ONE_USE ^ walk.salt, nobody
        if walk.least_key >= _ONE_RIVAL:
            for member in items(members):
                leaving = member if state.is_rival[entering, member] else leaving
            remove(members, leaving)
            walk.weight -= _gain(state, leaving)
            walk.n_swaps += 1
        walk.weight += _gain(state, entering)
        insert(members, entering)
        state.key[entering] += _TAKEN
        walk.least_key = _update(state.key, state.is_rival[entering], state.is_rival[leaving])
        record_if_best(ledger, items(members), walk.weight)
        tally.work_left -= len(state.key) // 16 + size(members)


@helper
def _restart(state: State) -> None:
    walk, least = state.walk, np.uint32(_TAKEN)
    for member in items(state.members):
        _count_use(state.n_uses, member)
    empty(state.members)
    walk.salt, walk.n_swaps, walk.weight = below(state.random, _ONE_USE), 0, 0.0
    salt = walk.salt
    for node in range(len(state.key)):
        key = np.uint32(state.n_uses[node] * _ONE_USE + (node ^ salt))
        state.key[node], least = key, min(least, key)
    walk.least_key = int(least)


@helper
def _update(keys: NDArray[np.uint32], barred: NDArray[np.uint8], freed: NDArray[np.uint8]) -> int:
    least = np.uint32(_TAKEN)
    for node in range(len(keys)):
        key = np.uint32(keys[node] + (barred[node] - freed[node]) * np.uint32(_ONE_RIVAL))
        keys[node], least = key, min(least, key)
    return int(least)


@helper
def _gain(state: State, node: int) -> float:
    gain = float(state.node_weight[node])
    if len(state.edge_weight):
        for member in items(state.members):
            gain += state.edge_weight[node, member]
    return gain


@helper
def _count_use(n_uses: NDArray[np.uint8], node: int) -> None:
    if n_uses[node] == _MAX_USES:
        for other in range(len(n_uses)):
            n_uses[other] -= n_uses[other] > 0
    n_uses[node] += 1
