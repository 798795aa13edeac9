"""Reduction rules, which decide nodes of an independent set problem without search.

*Neighbours* are meant as in that problem: they are the non-neighbours of the clique problem.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Complement, Graph
from cliquekit.graph.weights import add_up
from cliquekit.solvers.kernels.jit import constants, helper, kernel
from cliquekit.solvers.kernels.lists import Lists, holds, list_of, lists_of
from cliquekit.solvers.kernels.node_set import (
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
from cliquekit.solvers.params import ReductionParams
from cliquekit.solvers.problem import Problem

_PARAMS = constants(ReductionParams())


class Reduction(NamedTuple):
    lists: Lists
    weight: NDArray[np.float64]
    is_gone: NDArray[np.bool_]
    n_visits: NDArray[np.int64]
    pending: NodeSet
    deferred: NodeSet  # each joins the set unless a neighbour does; the last decides first
    neighbours: Nodes  # scratch


def reduced(problem: Problem) -> Problem:
    """Shrink a problem on a `Complement`, with no limit on size, and keep one of its optima."""
    graph = problem.graph
    assert isinstance(graph.edges, Complement)
    lists, n_nodes = lists_of(graph.edges.missing), graph.n_nodes
    state = Reduction(
        lists=lists,
        weight=graph.node_weight.astype(np.float64),
        is_gone=np.zeros(n_nodes, bool),
        n_visits=np.zeros(n_nodes, np.int64),
        pending=new_node_set(n_nodes, full=True),
        deferred=new_node_set(n_nodes),
        neighbours=np.empty(_PARAMS.max_compared, np.uint32),
    )
    while state.pending.length[0]:
        _reduce(state)
    kept = np.flatnonzero(~state.is_gone)
    deferred = state.deferred.nodes[: state.deferred.length[0]]
    weight = state.weight.astype(graph.node_weight.dtype)

    def lift(clique: Integers) -> Integers:
        is_chosen = np.zeros(n_nodes, bool)
        is_chosen[kept[clique]] = True
        _decide_deferred(lists, deferred, is_chosen)
        return problem.lift(np.flatnonzero(is_chosen))

    rest = Graph(range(len(kept)), graph.edges.among(kept), weight[kept])
    initial = np.flatnonzero(np.isin(kept, problem.initial))
    return Problem(rest, problem.max_size, lift, problem.offset + add_up(weight[deferred]), initial)


@kernel
def _reduce(state: Reduction) -> None:
    for _ in range(_PARAMS.visits_per_call):
        if size(state.pending) == 0:
            return
        node = items(state.pending)[-1]
        remove(state.pending, node)
        state.n_visits[node] += 1
        if not state.is_gone[node]:
            _apply_rules(node, state)


@helper
def _apply_rules(node: int, state: Reduction) -> None:
    n_neighbours, their_weight, own = 0, 0.0, state.weight[node]
    for neighbour in list_of(state.lists, node):
        if not state.is_gone[neighbour]:
            state.neighbours[min(n_neighbours, _PARAMS.max_compared - 1)] = neighbour
            n_neighbours += 1
            their_weight += max(0.0, state.weight[neighbour])
    is_settled = own <= 0 or own >= their_weight
    if not is_settled and n_neighbours <= _PARAMS.max_compared:
        # If its neighbours all exclude each other, the set holds either the node or one of them.
        is_settled = True
        for neighbour in state.neighbours[:n_neighbours]:
            if not _excludes_all(neighbour, state.neighbours[:n_neighbours], state.lists):
                is_settled = False
            elif state.weight[neighbour] <= own:  # the node dominates this neighbour
                _discard(neighbour, state)
    if is_settled:
        _discard(node, state)
        if own > 0:
            # Its weight is then certain, and a neighbour is worth only what it brings beyond it.
            insert(state.deferred, node)
            for neighbour in list_of(state.lists, node):
                if not state.is_gone[neighbour]:
                    state.weight[neighbour] -= own
                    if state.weight[neighbour] <= 0:
                        _discard(neighbour, state)


@helper
def _excludes_all(node: int, others: Nodes, lists: Lists) -> bool:
    for other in others:  # noqa: SIM110  (Numba has no generator expressions)
        if other != node and not holds(list_of(lists, node), other):
            return False
    return True


@helper
def _discard(node: int, state: Reduction) -> None:
    state.is_gone[node] = True
    for neighbour in list_of(state.lists, node):
        is_hub = len(list_of(state.lists, neighbour)) > _PARAMS.hub_degree
        is_spent = is_hub and state.n_visits[neighbour] >= _PARAMS.max_hub_visits
        if not (state.is_gone[neighbour] or is_spent or contains(state.pending, neighbour)):
            insert(state.pending, neighbour)


@kernel
def _decide_deferred(lists: Lists, deferred: Nodes, is_chosen: NDArray[np.bool_]) -> None:
    for place in range(len(deferred) - 1, -1, -1):
        is_free = True
        for neighbour in list_of(lists, deferred[place]):
            is_free &= not is_chosen[neighbour]
        is_chosen[deferred[place]] = is_free
