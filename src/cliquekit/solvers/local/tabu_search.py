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
    drop_all_members,
    get_swap_partner,
    new_clique,
)
from cliquekit.solvers.local.neighbourhoods.moves import History, Move
from cliquekit.solvers.params.running import SPARSE_DENSITY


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
    """The portfolio runs every style. When tabu search runs alone, it uses the first."""


_PARAMS = TabuParams()


class Round:
    """The search since the last restart."""

    is_building_start: bool  # it is still adding random nodes, up to a maximal clique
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
        """Return whether the graph is so sparse that one style of tabu search is enough."""
        return self.context.density < SPARSE_DENSITY

    def joins_portfolio(self) -> bool:
        """Return True, since tabu search suits every problem."""
        return True

    def list_variants(self) -> list[Callable[[Seed], Search]]:
        """Return a start function for each style of tabu search."""
        return [partial(self.start, style=style) for style in _PARAMS.styles]

    def start(self, seed: Seed, style: Style = _PARAMS.styles[0]) -> Search:
        """Return one thread's tabu search in this style, which starts from the initial clique."""
        graph, monitor = self.context.graph, new_monitor(self.context.graph.n_nodes)
        history = moves.new_history(graph.n_nodes)
        memory = Memory(style, history, new_record(Round), new_random(seed), self.context.initial)
        clique = new_clique(graph, self.context.layout, monitor.counters)
        return Search(
            monitor, partial(_run_slice, clique, memory, monitor), moves.estimate_patience(graph)
        )


@kernel
def _run_slice(clique: Clique, memory: Memory, monitor: Monitor) -> None:
    """Run tabu search for one slice. Each step makes one move, and a stalled round restarts."""
    this_round, counters = memory.round, monitor.counters
    while take_step_or_report(counters):
        n_idle = counters.step - max(this_round.peak_step, len(memory.initial))
        if count_nodes(clique.members) == 0 or n_idle > this_round.patience:
            _restart(clique, memory)
        next_move = _choose_move(clique, memory)
        if next_move.leaving != NO_NODE:
            allowed_from = counters.step + _draw_tenure(next_move, clique, memory)
            memory.history.allowed_from[next_move.leaving] = allowed_from
        moves.make_move(next_move, clique, memory.history, monitor)
        if clique.totals.weight > this_round.peak_weight:
            this_round.peak_weight, this_round.peak_step = clique.totals.weight, counters.step


@helper
def _choose_move(clique: Clique, memory: Memory) -> Move:
    """Return the next move: usually the best add, swap or drop that is not tabu.

    The first steps add the initial clique, a new round first adds random nodes, and now and then a
    move is random.
    """
    this_round = memory.round
    if clique.counters.step <= len(memory.initial):
        node = memory.initial[clique.counters.step - 1]
        return Move(NO_NODE, node, clique.gain[node])
    this_round.is_building_start &= can_grow(clique)
    if this_round.is_building_start or count_nodes(clique.members) == 0:
        this_round.is_building_start = True
        return moves.draw_random_add(clique, memory.random)
    if draw_below(memory.random, this_round.random_move_odds) == 0:
        return _draw_random_move(clique, memory.random)
    add = moves.find_best_add(clique, memory.history)
    swap = moves.find_best_swap(clique, memory.history)
    # Reaching `min_size` comes before weight.
    n_spare = count_nodes(clique.members) - clique.counters.min_size
    best = add if add.gain >= swap.gain or (n_spare < 0 and add.entering != NO_NODE) else swap
    if best.gain > 0 or (n_spare <= 0 and best.entering != NO_NODE):
        return best
    drop = moves.find_best_drop(clique, memory.history)
    return drop if drop.gain > best.gain else best


@helper
def _draw_random_move(clique: Clique, random: Random) -> Move:
    """Return a random add, swap or drop."""
    kind = draw_below(random, 3)
    if kind == 0 and can_grow(clique):
        return moves.draw_random_add(clique, random)
    if kind < 2 and count_nodes(clique.swappable):
        node = moves.draw_random_node(clique.swappable, random)
        partner = get_swap_partner(clique, node)
        return Move(partner, node, clique.gain[node] - clique.gain[partner])
    node = moves.draw_random_node(clique.members, random)
    return Move(node, NO_NODE, -clique.gain[node])


@helper
def _draw_tenure(next_move: Move, clique: Clique, memory: Memory) -> int:
    """Return for how many steps the node that this move removes must stay out."""
    if next_move.entering == NO_NODE:
        return memory.round.tenure
    # The wider a plateau of swaps, the longer it takes to leave.
    return memory.round.tenure + 1 + draw_below(memory.random, count_nodes(clique.swappable))


@helper
def _restart(clique: Clique, memory: Memory) -> None:
    """Empty the clique, and draw the next round's patience, tenure and odds of a random move."""
    drop_all_members(clique)
    this_round, random = memory.round, memory.random
    # Rounds twice as long come half as often, so every length gets an equal share of the time.
    style = memory.style
    this_round.patience = style.patience[0]
    while this_round.patience < style.patience[1] and draw_below(random, 2):
        this_round.patience *= 2
    this_round.tenure = style.tenure[0] + draw_below(random, style.tenure[1] - style.tenure[0] + 1)
    min_odds, max_odds = style.random_move_odds
    this_round.random_move_odds = int(
        min_odds * (max_odds / min_odds) ** (draw_below(random, 65) / 64)
    )
    this_round.peak_weight = -np.inf
