"""Tabu search over adds, swaps and drops, after Wu, Hao and Glover's multi-neighbourhood search.

No one setting suits all graphs, so each round draws its own length and rate of random moves.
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

_TENURE = 7


class Round:
    """The search since the last restart."""

    is_building_start: bool
    patience: int  # steps without beating `peak_weight` before the round ends
    random_move_odds: int  # one step in this many is random
    peak_weight: float
    peak_step: int
    p0: int
    p1: int
    p2: int
    p3: int
    p4: int


class Memory(NamedTuple):
    history: History
    round: Round
    random: Random

P = [4000, 1000, 7, 0, 0]

def start(graph: Graph, seed: np.random.SeedSequence) -> Search:
    ledger = new_ledger(graph.n_nodes)
    memory = Memory(moves.new_history(graph.n_nodes), new_record(Round), new_random(seed))
    memory.round.p0, memory.round.p1, memory.round.p2, memory.round.p3, memory.round.p4 = P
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
            tenure = this_round.p2
            if chosen.entering != NO_NODE:
                tenure += 1 + below(memory.random, size(clique.swappable))
            memory.history.allowed_from[chosen.leaving] = tally.step + tenure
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
        return _random_move(clique, memory.random)
    add = moves.best_add(clique, memory.history)
    swap = moves.best_swap(clique, memory.history)
    best = add if add.gain >= swap.gain else swap
    if best.gain > 0 and this_round.p3 == 0:
        return best
    drop = moves.best_drop(clique, memory.history)
    return drop if drop.gain > best.gain else best


@helper
def _random_move(clique: Clique, random: Random) -> Move:
    if size(clique.swappable) and below(random, 2):
        node = moves.random_node(clique.swappable, random)
        return Move(partner_of(clique, node), node, 0.0)
    return Move(moves.random_node(clique.members, random), NO_NODE, 0.0)


@helper
def _restart(clique: Clique, memory: Memory) -> None:
    drop_all(clique)
    this_round = memory.round
    this_round.patience = this_round.p0
    this_round.random_move_odds = this_round.p1
    if this_round.p4 == 1:
        this_round.patience = this_round.p0 >> below(memory.random, 8)
        this_round.random_move_odds = this_round.p1 >> below(memory.random, 8)
    this_round.peak_weight = -np.inf
