"""Multi-neighbourhood tabu search over adds, swaps and drops, after Wu, Hao and Glover.

No one setting suits all graphs, so each round draws its length, tenure and randomness by a style.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.kernels.jit import helper, kernel, new_record
from cliquekit.solvers.kernels.monitor import Monitor, Search, new_monitor, take_step_or_report
from cliquekit.solvers.kernels.node_set import NO_NODE, Integers, count_nodes
from cliquekit.solvers.kernels.randomness import Random, draw_below, new_random
from cliquekit.solvers.local.base import LocalSearch, Seed
from cliquekit.solvers.local.neighbourhoods import moves
from cliquekit.solvers.local.neighbourhoods.clique import (
    Clique,
    can_grow,
    drop_all,
    new_clique,
    partner_of,
)
from cliquekit.solvers.local.neighbourhoods.moves import History, Move
from cliquekit.solvers.params import SPARSE_DENSITY


class Style(NamedTuple):
    """The ranges from which each round draws its settings."""

    patience: tuple[int, int]
    tenure: tuple[int, int]
    random_move_odds: tuple[int, int]


@dataclass(frozen=True)
class TabuParams:
    styles: tuple[Style, ...] = (
        # Varied. Sparse graphs and planted cliques want many short rounds; random ones, long.
        Style(patience=(32, 8192), tenure=(5, 14), random_move_odds=(32, 1024)),
        # Diversifying, for many different weights, among which greedy moves get stuck.
        Style(patience=(65536, 262144), tenure=(4, 6), random_move_odds=(8, 14)),
        # Intensifying, for wide plateaus.
        Style(patience=(8192, 32768), tenure=(2, 4), random_move_odds=(100, 300)),
        # With a long tenure, for nodes that have many near twins.
        Style(patience=(2048, 32768), tenure=(20, 40), random_move_odds=(200, 1000)),
    )
    """The portfolio runs each of them. Alone, the search takes the first."""


_PARAMS = TabuParams()


class Round:
    """The search since the last restart."""

    is_building_start: bool
    patience: int  # steps without beating `peak_weight` before the round ends
    tenure: int  # steps for which a node that left stays out
    random_move_odds: int  # one step in this many is random
    peak_weight: float
    peak_step: int


class Memory(NamedTuple):
    style: Style
    history: History
    round: Round
    random: Random
    initial: Integers  # the first round starts with these nodes


class MultiNeighbourhoodTabuSearch(LocalSearch):
    def runs_alone(self) -> bool:
        return self.context.density < SPARSE_DENSITY

    def joins_portfolio(self) -> bool:
        return True

    def variants(self) -> list[Callable[[Seed], Search]]:
        return [partial(self.start, style=style) for style in _PARAMS.styles]

    def start(self, seed: Seed, style: Style = _PARAMS.styles[0]) -> Search:
        graph, monitor = self.context.graph, new_monitor(self.context.graph.n_nodes)
        history = moves.new_history(graph.n_nodes)
        memory = Memory(style, history, new_record(Round), new_random(seed), self.context.initial)
        clique = new_clique(graph, self.context.layout, monitor.counters)
        return Search(monitor, partial(_run, clique, memory, monitor), moves.patience_for(graph))


@kernel
def _run(clique: Clique, memory: Memory, monitor: Monitor) -> None:
    this_round, counters = memory.round, monitor.counters
    while take_step_or_report(counters):
        n_idle = counters.step - max(this_round.peak_step, len(memory.initial))
        if count_nodes(clique.members) == 0 or n_idle > this_round.patience:
            _restart(clique, memory)
        chosen = _choose(clique, memory)
        if chosen.leaving != NO_NODE:
            allowed_from = counters.step + _tenure(chosen, clique, memory)
            memory.history.allowed_from[chosen.leaving] = allowed_from
        moves.make(chosen, clique, memory.history, monitor)
        if clique.totals.weight > this_round.peak_weight:
            this_round.peak_weight, this_round.peak_step = clique.totals.weight, counters.step


@helper
def _choose(clique: Clique, memory: Memory) -> Move:
    this_round = memory.round
    if clique.counters.step <= len(memory.initial):
        node = memory.initial[clique.counters.step - 1]
        return Move(NO_NODE, node, clique.gain[node])
    this_round.is_building_start &= can_grow(clique)
    if this_round.is_building_start or count_nodes(clique.members) == 0:
        this_round.is_building_start = True
        return moves.random_add(clique, memory.random)
    if draw_below(memory.random, this_round.random_move_odds) == 0:
        return _random_move(clique, memory.random)
    add = moves.best_add(clique, memory.history)
    swap = moves.best_swap(clique, memory.history)
    n_spare = count_nodes(clique.members) - clique.counters.min_size  # size comes before weight
    best = add if add.gain >= swap.gain or (n_spare < 0 and add.entering != NO_NODE) else swap
    if best.gain > 0 or (n_spare <= 0 and best.entering != NO_NODE):
        return best
    drop = moves.best_drop(clique, memory.history)
    return drop if drop.gain > best.gain else best


@helper
def _random_move(clique: Clique, random: Random) -> Move:
    kind = draw_below(random, 3)
    if kind == 0 and can_grow(clique):
        return moves.random_add(clique, random)
    if kind < 2 and count_nodes(clique.swappable):
        node = moves.random_node(clique.swappable, random)
        partner = partner_of(clique, node)
        return Move(partner, node, clique.gain[node] - clique.gain[partner])
    node = moves.random_node(clique.members, random)
    return Move(node, NO_NODE, -clique.gain[node])


@helper
def _tenure(chosen: Move, clique: Clique, memory: Memory) -> int:
    if chosen.entering == NO_NODE:
        return memory.round.tenure
    # The wider a plateau of swaps, the longer it takes to leave.
    return memory.round.tenure + 1 + draw_below(memory.random, count_nodes(clique.swappable))


@helper
def _restart(clique: Clique, memory: Memory) -> None:
    drop_all(clique)
    this_round, random = memory.round, memory.random
    # Rounds twice as long come half as often, so every length gets an equal share of the time.
    style = memory.style
    this_round.patience = style.patience[0]
    while this_round.patience < style.patience[1] and draw_below(random, 2):
        this_round.patience *= 2
    this_round.tenure = style.tenure[0] + draw_below(random, style.tenure[1] - style.tenure[0] + 1)
    least, most = style.random_move_odds
    this_round.random_move_odds = int(least * (most / least) ** (draw_below(random, 65) / 64))
    this_round.peak_weight = -np.inf
