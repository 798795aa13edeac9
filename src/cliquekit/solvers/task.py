"""The problem that the searches get: what is left of a graph once some nodes are decided."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph import Graph
from cliquekit.graph.graph import clique_weight
from cliquekit.solvers.node_set import Integers

NO_NODES: Integers = np.zeros(0, np.int64)


class Task(NamedTuple):
    graph: Graph
    max_size: int
    lift: Callable[[Integers], Integers]  # from a clique of `graph` to a sorted one of the user's
    offset: float  # the weight that lifting adds
    initial: Integers = NO_NODES  # a clique of `graph` to start from


def task_for(
    graph: Graph,
    include: Iterable[Hashable] | None,
    exclude: Iterable[Hashable] | None,
    initial: Iterable[Hashable] | None,
    max_size: int,
) -> Task:
    if include is None and exclude is None and initial is None:
        return Task(graph, max_size, np.sort, 0)
    index_of = {label: index for index, label in enumerate(graph.labels)}
    included = _indices(include, index_of, "include")
    excluded = _indices(exclude, index_of, "exclude")
    started = np.union1d(_indices(initial, index_of, "initial"), included)
    for name, nodes in (("include", included), ("initial", started)):
        _check_clique(graph, nodes, excluded, max_size, name)

    n_ties, tie_weight = graph.edges.ties_to(included)
    is_free = n_ties == len(included)
    is_free[excluded] = False
    free = np.flatnonzero(is_free)
    rest = Graph(range(len(free)), graph.edges.among(free), (graph.node_weight + tie_weight)[free])
    return Task(
        graph=rest,
        max_size=max_size - len(included),
        lift=lambda clique: np.union1d(free[clique], included),
        offset=clique_weight(graph, included),
        initial=np.flatnonzero(np.isin(free, started)),
    )


def as_labels(labels: Iterable[Hashable] | None, name: str) -> list[Hashable]:
    if labels is not None and (isinstance(labels, str) or not isinstance(labels, Iterable)):
        raise InputError(f"{name} must be a list of nodes, such as [{labels!r}]")
    return [] if labels is None else list(labels)


def _indices(
    labels: Iterable[Hashable] | None, index_of: dict[Hashable, int], name: str
) -> Integers:
    try:
        return np.unique(np.array([index_of[label] for label in as_labels(labels, name)], np.int64))
    except KeyError as error:
        raise InputError(
            f"{name} names {error.args[0]!r}, which is not a node of the graph"
        ) from None


def _check_clique(
    graph: Graph, nodes: Integers, excluded: Integers, max_size: int, name: str
) -> None:
    if len(both := np.intersect1d(nodes, excluded)):
        raise InputError(f"node {graph.labels[both[0]]!r} is in both {name} and exclude")
    if len(nodes) > max_size:
        raise InputError(f"{name} has {len(nodes)} nodes, more than max_size={max_size}")
    is_short_of_ties = graph.edges.ties_to(nodes)[0][nodes] < len(nodes) - 1
    if is_short_of_ties.any():
        one = nodes[is_short_of_ties][:1]
        other = nodes[(graph.edges.ties_to(one)[0][nodes] == 0) & (nodes != one)][0]
        pair = f"{graph.labels[one[0]]!r} and {graph.labels[other]!r}"
        raise InputError(f"{name} is not a clique: {pair} are not adjacent")
