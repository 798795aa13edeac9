"""Read an adjacency matrix or an array of edges from NumPy's npy or npz, or SciPy's sparse npz."""

import io
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cliquekit._io.archive import NUMPY_ERRORS, Arrays, read_npz
from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.parsed_graph import (
    ParsedGraph,
    convert_id_pairs,
    convert_matrix,
    is_all_whole,
)
from cliquekit.formats.time_stamps import is_like_time_stamps
from cliquekit.graph.conversions import convert_to_pairs, extract_matrix_edges

_EDGE_NAMES, _MATRIX_NAMES = ("edges", "edge_index", "edge_list"), ("adjacency", "adj", "matrix")


def read(source: Source) -> ParsedGraph:
    """Parse an npy or npz file that holds an adjacency matrix or a list of edges."""
    content = source.content
    try:
        if not content.startswith(b"PK"):
            arrays = {"": np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)}
        else:
            arrays = read_npz(io.BytesIO(content))
        if {"format", "shape", "data"} <= arrays.keys():
            check_node_count(int(arrays["shape"].max()))
            return convert_matrix(sparse.load_npz(io.BytesIO(content)))
    except InputError:  # it is a ValueError, so the next clause would replace its message
        raise
    except (*NUMPY_ERRORS, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"not a NumPy file of numbers, or a damaged one ({error})") from error
    if not arrays:
        raise InputError("this is a zip archive. Unpack it, and give the graph file inside")
    return _convert_arrays(arrays)


def _convert_arrays(arrays: Arrays) -> ParsedGraph:
    """Convert a file's arrays to a ParsedGraph: one matrix or edge list, and any weights."""
    node_weight = arrays.pop("node_weight", arrays.pop("node_weights", None))
    edge_weight = arrays.pop("edge_weight", arrays.pop("edge_weights", None))
    if len(arrays) != 1:
        raise InputError(
            "expected one array of edges or one matrix, and perhaps 'node_weight' and "
            f"'edge_weight', but the file has {', '.join(map(repr, arrays)) or 'neither'}"
        )
    [(name, array)] = arrays.items()
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"expected rows of numbers, not {array.dtype} of shape {array.shape}")
    if _is_adjacency_matrix(name, array):
        if edge_weight is None:
            return convert_matrix(array)._replace(node_weight=node_weight)
        n_nodes, pairs, edge_weight = extract_matrix_edges(array, edge_weight)
        return ParsedGraph(range(n_nodes), pairs, node_weight, edge_weight)
    return _convert_edge_array(name, array, node_weight, edge_weight)


def _convert_edge_array(
    name: str, array: NDArray[Any], node_weight: Any, edge_weight: Any
) -> ParsedGraph:
    """Convert an array with an edge in each row, or in each column, to a ParsedGraph.

    An edge is two nodes and perhaps a weight. With `node_weight`, the nodes are indices into it.
    """
    is_by_column = array.shape[1] not in (2, 3) or (name == "edge_index" and len(array) == 2)
    rows = array.T if is_by_column else array
    if rows.shape[1] not in (2, 3) or not is_all_whole(rows[:, :2]):
        raise InputError(
            f"an array of shape {array.shape} is no square matrix, and no list of edges: "
            "rows of two whole numbers and perhaps a weight"
        )
    if rows.shape[1] == 3 and edge_weight is None:
        edge_weight = partial(_check_third_column, rows[:, 2])
    if node_weight is None:
        return convert_id_pairs(rows[:, :2])._replace(edge_weight=edge_weight)
    pairs = convert_to_pairs(rows[:, :2])
    if pairs.max(initial=-1) >= node_weight.size:
        raise InputError(f"an edge names node {pairs.max()}, which 'node_weight' does not reach")
    return ParsedGraph(range(node_weight.size), pairs, node_weight, edge_weight)


def _check_third_column(numbers: NDArray[Any]) -> NDArray[Any]:
    """Return the edges' third numbers as weights. Raise InputError if they look like times."""
    if is_like_time_stamps(numbers):
        raise InputError(
            "the third column could hold weights or time stamps. Save only the nodes, and any "
            "weights with numpy.savez, under the name 'edge_weight'"
        )
    return numbers


def _is_adjacency_matrix(name: str, array: NDArray[Any]) -> bool:
    """Return whether an array is an adjacency matrix and not a list of edges.

    Its name in the npz file decides, or else its shape. Raise InputError if a small one could be
    read in two ways.
    """
    if name in _EDGE_NAMES + _MATRIX_NAMES:
        return name in _MATRIX_NAMES
    n_rows, n_columns = array.shape
    if (n_rows, n_columns) == (2, 3):
        raise InputError(
            "a 2 x 3 array could list edges by row or by column. Save it with "
            "numpy.savez, under the name 'edges' or 'edge_index'"
        )
    if n_rows == n_columns in (2, 3) and array.diagonal().any() and array.max() > 1:
        raise InputError(
            f"a {n_rows} x {n_rows} array could be a matrix or a list of edges. Save it with "
            "numpy.savez, under the name 'adjacency' or 'edges'"
        )
    return bool(n_rows == n_columns)
