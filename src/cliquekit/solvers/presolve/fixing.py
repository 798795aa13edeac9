"""Checking `include`, `exclude` and `initial`, and cutting the graph down to its free nodes."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph import Complement, Graph, SetFamily
from cliquekit.graph.graph import compute_clique_weight
from cliquekit.solvers.kernels.monitor import NO_LIMIT
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.result import Result


def fix_nodes(
    graph: Graph,
    include: Iterable[Hashable] | None,
    exclude: Iterable[Hashable] | None,
    initial: Iterable[Hashable] | None,
    max_size: int | None,
    min_size: int | None = None,
) -> Problem:
    """Return the problem that is left once `include` is in the clique and `exclude` is out.

    Its graph has the nodes that are adjacent to all of `include`, each credited with the weight of
    those edges. Raise InputError if the options contradict each other or the graph.
    """
    max_size = NO_LIMIT if max_size is None else min(int(max_size), NO_LIMIT)
    min_size = min(int(min_size or 0), NO_LIMIT)
    if include is None and exclude is None and initial is None:
        return Problem(graph, max_size, np.sort, 0, min_size=min_size)
    label_index = LabelIndex(graph)
    included = label_index.find_indices(include, "include")
    excluded = label_index.find_indices(exclude, "exclude")
    initial_nodes = np.union1d(label_index.find_indices(initial, "initial"), included)
    for name, nodes in (("include", included), ("initial", initial_nodes)):
        _check_clique(graph, nodes, excluded, max_size, name)

    n_edges, edge_weight = graph.edges.count_edges_to(included)
    is_free = n_edges == len(included)
    is_free[excluded] = False
    free_nodes = np.flatnonzero(is_free)
    rest = Graph(
        range(len(free_nodes)),
        graph.edges.induce_subgraph(free_nodes),
        (graph.node_weight + edge_weight)[free_nodes],
    )
    return Problem(
        graph=rest,
        max_size=max_size - len(included),
        lift=lambda clique: np.union1d(free_nodes[clique], included),
        offset=compute_clique_weight(graph, included),
        initial=np.flatnonzero(np.isin(free_nodes, initial_nodes)),
        min_size=max(min_size - len(included), 0),
    )


def to_label_list(labels: Iterable[Hashable] | None, name: str) -> list[Hashable]:
    """Return the option `name` as a list, empty for None. Refuse a string or a single label."""
    if labels is not None and (isinstance(labels, str) or not isinstance(labels, Iterable)):
        raise InputError(f"{name} must be a list of nodes, such as [{labels!r}]")
    return [] if labels is None else list(labels)


class LabelIndex:
    """Finds the indices of a graph's nodes from their labels."""

    def __init__(self, graph: Graph) -> None:
        self._labels = labels = graph.labels
        # A range needs no table, which for a million nodes would take a tenth of a second.
        self._index_of: Callable[[Any], int] = (
            partial(_find_in_range, labels)
            if isinstance(labels, range)
            else {label: index for index, label in enumerate(labels)}.__getitem__
        )

    def find_indices(self, labels: Iterable[Hashable] | None, name: str) -> Integers:
        """Return the sorted, distinct indices of the nodes that the user's option `name` lists.

        Raise InputError for a label that the graph does not have.
        """
        try:
            indices = [*map(self._index_of, to_label_list(labels, name))]
        except KeyError as error:
            raise InputError(
                f"{name} names {error.args[0]!r}, which is not a node of the graph"
            ) from None
        return np.unique(np.array(indices, np.int64))

    def find_result_indices(self, result: Result) -> Integers:
        """Return the sorted indices of a result's nodes.

        They need no checking, so those from a range are converted all at once.
        """
        if isinstance(labels := self._labels, range):
            return (np.array(result.nodes, np.int64) - labels.start) // labels.step
        return self.find_indices(result.nodes, "nodes")


def _find_in_range(labels: range, label: Any) -> int:
    """Return the index of `label`, which may be a whole float, or raise KeyError if it has none."""
    if type(label) is not int and isinstance(label, Real) and float(label).is_integer():
        label = math.floor(label)
    if not (isinstance(label, int) and label in labels):
        raise KeyError(label)
    return labels.index(label)


def _check_clique(
    graph: Graph, nodes: Integers, excluded: Integers, max_size: int, name: str
) -> None:
    """Raise InputError unless `nodes` is a clique of at most `max_size` with no excluded node.

    `name` is the option that the message names.
    """
    if len(overlap := np.intersect1d(nodes, excluded)):
        raise InputError(f"node {graph.labels[overlap[0]]!r} is in both {name} and exclude")
    if len(nodes) > max_size:
        raise InputError(f"{name} has {len(nodes)} nodes, more than max_size={max_size}")
    if pair := find_missing_edge(graph, nodes):
        names = f"{pair[0]!r} and {pair[1]!r}"
        if isinstance(graph.edges, SetFamily):
            raise InputError(f"{name} is not a packing: {names} share an item")
        if isinstance(graph.edges, Complement):
            raise InputError(f"{name} is not a clique: {names} are not adjacent in the complement")
        raise InputError(f"{name} is not a clique: {names} are not adjacent")


def find_missing_edge(graph: Graph, nodes: Integers) -> tuple[Hashable, Hashable] | None:
    """Return the labels of two of these nodes that are not adjacent, or None if there are none."""
    lacks_an_edge = graph.edges.count_edges_to(nodes)[0][nodes] < len(nodes) - 1
    if not lacks_an_edge.any():
        return None
    one = nodes[lacks_an_edge][:1]
    other = nodes[(graph.edges.count_edges_to(one)[0][nodes] == 0) & (nodes != one)][0]
    return graph.labels[one[0]], graph.labels[other]
