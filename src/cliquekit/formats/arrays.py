"""NumPy's npy and npz, and SciPy's sparse npz: an adjacency matrix, or an array of edges."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cliquekit._io.archive import NUMPY_ERRORS, Arrays, read_npz
from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.listing import Listing, are_whole, listing_of_ids, listing_of_matrix
from cliquekit.graph.conversions import as_pairs, matrix_edges

_EDGE_NAMES, _MATRIX_NAMES = ("edges", "edge_index", "edge_list"), ("adjacency", "adj", "matrix")


def read(source: Source) -> Listing:
    content = source.content
    try:
        if not content.startswith(b"PK"):
            arrays = {"": np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)}
        else:
            arrays = read_npz(io.BytesIO(content))
        if {"format", "shape", "data"} <= arrays.keys():
            check_node_count(int(arrays["shape"].max()))
            return listing_of_matrix(sparse.load_npz(io.BytesIO(content)))
    except InputError:  # or it would count as a ValueError
        raise
    except (*NUMPY_ERRORS, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"not a NumPy file of numbers, or a damaged one ({error})") from error
    if not arrays:
        raise InputError("this is a zip archive. Unpack it, and give the graph file inside")
    return _listing_of_arrays(arrays)


def _listing_of_arrays(arrays: Arrays) -> Listing:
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
    if _is_matrix(name, array):
        if edge_weight is None:
            return listing_of_matrix(array)._replace(node_weight=node_weight)
        n_nodes, pairs, edge_weight = matrix_edges(array, edge_weight)
        return Listing(range(n_nodes), pairs, node_weight, edge_weight)
    return _listing_of_edges(name, array, node_weight, edge_weight)


def _listing_of_edges(
    name: str, array: NDArray[Any], node_weight: Any, edge_weight: Any
) -> Listing:
    is_by_column = array.shape[1] not in (2, 3) or (name == "edge_index" and len(array) == 2)
    rows = array.T if is_by_column else array
    if rows.shape[1] not in (2, 3) or not are_whole(rows[:, :2]):
        raise InputError(
            f"an array of shape {array.shape} is no square matrix, and no list of edges: "
            "rows of two whole numbers and perhaps a weight"
        )
    if rows.shape[1] == 3 and edge_weight is None:
        edge_weight = rows[:, 2]
    if node_weight is None:
        return listing_of_ids(rows[:, :2])._replace(edge_weight=edge_weight)
    pairs = as_pairs(rows[:, :2])
    if pairs.max(initial=-1) >= node_weight.size:
        raise InputError(f"an edge names node {pairs.max()}, which 'node_weight' does not reach")
    return Listing(range(node_weight.size), pairs, node_weight, edge_weight)


def _is_matrix(name: str, array: NDArray[Any]) -> bool:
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
