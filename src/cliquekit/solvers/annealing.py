"""Simulated annealing for node weights on very dense graphs, and so for sparse independent sets.

Its one move pushes a node in and that node's non-neighbours out. A rejected move costs a single
comparison, and no step looks at all the moves, so it also suits millions of nodes.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.jit import helper, kernel, new_record
from cliquekit.solvers.ledger import Ledger, Search, new_ledger, record_if_best
from cliquekit.solvers.links import Links, list_of
from cliquekit.solvers.node_set import (
    NodeSet,
    contains,
    empty,
    insert,
    items,
    new_node_set,
    remove,
    size,
)
from cliquekit.solvers.randomness import Random, below, new_random

_HOTTEST, _COLDEST = 0.2, 0.1  # as shares of the members' mean weight
_MIN_SWEEPS, _MAX_SWEEPS = 16, 100  # many short coolings, combined, beat a few long ones
_N_DRAWS = 4096
# Recording the best clique copies it, which may take a quarter of the time and no more.
_COPY_COST, _MAX_SAVED_COPIES = 4, 64


class Cooling:
    """The current cooling. The first ones are the shortest, for the sake of tight time limits."""

    n_sweeps: int
    sweep: int
    next_node: int
    first_draw: int
    temperature: float
    weight: float
    copy_credit: int
    kept_weight: float


class State(NamedTuple):
    links: Links
    node_weight: NDArray[np.float64]
    gain: NDArray[np.float64]  # of pushing a node in; -inf for members
    members: NodeSet
    kept: NodeSet  # a clique made of the best parts of all coolings
    region: NodeSet  # scratch
    draws: NDArray[np.float64]  # the logarithms of uniform random numbers
    cooling: Cooling
    random: Random


def start(graph: Graph, links: Links, seed: np.random.SeedSequence) -> Search:
    weight, cooling = graph.node_weight.astype(np.float64), new_record(Cooling)
    cooling.n_sweeps, cooling.next_node = _MIN_SWEEPS, graph.n_nodes
    cooling.copy_credit = _MAX_SAVED_COPIES * _COPY_COST * graph.n_nodes
    draws = -np.random.default_rng(seed).exponential(size=graph.n_nodes + _N_DRAWS)
    gain = np.where(weight > 0, weight, -np.inf)
    members, kept, region = (new_node_set(graph.n_nodes) for _ in range(3))
    state = State(links, weight, gain, members, kept, region, draws, cooling, new_random(seed))
    ledger = new_ledger(graph.n_nodes)
    return Search(ledger, partial(_run, state, ledger), math.inf)


@kernel
def _run(state: State, ledger: Ledger) -> None:
    cooling, tally, gain = state.cooling, ledger.tally, state.gain
    while tally.work_left > 0 and tally.step < tally.step_limit:
        if cooling.next_node == len(gain):
            if cooling.sweep == cooling.n_sweeps:
                _keep_better_regions(state)
                record_if_best(ledger, items(state.kept), cooling.kept_weight)
            _begin_sweep(state)
        node, draws, temperature = (
            cooling.next_node,
            state.draws[cooling.first_draw :],
            cooling.temperature,
        )
        while node < len(gain) and gain[np.uint64(node)] < temperature * draws[np.uint64(node)]:
            node += 1
        work = 10 + (node - cooling.next_node) // 2
        cooling.next_node = min(node + 1, len(gain))
        tally.step += 1
        if node < len(gain):
            if gain[node] < 0:
                _record(state, ledger)
            work += _push_in(node, state)
        tally.work_left -= work
        cooling.copy_credit = min(
            cooling.copy_credit + work, _MAX_SAVED_COPIES * _COPY_COST * len(gain)
        )
    record_if_best(ledger, items(state.members), cooling.weight)


@helper
def _record(state: State, ledger: Ledger) -> None:
    cooling = state.cooling
    ledger.tally.slice_peak = max(ledger.tally.slice_peak, cooling.weight)
    if cooling.weight > ledger.tally.weight_to_beat and cooling.copy_credit > 0:
        record_if_best(ledger, items(state.members), cooling.weight)
        cooling.copy_credit -= _COPY_COST * size(state.members)


@helper
def _keep_better_regions(state: State) -> None:
    """Where this cooling differs from the kept clique, the differences fall into regions that do
    not exclude each other's nodes. So each region can go its better way.
    """
    members, kept, region = state.members, state.kept, state.region
    empty(region)
    for seed in items(members):
        if contains(kept, seed) or contains(region, seed):
            continue
        first = place = size(region)
        insert(region, seed)
        gain = 0.0
        while place < size(region):
            node = region.nodes[place]
            gain += state.node_weight[node] * (-1 if contains(kept, node) else 1)
            for other in list_of(state.links, node):
                if contains(kept, other) != contains(members, other) and not contains(
                    region, other
                ):
                    insert(region, other)
            place += 1
        if gain >= 0:
            state.cooling.kept_weight += gain
            for node in region.nodes[first:place]:
                if contains(kept, node):
                    remove(kept, node)
                else:
                    insert(kept, node)


@helper
def _begin_sweep(state: State) -> None:
    cooling = state.cooling
    if cooling.sweep == cooling.n_sweeps:
        cooling.sweep = 0
        cooling.n_sweeps = min(3 * cooling.n_sweeps // 2, _MAX_SWEEPS)
    cooling.sweep += 1
    progress = cooling.sweep / cooling.n_sweeps
    share = _HOTTEST * (_COLDEST / _HOTTEST) ** progress * min(1.0, 10 * (1 - progress))
    cooling.temperature = share * cooling.weight / max(1, size(state.members))
    cooling.next_node, cooling.first_draw = 0, below(state.random, _N_DRAWS)


@helper
def _push_in(node: int, state: State) -> int:
    """Return the work done."""
    gain, weight = state.gain, state.node_weight[node]
    work = len(list_of(state.links, node))
    for other in list_of(state.links, node):
        if gain[other] == -np.inf and state.node_weight[other] > 0:
            work += _push_out(other, state)
        gain[other] -= weight
    gain[node] = -np.inf
    insert(state.members, node)
    state.cooling.weight += weight
    return work


@helper
def _push_out(node: int, state: State) -> int:
    gain, weight = state.gain, state.node_weight[node]
    for other in list_of(state.links, node):
        gain[other] += weight
    gain[node] = weight
    remove(state.members, node)
    state.cooling.weight -= weight
    return len(list_of(state.links, node))
