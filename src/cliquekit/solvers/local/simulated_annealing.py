"""Simulated annealing for node weights on very dense graphs, and so for sparse independent sets.

Its one move forces a node in and that node's non-neighbours out. A rejected move costs a single
comparison, and no step looks at all the moves, so it also suits millions of nodes.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.kernels.jit import helper, kernel, new_record, to_constants
from cliquekit.solvers.kernels.lists import get_list
from cliquekit.solvers.kernels.monitor import Monitor, Search, new_monitor, update_incumbent
from cliquekit.solvers.kernels.node_set import (
    NodeSet,
    clear_nodes,
    count_nodes,
    get_nodes,
    has_node,
    insert_node,
    new_node_set,
    remove_node,
)
from cliquekit.solvers.kernels.randomness import Random, draw_below, new_random
from cliquekit.solvers.local.base import LocalSearch, Seed
from cliquekit.solvers.local.neighbourhoods.forced_insertion import (
    InsertionClique,
    enter,
    is_member,
    leave,
    new_insertion_clique,
)


@dataclass(frozen=True)
class AnnealingParams:
    min_density: float = 0.99
    """Above it a node has few non-neighbours, so that a move is cheap."""
    max_portfolio_nodes: int = 5000
    """With more it runs alone: a tabu step looks at every possible move, and there are too many."""
    hottest: float = 0.2
    """The first temperature of a cooling, as a share of the members' mean weight."""
    coldest: float = 0.1
    """The temperature that it falls towards."""
    quench_rate: int = 10
    """In the last of this many parts of a cooling, the temperature goes on down to 0."""
    min_sweeps: int = 16
    """Coolings grow from this length, by half each time."""
    max_sweeps: int = 100
    """Many short coolings, combined, beat a few long ones."""
    n_offsets: int = 4096
    """All sweeps read the same random numbers, each from one of this many offsets."""
    copy_cost: int = 4
    """Recording an incumbent copies it, which may take one part in this many of the time."""
    max_saved_copies: int = 64
    """The copies for which time can be saved up."""


_PARAMS = to_constants(AnnealingParams())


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


class SimulatedAnnealing(LocalSearch):
    def runs_alone(self) -> bool:
        return self.joins_portfolio() and self.context.graph.n_nodes > _PARAMS.max_portfolio_nodes

    def joins_portfolio(self) -> bool:
        return self.context.is_node_packing and self.context.density > _PARAMS.min_density

    def start(self, seed: Seed) -> Search:
        if self.runs_alone():
            [seed] = seed.spawn(1)  # the one that it has as the first of a portfolio
        graph, non_neighbours = self.context.graph, self.context.layout.lists
        monitor, cooling = new_monitor(graph.n_nodes), new_record(Cooling)
        cooling.n_sweeps, cooling.next_node = _PARAMS.min_sweeps, graph.n_nodes
        cooling.copy_credit = _PARAMS.max_saved_copies * _PARAMS.copy_cost * graph.n_nodes
        draws = -np.random.default_rng(seed).exponential(size=graph.n_nodes + _PARAMS.n_offsets)
        kept, region = new_node_set(graph.n_nodes), new_node_set(graph.n_nodes)
        memory = Memory(kept, region, draws, cooling, new_random(seed))
        clique = new_insertion_clique(graph, non_neighbours, monitor.counters)
        return Search(monitor, partial(_run, clique, memory, monitor), math.inf)


@kernel
def _run(clique: InsertionClique, memory: Memory, monitor: Monitor) -> None:
    cooling, counters, gain = memory.cooling, monitor.counters, clique.gain
    max_credit = _PARAMS.max_saved_copies * _PARAMS.copy_cost * len(gain)
    while counters.work_left > 0 and counters.step < counters.step_limit:
        if cooling.next_node == len(gain):
            if cooling.sweep == cooling.n_sweeps:
                _keep_better_regions(clique, memory)
                update_incumbent(monitor, get_nodes(memory.kept), cooling.kept_weight)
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
            for other in get_list(clique.non_neighbours, node):
                if is_member(clique, other):
                    leave(clique, other)
            enter(clique, node)
        credit = cooling.copy_credit + work_before - counters.work_left
        cooling.copy_credit = min(credit, max_credit)
    update_incumbent(monitor, get_nodes(clique.members), clique.total.weight)


@helper
def _record(clique: InsertionClique, cooling: Cooling, monitor: Monitor) -> None:
    weight = clique.total.weight
    monitor.counters.slice_peak = max(monitor.counters.slice_peak, weight)
    if weight > monitor.counters.weight_to_beat and cooling.copy_credit > 0:
        update_incumbent(monitor, get_nodes(clique.members), weight)
        # The work of copying earns 1 back.
        cooling.copy_credit -= (_PARAMS.copy_cost + 1) * count_nodes(clique.members)


@helper
def _keep_better_regions(clique: InsertionClique, memory: Memory) -> None:
    """Where this cooling differs from the kept clique, the differences fall into regions that do
    not exclude each other's nodes. So each region can go its better way.
    """
    members, kept, region = clique.members, memory.kept, memory.region
    clear_nodes(region)
    for seed in get_nodes(members):
        if has_node(kept, seed) or has_node(region, seed):
            continue
        first = place = count_nodes(region)
        insert_node(region, seed)
        gain = 0.0
        while place < count_nodes(region):
            node = region.nodes[place]
            gain += clique.node_weight[node] * (-1 if has_node(kept, node) else 1)
            for other in get_list(clique.non_neighbours, node):
                differs = has_node(kept, other) != has_node(members, other)
                if differs and not has_node(region, other):
                    insert_node(region, other)
            place += 1
        if gain >= 0:
            memory.cooling.kept_weight += gain
            for node in region.nodes[first:place]:
                if has_node(kept, node):
                    remove_node(kept, node)
                else:
                    insert_node(kept, node)


@helper
def _begin_sweep(clique: InsertionClique, memory: Memory) -> None:
    cooling = memory.cooling
    if cooling.sweep == cooling.n_sweeps:
        cooling.sweep = 0
        cooling.n_sweeps = min(3 * cooling.n_sweeps // 2, _PARAMS.max_sweeps)
    cooling.sweep += 1
    progress = cooling.sweep / cooling.n_sweeps
    quench = min(1.0, _PARAMS.quench_rate * (1 - progress))
    share = _PARAMS.hottest * (_PARAMS.coldest / _PARAMS.hottest) ** progress * quench
    cooling.temperature = share * clique.total.weight / max(1, count_nodes(clique.members))
    cooling.next_node, cooling.first_draw = 0, draw_below(memory.random, _PARAMS.n_offsets)
