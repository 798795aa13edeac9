"""Choosing and making adds, swaps and drops. Ties go to the node that moved longest ago."""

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
from cliquekit.solvers.local.neighbourhoods.clique import (
    Clique,
    can_grow,
    get_swap_partner,
    update_clique,
)
from cliquekit.solvers.params.running import StallParams

_STALL = StallParams()


class Move(NamedTuple):
    """An add, a swap or a drop. The node that an add or a drop lacks is NO_NODE."""

    leaving: int
    entering: int
    gain: float  # -inf if there is no such move


class History(NamedTuple):
    allowed_from: NDArray[np.int64]  # the step from which a node may enter again
    moved_at: NDArray[np.int64]  # the step at which a node last entered or left


def new_history(n_nodes: int) -> History:
    """Return a history in which no node has moved, and none is tabu."""
    return History(np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64))


def estimate_patience(graph: Graph) -> int:
    """Return the steps without a new incumbent after which a local search has stalled."""
    for_edges = int(_STALL.edge_factor * graph.n_edges**_STALL.edge_exponent)
    return _STALL.base_steps + _STALL.steps_per_node * graph.n_nodes + for_edges


@helper
def new_empty_move() -> Move:
    """Return the move that stands for "none": it has no nodes, and a gain of -inf."""
    return Move(NO_NODE, NO_NODE, -np.inf)


@helper
def find_best_add(clique: Clique, history: History) -> Move:
    """Return the add that gains most and is not tabu, or the empty move if there is none."""
    best = new_empty_move()
    if not can_grow(clique):
        return best
    for node in get_nodes(clique.addable):
        gain = clique.gain[node]
        if gain >= best.gain and _is_better_move(clique, history, best, node, gain):
            best = Move(NO_NODE, to_signed(node), gain)
    return best


@helper
def find_best_swap(clique: Clique, history: History) -> Move:
    """Return the swap that gains most and is not tabu, or the empty move if there is none."""
    best = new_empty_move()
    for node in get_nodes(clique.swappable):
        partner = get_swap_partner(clique, node)
        gain = clique.gain[node] - clique.gain[partner]
        if gain >= best.gain and _is_better_move(clique, history, best, node, gain):
            best = Move(partner, to_signed(node), gain)
    return best


@helper
def _is_better_move(clique: Clique, history: History, best: Move, node: int, gain: float) -> bool:
    """Return whether `node` is not tabu, and its move beats `best`, which gains no more than it.

    In a tie, the node that moved longer ago wins.
    """
    if history.allowed_from[node] > clique.counters.step:
        return False
    return bool(gain > best.gain or history.moved_at[node] < history.moved_at[best.entering])


@helper
def find_best_drop(clique: Clique, history: History) -> Move:
    """Return the drop that gains most, or loses least."""
    best = new_empty_move()
    for node in get_nodes(clique.members):
        gain = -clique.gain[node]
        if gain > best.gain or (
            gain == best.gain and history.moved_at[node] < history.moved_at[best.leaving]
        ):
            best = Move(to_signed(node), NO_NODE, gain)
    return best


@helper
def draw_random_add(clique: Clique, random: Random) -> Move:
    """Return an add of a random addable node. For an empty clique, that is any node at all."""
    if count_nodes(clique.members) == 0:
        node = draw_below(random, len(clique.gain))
    else:
        node = draw_random_node(clique.addable, random)
    return Move(NO_NODE, node, clique.gain[node])


@helper
def draw_random_node(collection: NodeList | NodeSet, random: Random) -> int:
    """Return a random node of a list or set that is not empty."""
    return to_signed(collection.nodes[draw_below(random, count_nodes(collection))])


@helper
def make_move(next_move: Move, clique: Clique, history: History, monitor: Monitor) -> None:
    """Carry out a move, note it in the history, and make the clique the incumbent if it is heavier.

    That is tested after every move, since a heaviest clique need not be maximal.
    """
    counters = clique.counters
    counters.work_left -= count_nodes(clique.members)
    update_clique(clique, next_move.leaving, next_move.entering)
    if next_move.leaving != NO_NODE:
        history.moved_at[next_move.leaving] = counters.step
    if next_move.entering != NO_NODE:
        history.moved_at[next_move.entering] = counters.step
    update_incumbent(monitor, get_nodes(clique.members), clique.totals.weight)
