"""Hold the nodes, edges and weights that a reader has parsed, until they become a Graph."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit.graph.adjacency import ConflictingEdgeError
from cliquekit.graph.conversions import Pairs, extract_matrix_edges
from cliquekit.graph.graph import Graph, build_graph

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,99}")


class ParsedGraph(NamedTuple):
    """The labels, edges and weights of a graph file, before they are checked."""

    labels: Sequence[Hashable]
    pairs: Pairs  # indices into `labels`
    # Each weight may also be a function that reads the values. Then weights that go unused are
    # never parsed, and a fault in them causes no error.
    node_weight: Any = None
    edge_weight: Any = None
    edge_lines: Any = None  # the line of each pair, in formats that have such lines
    lists_all_nodes: bool = True  # an edge list leaves out nodes that have no edge

    def to_graph(self) -> Graph:
        """Read any weights that are still unparsed, check them, and build the Graph.

        If an edge has two different weights, the error names both lines of the file.
        """
        check_node_count(len(self.labels))
        weights = [w() if callable(w) else w for w in (self.node_weight, self.edge_weight)]
        try:
            return build_graph(self.labels, self.pairs, *weights)
        except ConflictingEdgeError as error:
            if self.edge_lines is None:
                raise
            first, second = (self.edge_lines[row] for row in error.rows)
            raise InputError(f"lines {first} and {second}: {error}") from None


def convert_id_pairs(ends: NDArray[Any]) -> ParsedGraph:
    """Convert (m, 2) integer node ids, which may start anywhere and have gaps, to a ParsedGraph.

    Its labels are the ids that occur, in rising order.
    """
    ids, indices = np.unique(ends, return_inverse=True)
    return ParsedGraph([*map(int, ids.tolist())], indices.reshape(-1, 2), lists_all_nodes=False)


def convert_matrix(matrix: Any) -> ParsedGraph:
    """Convert an adjacency matrix to a ParsedGraph, with its values as weights unless all are 1."""
    n_nodes, pairs, weight = extract_matrix_edges(matrix, edge_weight=True)
    assert weight is not None
    return ParsedGraph(range(n_nodes), pairs, None, convert_entries_to_weights(weight))


def convert_integer_labels(names: Sequence[str]) -> Sequence[Hashable]:
    """Convert node names to ints if every one is a plain integer, or else return them as text.

    A name such as 007 is not plain, so it keeps all names as text and stays distinct from 7.
    """
    return [*map(int, names)] if all(map(_WHOLE_NUMBER.fullmatch, names)) else names


def is_all_whole(numbers: NDArray[Any]) -> bool:
    """Return whether all values are integers, or floats that equal an integer exactly."""
    if numbers.dtype.kind != "f":
        return numbers.dtype.kind in "iu"
    return bool(((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)).all())


def convert_to_integers_if_whole(numbers: NDArray[Any]) -> NDArray[Any]:
    """Convert a float array to int64 if all its values are whole, or else return it as it is."""
    return (
        numbers.astype(np.int64) if numbers.dtype.kind == "f" and is_all_whole(numbers) else numbers
    )


def convert_entries_to_weights(entries: NDArray[Any]) -> NDArray[Any] | None:
    """Return a matrix's non-zero entries as edge weights, or None if all of them are 1."""
    return None if (entries == 1).all() else convert_to_integers_if_whole(entries)
