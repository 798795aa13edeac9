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
    add_member,
    is_member,
    new_insertion_clique,
    remove_member,
)


@dataclass(frozen=True)
class AnnealingParams:
    """The tuned constants. A *cooling* is one run from hot to cold; a *sweep* tries every node."""

    min_density: float = 0.99
    """Above this density a node has few non-neighbours, so that a move is cheap."""
    max_portfolio_nodes: int = 5000
    """With more nodes it runs alone, because each tabu step would look at too many moves."""
    hottest: float = 0.2
    """The first temperature of a cooling, as a share of the members' mean weight."""
    coldest: float = 0.1
    """The temperature that a cooling falls towards, as the same share."""
    quench_rate: int = 10
    """In the last of this many parts of a cooling, the temperature goes on down to 0."""
    min_sweeps: int = 16
    """Coolings grow from this many sweeps, by half each time."""
    max_sweeps: int = 100
    """The sweeps of the longest cooling. Many short ones, combined, beat a few long ones."""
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
    copy_credit: int  # the work that may still be spent on copying incumbents
    kept_weight: float


class Memory(NamedTuple):
    kept: NodeSet  # a clique made of the best parts of all coolings
    region: NodeSet  # scratch
    draws: NDArray[np.float64]  # the logarithms of uniform random numbers
    cooling: Cooling
    random: Random


class SimulatedAnnealing(LocalSearch):
    def runs_alone(self) -> bool:
        """Return whether annealing suits the graph, and the graph is too large for tabu search."""
        return self.joins_portfolio() and self.context.graph.n_nodes > _PARAMS.max_portfolio_nodes

    def joins_portfolio(self) -> bool:
        """Return whether the graph is nearly complete, with no edge weights or `max_size`."""
        return self.context.is_node_packing and self.context.density > _PARAMS.min_density

    def start(self, seed: Seed) -> Search:
        """Return one thread's annealing search, which starts from the empty clique."""
        if self.runs_alone():
            [seed] = seed.spawn(1)  # the seed that it would get as the first search of a portfolio
        graph, non_neighbours = self.context.graph, self.context.layout.lists
        monitor, cooling = new_monitor(graph.n_nodes), new_record(Cooling)
        cooling.n_sweeps, cooling.next_node = _PARAMS.min_sweeps, graph.n_nodes
        cooling.copy_credit = _PARAMS.max_saved_copies * _PARAMS.copy_cost * graph.n_nodes
        draws = -np.random.default_rng(seed).exponential(size=graph.n_nodes + _PARAMS.n_offsets)
        kept, region = new_node_set(graph.n_nodes), new_node_set(graph.n_nodes)
        memory = Memory(kept, region, draws, cooling, new_random(seed))
        clique = new_insertion_clique(graph, non_neighbours, monitor.counters)
        return Search(monitor, partial(_run_slice, clique, memory, monitor), math.inf)


@kernel
def _run_slice(clique: InsertionClique, memory: Memory, monitor: Monitor) -> None:
    """Run annealing for one slice.

    Each step forces in the next node that the Metropolis rule accepts.
    """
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
                _record_if_affordable(clique, cooling, monitor)
            for other in get_list(clique.non_neighbours, node):
                if is_member(clique, other):
                    remove_member(clique, other)
            add_member(clique, node)
        credit = cooling.copy_credit + work_before - counters.work_left
        cooling.copy_credit = min(credit, max_credit)
    update_incumbent(monitor, get_nodes(clique.members), clique.total.weight)


@helper
def _record_if_affordable(clique: InsertionClique, cooling: Cooling, monitor: Monitor) -> None:
    """Make the current clique the incumbent if it is heavier, and the copying budget allows."""
    weight = clique.total.weight
    monitor.counters.slice_peak = max(monitor.counters.slice_peak, weight)
    if weight > monitor.counters.weight_to_beat and cooling.copy_credit > 0:
        update_incumbent(monitor, get_nodes(clique.members), weight)
        # The 1 offsets the credit that the work of copying itself earns.
        cooling.copy_credit -= (_PARAMS.copy_cost + 1) * count_nodes(clique.members)


@helper
def _keep_better_regions(clique: InsertionClique, memory: Memory) -> None:
    """Merge the current clique into `memory.kept`, taking the heavier side wherever they differ.

    The differences fall into regions that do not exclude each other's nodes, so each region is
    decided by itself.
    """
    members, kept, region = clique.members, memory.kept, memory.region
    clear_nodes(region)
    for seed in get_nodes(members):
        if has_node(kept, seed) or has_node(region, seed):
            continue
        first = index = count_nodes(region)
        insert_node(region, seed)
        gain = 0.0
        while index < count_nodes(region):
            node = region.nodes[index]
            gain += clique.node_weight[node] * (-1 if has_node(kept, node) else 1)
            for other in get_list(clique.non_neighbours, node):
                differs = has_node(kept, other) != has_node(members, other)
                if differs and not has_node(region, other):
                    insert_node(region, other)
            index += 1
        if gain >= 0:
            memory.cooling.kept_weight += gain
            for node in region.nodes[first:index]:
                if has_node(kept, node):
                    remove_node(kept, node)
                else:
                    insert_node(kept, node)


@helper
def _begin_sweep(clique: InsertionClique, memory: Memory) -> None:
    """Start a sweep over the nodes at the next temperature, or after the last a new cooling."""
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
