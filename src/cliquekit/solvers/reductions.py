"""Deciding nodes of an independent set problem without search. Its neighbours are *rivals* here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Complement, Graph
from cliquekit.graph.weights import add_up
from cliquekit.solvers.jit import helper, kernel
from cliquekit.solvers.lists import Lists, holds, list_of, lists_of
from cliquekit.solvers.node_set import (
    Integers,
    Nodes,
    NodeSet,
    contains,
    insert,
    items,
    new_node_set,
    remove,
    size,
)
from cliquekit.solvers.task import Task

# Comparing rivals takes the square of their number, and rarely succeeds with many.
_MAX_COMPARED = 16
# A hub is looked at whenever one of its rivals changes, so it gets a fixed number of looks.
_MAX_HUB_LOOKS = 8
_SLICE_NODES = 50_000


class Shrinking(NamedTuple):
    lists: Lists
    weight: NDArray[np.float64]
    is_gone: NDArray[np.bool_]
    n_looks: NDArray[np.int64]
    pending: NodeSet
    deferred: NodeSet  # each joins the set unless one of its rivals does; the last decides first
    rivals: Nodes  # scratch


def reduced(task: Task) -> Task:
    """Shrink a task on a `Complement`, with no limit on size, and keep one of its optima."""
    graph = task.graph
    assert isinstance(graph.edges, Complement)
    lists, n_nodes = lists_of(graph.edges.missing), graph.n_nodes
    state = Shrinking(
        lists=lists,
        weight=graph.node_weight.astype(np.float64),
        is_gone=np.zeros(n_nodes, bool),
        n_looks=np.zeros(n_nodes, np.int64),
        pending=new_node_set(n_nodes, full=True),
        deferred=new_node_set(n_nodes),
        rivals=np.empty(_MAX_COMPARED, np.uint32),
    )
    while state.pending.length[0]:
        _shrink(state)
    kept = np.flatnonzero(~state.is_gone)
    deferred = state.deferred.nodes[: state.deferred.length[0]]
    weight = state.weight.astype(graph.node_weight.dtype)

    def lift(clique: Integers) -> Integers:
        is_chosen = np.zeros(n_nodes, bool)
        is_chosen[kept[clique]] = True
        _decide_deferred(lists, deferred, is_chosen)
        return task.lift(np.flatnonzero(is_chosen))

    rest = Graph(range(len(kept)), graph.edges.among(kept), weight[kept])
    initial = np.flatnonzero(np.isin(kept, task.initial))
    return Task(rest, task.max_size, lift, task.offset + add_up(weight[deferred]), initial)


@kernel
def _shrink(state: Shrinking) -> None:
    for _ in range(_SLICE_NODES):
        if size(state.pending) == 0:
            return
        node = items(state.pending)[-1]
        remove(state.pending, node)
        state.n_looks[node] += 1
        if not state.is_gone[node]:
            _look_at(node, state)


@helper
def _look_at(node: int, state: Shrinking) -> None:
    n_rivals, their_weight, own = 0, 0.0, state.weight[node]
    for rival in list_of(state.lists, node):
        if not state.is_gone[rival]:
            state.rivals[min(n_rivals, _MAX_COMPARED - 1)] = rival
            n_rivals += 1
            their_weight += max(0.0, state.weight[rival])
    is_settled = own <= 0 or own >= their_weight
    if not is_settled and n_rivals <= _MAX_COMPARED:
        # If its rivals all exclude each other, the set holds either the node or one of them.
        is_settled = True
        for rival in state.rivals[:n_rivals]:
            if not _excludes_all(rival, state.rivals[:n_rivals], state.lists):
                is_settled = False
            elif state.weight[rival] <= own:  # the node can always stand in for this rival
                _discard(rival, state)
    if is_settled:
        _discard(node, state)
        if own > 0:
            # Its weight is then certain, and a rival is worth only what it brings beyond that.
            insert(state.deferred, node)
            for rival in list_of(state.lists, node):
                if not state.is_gone[rival]:
                    state.weight[rival] -= own
                    if state.weight[rival] <= 0:
                        _discard(rival, state)


@helper
def _excludes_all(node: int, others: Nodes, lists: Lists) -> bool:
    for other in others:  # noqa: SIM110  (Numba has no generator expressions)
        if other != node and not holds(list_of(lists, node), other):
            return False
    return True


@helper
def _discard(node: int, state: Shrinking) -> None:
    state.is_gone[node] = True
    for rival in list_of(state.lists, node):
        is_hub = len(list_of(state.lists, rival)) > _MAX_COMPARED * _MAX_COMPARED
        is_spent = is_hub and state.n_looks[rival] >= _MAX_HUB_LOOKS
        if not (state.is_gone[rival] or is_spent or contains(state.pending, rival)):
            insert(state.pending, rival)


@kernel
def _decide_deferred(lists: Lists, deferred: Nodes, is_chosen: NDArray[np.bool_]) -> None:
    for place in range(len(deferred) - 1, -1, -1):
        is_free = True
        for rival in list_of(lists, deferred[place]):
            is_free &= not is_chosen[rival]
        is_chosen[deferred[place]] = is_free
