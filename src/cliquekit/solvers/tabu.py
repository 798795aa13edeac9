"""Tabu search over adds, swaps and drops, after Wu, Hao and Glover's multi-neighbourhood search.

No one setting suits all graphs, so each round draws its own length, tenure and randomness.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from cliquekit.graph import Graph
from cliquekit.solvers import moves
from cliquekit.solvers.clique import NO_NODE, Clique, drop_all, new_clique, partner_of
from cliquekit.solvers.jit import helper, kernel, new_record
from cliquekit.solvers.ledger import Ledger, Search, begin_step, new_ledger
from cliquekit.solvers.moves import History, Move
from cliquekit.solvers.node_set import size
from cliquekit.solvers.randomness import Random, below, new_random

# Sparse graphs and planted cliques want many short rounds; random graphs want long ones.
_MIN_PATIENCE, _MAX_PATIENCE = 32, 8192
_MIN_TENURE, _MAX_TENURE = 5, 14


class Round:
    """The search since the last restart."""

    is_building_start: bool
    patience: int  # steps without beating `peak_weight` before the round ends
    tenure: int  # steps for which a node that left stays out
    random_move_odds: int  # one step in this many is random
    peak_weight: float
    peak_step: int


class Memory(NamedTuple):
    history: History
    round: Round
    random: Random


def start(graph: Graph, seed: np.random.SeedSequence) -> Search:
    ledger = new_ledger(graph.n_nodes)
    memory = Memory(moves.new_history(graph.n_nodes), new_record(Round), new_random(seed))
    run_slice = partial(_run, new_clique(graph, ledger.tally), memory, ledger)
    return Search(ledger, run_slice, moves.patience_for(graph))


@kernel
def _run(clique: Clique, memory: Memory, ledger: Ledger) -> None:
    this_round, tally = memory.round, ledger.tally
    while begin_step(tally):
        if size(clique.members) == 0 or tally.step - this_round.peak_step > this_round.patience:
            _restart(clique, memory)
        chosen = _choose(clique, memory)
        if chosen.leaving != NO_NODE:
            memory.history.allowed_from[chosen.leaving] = tally.step + _tenure(
                chosen, clique, memory
            )
        moves.make(chosen, clique, memory.history, ledger)
        if clique.totals.weight > this_round.peak_weight:
            this_round.peak_weight, this_round.peak_step = clique.totals.weight, tally.step


@helper
def _choose(clique: Clique, memory: Memory) -> Move:
    this_round = memory.round
    this_round.is_building_start &= size(clique.addable) > 0
    if this_round.is_building_start or size(clique.members) == 0:
        this_round.is_building_start = True
        return moves.random_add(clique, memory.random)
    if below(memory.random, this_round.random_move_odds) == 0:
        return _random_swap_or_drop(clique, memory.random)
    add = moves.best_add(clique, memory.history)
    swap = moves.best_swap(clique, memory.history)
    best = add if add.gain >= swap.gain else swap
    if best.gain > 0:
        return best
    drop = moves.best_drop(clique, memory.history)
    return drop if drop.gain > best.gain else best


@helper
def _random_swap_or_drop(clique: Clique, random: Random) -> Move:
    if size(clique.swappable) and below(random, 2):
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
    return memory.round.tenure + 1 + below(memory.random, size(clique.swappable))


@helper
def _restart(clique: Clique, memory: Memory) -> None:
    drop_all(clique)
    this_round, random = memory.round, memory.random
    # Rounds twice as long come half as often, so every length gets an equal share of the time.
    this_round.patience = _MIN_PATIENCE
    while this_round.patience < _MAX_PATIENCE and below(random, 2):
        this_round.patience *= 2
    this_round.tenure = _MIN_TENURE + below(random, _MAX_TENURE - _MIN_TENURE + 1)
    this_round.random_move_odds = 32 << below(random, 6)
    this_round.peak_weight = -np.inf
