"""Iterated local search for node weights on very dense graphs, which are packing problems.

A *perturbation* forces a random node in. A descent makes the best insertions that this allows, and
then the whole chain is kept or undone by the Metropolis rule. So it crosses valleys in which dozens
of members must give way before any gain shows, as no search by single moves does.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.kernels.jit import helper, kernel, new_record, routine, to_constants
from cliquekit.solvers.kernels.lists import get_list, is_in_sorted
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step,
    update_incumbent,
)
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
    to_signed,
)
from cliquekit.solvers.kernels.randomness import Random, draw_below, draw_uniform, new_random
from cliquekit.solvers.local.base import LocalSearch, Seed
from cliquekit.solvers.local.neighbourhoods.forced_insertion import (
    InsertionClique,
    add_member,
    is_member,
    new_insertion_clique,
    remove_member,
)


@dataclass(frozen=True)
class IteratedSearchParams:
    """The tuned constants of iterated local search.

    The right temperature depends on how the weights differ, and that varies a hundredfold. So the
    search steers it by the share of perturbations that end in an accepted loss. The target for that
    share falls during each *cooling*, which is one run from an empty clique.
    """

    min_density: float = 0.9
    """Above this density, forcing a node in costs only a few members."""
    hot_share: float = 3e-3
    """The share of accepted losses at the start of a cooling."""
    cold_share: float = 1e-4
    """The share of accepted losses at the end of a cooling."""
    steering: float = 0.03
    """The share by which an accepted loss lowers the temperature."""
    first_temperature: float = 0.1
    """The temperature at the start of a cooling, as a share of the nodes' mean weight."""
    max_heating: int = 10
    """A sweep starts at no more than this many times the first temperature."""
    min_sweeps: int = 16
    """The sweeps of the shortest cooling. A sweep has as many perturbations as there are nodes."""
    max_sweeps: int = 512
    """The sweeps of the longest cooling."""
    doubling_odds: int = 3
    """A cooling's length is doubled with a chance of one in this many, again and again."""


_PARAMS = to_constants(IteratedSearchParams())


class Cooling:
    temperature: float
    first_temperature: float
    loss_share: float  # the target for the share of perturbations that end in an accepted loss
    n_sweeps: int
    sweep: int
    perturbations_left: int  # in this sweep


class Memory(NamedTuple):
    flipped: NodeList  # the nodes that entered or left since the perturbation, in order
    freed: NodeSet  # the nodes that would add weight, since a non-neighbour of theirs has left
    cooling: Cooling
    random: Random


class IteratedLocalSearch(LocalSearch):
    def joins_portfolio(self) -> bool:
        """Return whether the graph is very dense, with node weights alone and no `max_size`."""
        return self.context.is_node_packing and self.context.density > _PARAMS.min_density

    def start(self, seed: Seed) -> Search:
        """Return one thread's iterated local search, which starts from the empty clique."""
        graph, non_neighbours = self.context.graph, self.context.layout.lists
        monitor, cooling = new_monitor(graph.n_nodes), new_record(Cooling)
        clique = new_insertion_clique(graph, non_neighbours, monitor.counters)
        mean_weight = np.maximum(clique.node_weight, 0).mean()
        cooling.first_temperature = _PARAMS.first_temperature * mean_weight
        flipped, freed = new_node_list(2 * graph.n_nodes), new_node_set(graph.n_nodes)
        memory = Memory(flipped, freed, cooling, new_random(seed))
        return Search(monitor, partial(_run_slice, clique, memory, monitor), math.inf)


@kernel
def _run_slice(clique: InsertionClique, memory: Memory, monitor: Monitor) -> None:
    """Run iterated local search for one slice.

    Each step forces a random node in, descends, and keeps or undoes the result by the Metropolis
    rule.
    """
    cooling = memory.cooling
    while take_step(monitor.counters):
        if cooling.perturbations_left == 0:
            _begin_sweep(clique, memory)
        cooling.perturbations_left -= 1
        forced = draw_below(memory.random, len(clique.gain))
        if clique.gain[forced] == -np.inf:
            continue
        weight_before = clique.total.weight
        _perturb_and_descend(forced, clique, memory)
        update_incumbent(monitor, get_nodes(clique.members), clique.total.weight)
        cooling.temperature *= 1 + _PARAMS.steering * cooling.loss_share
        loss = weight_before - clique.total.weight
        if loss > 0 and loss < -cooling.temperature * math.log(draw_uniform(memory.random)):
            cooling.temperature *= 1 - _PARAMS.steering
        elif loss > 0:
            for node in get_nodes(memory.flipped)[::-1]:
                _flip_node(to_signed(node), clique)
            clique.total.weight = weight_before  # discards accumulated rounding errors


@helper
def _begin_sweep(clique: InsertionClique, memory: Memory) -> None:
    """Start a sweep of perturbations, with a lower target for accepted losses.

    After a cooling's last sweep, first empty the clique and draw the next cooling's length.
    """
    cooling = memory.cooling
    if cooling.sweep == cooling.n_sweeps:
        # The first sweeps decide the clique's rough shape, so most coolings are short, and each
        # starts from an empty clique.
        while count_nodes(clique.members):
            _flip_node(to_signed(clique.members.nodes[0]), clique)
        cooling.sweep, cooling.n_sweeps = 0, _PARAMS.min_sweeps
        odds = _PARAMS.doubling_odds
        while cooling.n_sweeps < _PARAMS.max_sweeps and draw_below(memory.random, odds) == 0:
            cooling.n_sweeps *= 2
        cooling.temperature = cooling.first_temperature
    cooling.sweep += 1
    cooling.perturbations_left = len(clique.gain)
    progress = cooling.sweep / cooling.n_sweeps
    cooling.loss_share = _PARAMS.hot_share * (_PARAMS.cold_share / _PARAMS.hot_share) ** progress
    cooling.temperature = min(cooling.temperature, _PARAMS.max_heating * cooling.first_temperature)


@helper
def _perturb_and_descend(forced: int, clique: InsertionClique, memory: Memory) -> None:
    """Force the node `forced` in, then keep making the best gaining insertion that this allows.

    Each node that enters or leaves is noted in `memory.flipped`, so that the chain can be undone.
    """
    flipped, freed = memory.flipped, memory.freed
    clear_nodes(flipped)
    clear_nodes(freed)
    node = forced
    while node != NO_NODE and count_nodes(flipped) < len(clique.gain):
        first = count_nodes(flipped)
        for other in get_list(clique.non_neighbours, node):
            if is_member(clique, other):
                append_node(flipped, other)
        append_node(flipped, node)
        for moving_node in get_nodes(flipped)[first:]:
            _flip_node(to_signed(moving_node), clique)
        for leaving_node in get_nodes(flipped)[first:-1]:
            for other in get_list(clique.non_neighbours, leaving_node):
                is_new = clique.gain[other] > 0 and not has_node(freed, other)
                if is_new and not is_in_sorted(get_list(clique.non_neighbours, forced), other):
                    insert_node(freed, other)
        node, best_gain = NO_NODE, 0.0
        for other in get_nodes(freed):
            if clique.gain[other] > best_gain:
                node, best_gain = to_signed(other), clique.gain[other]
        clique.counters.work_left -= 20 + count_nodes(freed)


@routine
def _flip_node(node: int, clique: InsertionClique) -> None:
    """Remove a node from the clique if it is a member, and otherwise add it."""
    if is_member(clique, node):
        remove_member(clique, node)
    else:
        add_member(clique, node)
