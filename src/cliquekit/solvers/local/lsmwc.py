"""LSMWC: local search with configuration checking, and a restart when a local optimum repeats.

This is Algorithm 1 of Rao, Fan, Su and Latecki, "Common Object Discovery as Local Search for
Maximum Weight Cliques in a Global Object Similarity Graph". Line numbers refer to it.
docs/clique-methods.md lists the corrections and their reasons.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.kernels.jit import helper, kernel, new_record, to_constants
from cliquekit.solvers.kernels.monitor import Monitor, Search, new_monitor, take_step_or_report
from cliquekit.solvers.kernels.node_set import (
    NO_NODE,
    NodeSet,
    count_nodes,
    get_nodes,
    insert_node,
    new_node_set,
    remove_node,
)
from cliquekit.solvers.kernels.randomness import Random, draw_below, new_random, scramble_bits
from cliquekit.solvers.local.base import LocalSearch, Seed
from cliquekit.solvers.local.neighbourhoods import moves
from cliquekit.solvers.local.neighbourhoods.clique import (
    Clique,
    can_grow,
    drop_all_members,
    new_clique,
)
from cliquekit.solvers.local.neighbourhoods.layout import are_adjacent
from cliquekit.solvers.local.neighbourhoods.moves import History, Move


@dataclass(frozen=True)
class LSMWCParams:
    table_slots: int = 2**16
    """The room for hashes of local optima.

    A newer one overwrites an older, so it never fills up.
    """
    mark_lifetime: int = 2**20
    """The steps after which the mark of an optimum expires."""
    stagnant_climbs: int = 16
    """Single-node starts count as used up after this many climbs in a row that met nothing new."""
    single_node_odds: int = 8
    """After that, one start in this many is still a single node."""
    patience: int = 4000
    """A climb that neither improves nor repeats itself for this many steps is given up."""


_PARAMS = to_constants(LSMWCParams())

_NEVER = 2**62


class Climb:
    """The search since the last restart."""

    last_step_improved: bool
    is_building_start: bool  # it is still adding random nodes, up to a maximal clique
    found_new_optimum: bool
    peak_weight: float
    peak_step: int
    n_stagnant_before: int  # the climbs in a row that have met no new local optimum


class Memory(NamedTuple):
    history: History
    unchanged: NodeSet  # the nodes that may not enter: those with confChange = 0 in the paper
    marked_hash: NDArray[np.uint64]
    marked_until: NDArray[np.int64]
    climb: Climb
    random: Random


class LSMWC(LocalSearch):
    def start(self, seed: Seed) -> Search:
        """Return one thread's LSMWC search, which starts from the empty clique."""
        graph, layout = self.context.graph, self.context.layout
        monitor = new_monitor(graph.n_nodes)
        memory = Memory(
            history=moves.new_history(graph.n_nodes),
            unchanged=new_node_set(graph.n_nodes),
            marked_hash=np.zeros(_PARAMS.table_slots, np.uint64),
            marked_until=np.zeros(_PARAMS.table_slots, np.int64),
            climb=new_record(Climb),
            random=new_random(seed),
        )
        run_slice = partial(
            _run_slice, new_clique(graph, layout, monitor.counters), memory, monitor
        )
        return Search(monitor, run_slice, moves.estimate_patience(graph))


@kernel
def _run_slice(clique: Clique, memory: Memory, monitor: Monitor) -> None:
    """Run LSMWC for one slice. Each step makes one add, swap or drop, or restarts."""
    climb = memory.climb
    while take_step_or_report(monitor.counters):
        climb.is_building_start &= can_grow(clique)
        next_move = moves.new_empty_move()
        if count_nodes(clique.members) and not climb.is_building_start:
            next_move = _choose_move(clique, memory)
        if next_move.gain == -np.inf:
            if not climb.is_building_start:
                _restart(clique, memory)
            next_move = moves.draw_random_add(clique, memory.random)  # line 4
        moves.make_move(next_move, clique, memory.history, monitor)
        _update_configuration(next_move, clique, memory)  # line 29
        if clique.totals.weight > climb.peak_weight:
            climb.peak_weight, climb.peak_step = clique.totals.weight, monitor.counters.step


@helper
def _choose_move(clique: Clique, memory: Memory) -> Move:
    """Return the best allowed add, swap or drop, as in the paper's lines 5 to 28.

    An empty move means that the search must restart, because it has stalled or met a local optimum
    again.
    """
    climb = memory.climb
    if clique.counters.step - climb.peak_step > _PARAMS.patience:
        return moves.new_empty_move()
    add = moves.find_best_add(clique, memory.history)
    swap = (
        moves.find_best_swap(clique, memory.history)
        if count_nodes(clique.members) > 1
        else moves.new_empty_move()
    )
    if add.entering != NO_NODE:
        climb.last_step_improved = True
        return add if add.gain > swap.gain else swap
    is_local_optimum = swap.gain < 0 and climb.last_step_improved
    if is_local_optimum and not _mark_if_new(clique, memory):
        return moves.new_empty_move()
    climb.last_step_improved = swap.gain >= 0
    drop = moves.find_best_drop(clique, memory.history)
    return drop if drop.gain > swap.gain else swap


@helper
def _mark_if_new(clique: Clique, memory: Memory) -> bool:
    """Mark the clique as visited, and return False if it already was (lines 17 and 20).

    Its hash sums a scrambled word for each member, where the paper's Eq. 9 sums 2^i.
    """
    clique_hash = np.uint64(0)
    for member in get_nodes(clique.members):
        clique_hash += scramble_bits(np.uint64(member + 1))
    slot = clique_hash % np.uint64(_PARAMS.table_slots)
    if memory.marked_hash[slot] == clique_hash and memory.marked_until[slot] > clique.counters.step:
        return False
    memory.marked_hash[slot] = clique_hash
    memory.marked_until[slot] = clique.counters.step + _PARAMS.mark_lifetime
    memory.climb.found_new_optimum = True
    return True


@helper
def _restart(clique: Clique, memory: Memory) -> None:
    """Empty the clique, let every node enter again, and decide how the next climb starts."""
    drop_all_members(clique)
    while count_nodes(memory.unchanged):
        _allow_node(int(memory.unchanged.nodes[0]), memory)
    climb = memory.climb
    if climb.n_stagnant_before < _PARAMS.stagnant_climbs:
        climb.n_stagnant_before = 0 if climb.found_new_optimum else climb.n_stagnant_before + 1
    else:
        # Start from a random maximal clique. Now and then still start from one node, as a best
        # clique may be small.
        climb.is_building_start = draw_below(memory.random, _PARAMS.single_node_odds) > 0
    climb.found_new_optimum = False
    climb.last_step_improved = True
    climb.peak_weight = -np.inf


@helper
def _update_configuration(last_move: Move, clique: Clique, memory: Memory) -> None:
    """Update which nodes may enter after a move, by the paper's configuration checking.

    A node that left stays out until one of its neighbours is added (Section 5.3).
    """
    if last_move.leaving != NO_NODE:
        insert_node(memory.unchanged, last_move.leaving)
        memory.history.allowed_from[last_move.leaving] = _NEVER
        return
    # Backwards, because a removal moves the last node into the gap.
    for index in range(count_nodes(memory.unchanged) - 1, -1, -1):
        node = int(memory.unchanged.nodes[index])
        if are_adjacent(clique.layout, last_move.entering, node):
            _allow_node(node, memory)


@helper
def _allow_node(node: int, memory: Memory) -> None:
    """Let a node that configuration checking kept out enter the clique again."""
    remove_node(memory.unchanged, node)
    memory.history.allowed_from[node] = 0
