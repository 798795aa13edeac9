"""Convert users' edge lists, matrices and networkx graphs to checked arrays."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.sparse_indices import check_sparse_indices

Pairs = NDArray[np.int64]
"""Shape (m, 2): the two node indices of each edge."""


def convert_to_pairs(edges: Iterable[Any]) -> Pairs:
    """Convert an edge list to an (m, 2) array of node indices.

    Raise InputError unless every edge is a pair of whole numbers from 0.
    """
    expected = "edges must be pairs of node indices (whole numbers from 0)"
    try:
        pairs = np.asarray(edges if hasattr(edges, "__array__") else _stack_pairs(list(edges)))
    except (TypeError, ValueError) as error:
        raise InputError(expected) from error
    if pairs.size == 0:
        return np.zeros((0, 2), np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(f"{expected}, got shape {pairs.shape}; weights go in edge_weight")
    if pairs.dtype.kind not in "iuf":
        raise InputError(f"{expected}; for nodes with names, use Graph.from_networkx")
    if pairs.dtype.kind == "i" and pairs.min() >= 0:
        return pairs.astype(np.int64, copy=False)
    with np.errstate(invalid="ignore"):
        indices = pairs.astype(np.int64)
    is_wrong = (indices != pairs) | (indices < 0)
    if is_wrong.any():
        row = int(np.argmax(is_wrong.any(axis=1)))
        raise InputError(f"{expected}, but edge {row} is {pairs[row].tolist()}")
    return indices


def _stack_pairs(edges: list[Any]) -> Any:
    """Stack a list of plain tuples or lists of length 2 into an array. Return other lists as is.

    It flattens them first, because NumPy reads one flat list three times as fast as many pairs.
    """
    if set(map(type, edges)) <= {tuple, list} and set(map(len, edges)) == {2}:
        flat = np.array([*chain.from_iterable(edges)])
        return flat.reshape(-1, 2, *flat.shape[1:])
    return edges


def extract_matrix_edges(matrix: Any, edge_weight: Any) -> tuple[int, Pairs, NDArray[Any] | None]:
    """Return the node count, the edges and the edge weights of an adjacency matrix.

    `edge_weight` is a second matrix, True for the values of `matrix`, or None or False for no
    weights.
    """
    matrix = _convert_to_square_matrix(matrix, "matrix")
    rows, columns = matrix.nonzero()
    above = np.column_stack([rows, columns])[rows < columns].astype(np.int64)
    below = np.column_stack([columns, rows])[rows > columns].astype(np.int64)
    pairs = above if len(above) >= len(below) else below
    # This call only checks that the two triangles have the same edges, if both have any.
    _read_symmetric_entries(matrix, np.concatenate([above, below]), "matrix", compare_values=False)
    if edge_weight is None or edge_weight is False:
        return matrix.shape[0], pairs, None
    if edge_weight is True:
        return matrix.shape[0], pairs, _read_symmetric_entries(matrix, pairs, "matrix")
    weights = _convert_to_square_matrix(edge_weight, "edge_weight")
    if weights.shape != matrix.shape:
        raise InputError(f"edge_weight has shape {weights.shape}, but matrix has {matrix.shape}")
    return matrix.shape[0], pairs, _read_symmetric_entries(weights, pairs, "edge_weight")


def _convert_to_square_matrix(matrix: Any, name: str) -> Any:
    """Return `matrix` as a NumPy or CSR array. Raise InputError unless it is square and numeric."""
    from scipy import sparse  # slow to import, and only this constructor needs it

    if sparse.issparse(matrix):
        check_node_count(max(matrix.shape))
        check_sparse_indices(matrix, name)
    try:
        square: Any = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
    except ValueError as error:
        raise InputError(
            f"{name} must be a square matrix, but its rows differ in length"
        ) from error
    if square.ndim != 2 or square.shape[0] != square.shape[1]:
        raise InputError(f"{name} must be a square matrix, got shape {square.shape}")
    if square.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold integers, floats or booleans, not {square.dtype}")
    if sparse.issparse(square) and not square.has_canonical_format:
        # Looking an entry up in an unsorted row would read all of that row.
        square = square.copy()
        square.sum_duplicates()
    return square


def _read_symmetric_entries(
    matrix: Any, pairs: Pairs, name: str, *, compare_values: bool = True
) -> NDArray[Any]:
    """Return the matrix's entries at `pairs`, from whichever triangle is filled in.

    Raise InputError if an entry is not finite, or if both triangles are filled in and disagree.
    Without `compare_values`, they need only agree on which entries are zero.
    """
    if len(pairs) == 0:
        return np.zeros(0, matrix.dtype)
    low, high = pairs.T
    upper: NDArray[Any] = matrix[low, high]
    lower: NDArray[Any] = matrix[high, low]
    is_wrong = ~(np.isfinite(upper) & np.isfinite(lower))
    fault = "must be finite"
    if not is_wrong.any() and upper.any() and lower.any():
        fault = "must be symmetric, or have one triangle of zeros"
        if not compare_values:
            is_wrong = (upper == 0) != (lower == 0)
        elif upper.dtype.kind == "f":
            # A computed similarity matrix is symmetric only up to rounding.
            rounding = 8 * np.finfo(upper.dtype).eps
            slack = rounding * np.median(np.abs(upper))
            is_wrong = ~np.isclose(upper, lower, rtol=rounding, atol=slack)
        else:
            is_wrong = upper != lower
    if is_wrong.any():
        first_wrong = int(np.argmax(is_wrong))
        i, j = pairs[first_wrong]
        raise InputError(
            f"{name} {fault}: [{i}, {j}] is {upper[first_wrong]}, "
            f"[{j}, {i}] is {lower[first_wrong]}"
        )
    return upper if upper.any() else lower


def extract_networkx_edges(graph: Any) -> tuple[list[Hashable], Pairs]:
    """Return an undirected networkx graph's node labels, and its edges as indices into them."""
    if not hasattr(graph, "is_directed"):
        raise InputError(f"expected a networkx graph, got {type(graph).__name__}")
    if graph.is_directed():
        raise InputError("cliques need an undirected graph: pass G.to_undirected()")
    labels = list(graph)
    index_of = {label: index for index, label in enumerate(labels)}
    # This gives the edges in the same order as `graph.edges`, and several times faster.
    neighbour_lists = [*map(dict(graph.adjacency()).__getitem__, labels)]
    tails = np.arange(len(neighbour_lists)).repeat([*map(len, neighbour_lists)])
    heads = np.fromiter(
        map(index_of.__getitem__, chain.from_iterable(neighbour_lists)), np.int64, len(tails)
    )
    n_copies = (tails <= heads).astype(np.int64)
    if graph.is_multigraph():
        n_copies *= np.array(
            [len(keys) for neighbours in neighbour_lists for keys in neighbours.values()], np.int64
        )
    return labels, np.column_stack([tails.repeat(n_copies), heads.repeat(n_copies)])


def collect_networkx_attribute(view: Any, name: str, kind: str) -> list[Any]:
    """Return the attribute `name` of every item of `view`, which is `G.nodes` or `G.edges`.

    Raise InputError if one lacks it. Self-loops need none, and get 0. `kind` is "node" or "edge".
    """
    values = []
    for *owner, value in view(data=name):
        is_self_loop = kind == "edge" and owner[0] == owner[1]
        if value is None and not is_self_loop:
            raise InputError(
                f"{kind} {' - '.join(map(repr, owner))} has no attribute {name!r}: "
                f"set it on every {kind}, or pass {kind}_weight=None"
            )
        values.append(0 if is_self_loop else value)
    return values
