"""Choosing the best add, swap or drop. Ties go to the node that has been still for longest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers.kernels.jit import helper
from cliquekit.solvers.kernels.monitor import Monitor, update_incumbent
from cliquekit.solvers.kernels.node_set import (
    NO_NODE,
    NodeList,
    NodeSet,
    count_nodes,
    get_nodes,
    to_signed,
)
from cliquekit.solvers.kernels.randomness import Random, draw_below
from cliquekit.solvers.local.neighbourhoods.clique import Clique, can_grow, move, partner_of
from cliquekit.solvers.params import StallParams

_STALL = StallParams()


class Move(NamedTuple):
    leaving: int
    entering: int
    gain: float  # -inf if there is no such move


class History(NamedTuple):
    allowed_from: NDArray[np.int64]  # the step from which a node may enter again
    moved_at: NDArray[np.int64]


def new_history(n_nodes: int) -> History:
    return History(np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64))


def patience_for(graph: Graph) -> int:
    """How many steps without a new incumbent show that a local search has seen enough."""
    for_edges = int(_STALL.edge_factor * graph.n_edges**_STALL.edge_exponent)
    return _STALL.base_steps + _STALL.steps_per_node * graph.n_nodes + for_edges


@helper
def no_move() -> Move:
    return Move(NO_NODE, NO_NODE, -np.inf)


@helper
def best_add(clique: Clique, history: History) -> Move:
    best = no_move()
    if not can_grow(clique):
        return best
    for node in get_nodes(clique.addable):
        gain = clique.gain[node]
        if gain >= best.gain and _may_replace(clique, history, best, node, gain):
            best = Move(NO_NODE, to_signed(node), gain)
    return best


@helper
def best_swap(clique: Clique, history: History) -> Move:
    best = no_move()
    for node in get_nodes(clique.swappable):
        partner = partner_of(clique, node)
        gain = clique.gain[node] - clique.gain[partner]
        if gain >= best.gain and _may_replace(clique, history, best, node, gain):
            best = Move(partner, to_signed(node), gain)
    return best


@helper
def _may_replace(clique: Clique, history: History, best: Move, node: int, gain: float) -> bool:
    if history.allowed_from[node] > clique.counters.step:
        return False
    return bool(gain > best.gain or history.moved_at[node] < history.moved_at[best.entering])


@helper
def best_drop(clique: Clique, history: History) -> Move:
    best = no_move()
    for node in get_nodes(clique.members):
        gain = -clique.gain[node]
        if gain > best.gain or (
            gain == best.gain and history.moved_at[node] < history.moved_at[best.leaving]
        ):
            best = Move(to_signed(node), NO_NODE, gain)
    return best


@helper
def random_add(clique: Clique, random: Random) -> Move:
    """Pick any node that can be added; for an empty clique, that is any node at all."""
    if count_nodes(clique.members) == 0:
        node = draw_below(random, len(clique.gain))
    else:
        node = random_node(clique.addable, random)
    return Move(NO_NODE, node, clique.gain[node])


@helper
def random_node(group: NodeList | NodeSet, random: Random) -> int:
    return to_signed(group.nodes[draw_below(random, count_nodes(group))])


@helper
def make(chosen: Move, clique: Clique, history: History, monitor: Monitor) -> None:
    """Carry out a move. Every clique is a candidate, since a heavy one need not be maximal."""
    counters = clique.counters
    counters.work_left -= count_nodes(clique.members)
    move(clique, chosen.leaving, chosen.entering)
    if chosen.leaving != NO_NODE:
        history.moved_at[chosen.leaving] = counters.step
    if chosen.entering != NO_NODE:
        history.moved_at[chosen.entering] = counters.step
    update_incumbent(monitor, get_nodes(clique.members), clique.totals.weight)
