"""Simulated annealing for node weights on very dense graphs, and so for sparse independent sets.

Its one move forces a node in and that node's non-neighbours out. A rejected move costs a single
comparison, and no step looks at all the moves, so it also suits millions of nodes.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.kernels.jit import helper, kernel, new_record
from cliquekit.solvers.kernels.lists import Lists, list_of
from cliquekit.solvers.kernels.monitor import Monitor, Search, new_monitor, update_incumbent
from cliquekit.solvers.kernels.node_set import (
    NodeSet,
    contains,
    empty,
    insert,
    items,
    new_node_set,
    remove,
    size,
)
from cliquekit.solvers.kernels.randomness import Random, below, new_random
from cliquekit.solvers.local.neighbourhoods.forced_insertion import (
    InsertionClique,
    enter,
    is_member,
    leave,
    new_insertion_clique,
)

_HOTTEST, _COLDEST = 0.2, 0.1  # as shares of the members' mean weight
_MIN_SWEEPS, _MAX_SWEEPS = 16, 100  # many short coolings, combined, beat a few long ones
_N_DRAWS = 4096
# Recording an incumbent copies it, which may take a quarter of the time and no more.
_COPY_COST, _MAX_SAVED_COPIES = 4, 64


class Cooling:
    """The current cooling. The first ones are the shortest, for the sake of tight time limits."""

    n_sweeps: int
    sweep: int
    next_node: int
    first_draw: int
    temperature: float
    copy_credit: int
    kept_weight: float


class Memory(NamedTuple):
    kept: NodeSet  # a clique made of the best parts of all coolings
    region: NodeSet  # scratch
    draws: NDArray[np.float64]  # the logarithms of uniform random numbers
    cooling: Cooling
    random: Random


def start(graph: Graph, non_neighbours: Lists, seed: np.random.SeedSequence) -> Search:
    monitor, cooling = new_monitor(graph.n_nodes), new_record(Cooling)
    cooling.n_sweeps, cooling.next_node = _MIN_SWEEPS, graph.n_nodes
    cooling.copy_credit = _MAX_SAVED_COPIES * _COPY_COST * graph.n_nodes
    draws = -np.random.default_rng(seed).exponential(size=graph.n_nodes + _N_DRAWS)
    kept, region = new_node_set(graph.n_nodes), new_node_set(graph.n_nodes)
    memory = Memory(kept, region, draws, cooling, new_random(seed))
    clique = new_insertion_clique(graph, non_neighbours, monitor.counters)
    return Search(monitor, partial(_run, clique, memory, monitor), math.inf)


@kernel
def _run(clique: InsertionClique, memory: Memory, monitor: Monitor) -> None:
    cooling, counters, gain = memory.cooling, monitor.counters, clique.gain
    max_credit = _MAX_SAVED_COPIES * _COPY_COST * len(gain)
    while counters.work_left > 0 and counters.step < counters.step_limit:
        if cooling.next_node == len(gain):
            if cooling.sweep == cooling.n_sweeps:
                _keep_better_regions(clique, memory)
                update_incumbent(monitor, items(memory.kept), cooling.kept_weight)
            _begin_sweep(clique, memory)
        node, temperature, work_before = cooling.next_node, cooling.temperature, counters.work_left
        draws = memory.draws[cooling.first_draw :]
        while node < len(gain) and gain[np.uint64(node)] < temperature * draws[np.uint64(node)]:
            node += 1
        counters.work_left -= 10 + (node - cooling.next_node) // 2
        cooling.next_node = min(node + 1, len(gain))
        counters.step += 1
        if node < len(gain):
            if gain[node] < 0:
                _record(clique, cooling, monitor)
            for other in list_of(clique.non_neighbours, node):
                if is_member(clique, other):
                    leave(clique, other)
            enter(clique, node)
        cooling.copy_credit = min(
            cooling.copy_credit + work_before - counters.work_left, max_credit
        )
    update_incumbent(monitor, items(clique.members), clique.total.weight)


@helper
def _record(clique: InsertionClique, cooling: Cooling, monitor: Monitor) -> None:
    weight = clique.total.weight
    monitor.counters.slice_peak = max(monitor.counters.slice_peak, weight)
    if weight > monitor.counters.weight_to_beat and cooling.copy_credit > 0:
        update_incumbent(monitor, items(clique.members), weight)
        cooling.copy_credit -= (_COPY_COST + 1) * size(clique.members)  # copying earns 1 back


@helper
def _keep_better_regions(clique: InsertionClique, memory: Memory) -> None:
    """Where this cooling differs from the kept clique, the differences fall into regions that do
    not exclude each other's nodes. So each region can go its better way.
    """
    members, kept, region = clique.members, memory.kept, memory.region
    empty(region)
    for seed in items(members):
        if contains(kept, seed) or contains(region, seed):
            continue
        first = place = size(region)
        insert(region, seed)
        gain = 0.0
        while place < size(region):
            node = region.nodes[place]
            gain += clique.node_weight[node] * (-1 if contains(kept, node) else 1)
            for other in list_of(clique.non_neighbours, node):
                differs = contains(kept, other) != contains(members, other)
                if differs and not contains(region, other):
                    insert(region, other)
            place += 1
        if gain >= 0:
            memory.cooling.kept_weight += gain
            for node in region.nodes[first:place]:
                if contains(kept, node):
                    remove(kept, node)
                else:
                    insert(kept, node)


@helper
def _begin_sweep(clique: InsertionClique, memory: Memory) -> None:
    cooling = memory.cooling
    if cooling.sweep == cooling.n_sweeps:
        cooling.sweep = 0
        cooling.n_sweeps = min(3 * cooling.n_sweeps // 2, _MAX_SWEEPS)
    cooling.sweep += 1
    progress = cooling.sweep / cooling.n_sweeps
    share = _HOTTEST * (_COLDEST / _HOTTEST) ** progress * min(1.0, 10 * (1 - progress))
    cooling.temperature = share * clique.total.weight / max(1, size(clique.members))
    cooling.next_node, cooling.first_draw = 0, below(memory.random, _N_DRAWS)
