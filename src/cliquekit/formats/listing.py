"""What every reader makes of its file: labels, and edges between them."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit.graph.adjacency import ConflictingEdgeError
from cliquekit.graph.conversions import Pairs, matrix_edges
from cliquekit.graph.graph import Graph, labelled_graph

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,99}")


class Listing(NamedTuple):
    labels: Sequence[Hashable]
    pairs: Pairs  # indices into `labels`
    # Either may be a function, so that weights which go unused are neither read nor refused.
    node_weight: Any = None
    edge_weight: Any = None
    edge_lines: Any = None  # the line of each pair, in formats that have such lines
    lists_all_nodes: bool = True  # an edge list leaves out nodes that have no edge

    def graph(self) -> Graph:
        check_node_count(len(self.labels))
        weights = [w() if callable(w) else w for w in (self.node_weight, self.edge_weight)]
        try:
            return labelled_graph(self.labels, self.pairs, *weights)
        except ConflictingEdgeError as error:
            if self.edge_lines is None:
                raise
            first, second = (self.edge_lines[row] for row in error.rows)
            raise InputError(f"lines {first} and {second}: {error}") from None


def listing_of_ids(ends: NDArray[Any]) -> Listing:
    """For (m, 2) whole numbers, which may start anywhere and have gaps."""
    ids, indices = np.unique(ends, return_inverse=True)
    return Listing([*map(int, ids.tolist())], indices.reshape(-1, 2), lists_all_nodes=False)


def listing_of_matrix(matrix: Any) -> Listing:
    n_nodes, pairs, weight = matrix_edges(matrix, edge_weight=True)
    assert weight is not None
    return Listing(range(n_nodes), pairs, None, weights_of_entries(weight))


def typed_labels(names: Sequence[str]) -> Sequence[Hashable]:
    """Integers if every name is plainly one. With 007 beside 7, all stay text."""
    return [*map(int, names)] if all(map(_WHOLE_NUMBER.fullmatch, names)) else names


def are_whole(numbers: NDArray[Any]) -> bool:
    """Whether all are integers, or floats that stand for one exactly."""
    if numbers.dtype.kind != "f":
        return numbers.dtype.kind in "iu"
    return bool(((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)).all())


def as_integers_if_whole(numbers: NDArray[Any]) -> NDArray[Any]:
    return numbers.astype(np.int64) if numbers.dtype.kind == "f" and are_whole(numbers) else numbers


def weights_of_entries(entries: NDArray[Any]) -> NDArray[Any] | None:
    """A matrix's values are edge weights, unless all are 1."""
    return None if (entries == 1).all() else as_integers_if_whole(entries)
