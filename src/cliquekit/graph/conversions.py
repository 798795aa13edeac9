"""Turning users' edge lists, matrices and networkx graphs into checked arrays."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.sparse_indices import check_indices

Pairs = NDArray[np.int64]
"""Shape (m, 2): the two node indices of each edge."""


def as_pairs(edges: Iterable[Any]) -> Pairs:
    expected = "edges must be pairs of node indices (whole numbers from 0)"
    try:
        pairs = np.asarray(edges if hasattr(edges, "__array__") else _rows(list(edges)))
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


def _rows(edges: list[Any]) -> Any:
    """NumPy reads one flat list three times as fast as many pairs."""
    if set(map(type, edges)) <= {tuple, list} and set(map(len, edges)) == {2}:
        flat = np.array([*chain.from_iterable(edges)])
        return flat.reshape(-1, 2, *flat.shape[1:])
    return edges


def matrix_edges(matrix: Any, edge_weight: Any) -> tuple[int, Pairs, NDArray[Any] | None]:
    """Return the node count, the edges and their weights."""
    matrix = _as_square(matrix, "matrix")
    rows, columns = matrix.nonzero()
    above = np.column_stack([rows, columns])[rows < columns].astype(np.int64)
    below = np.column_stack([columns, rows])[rows > columns].astype(np.int64)
    pairs = above if len(above) >= len(below) else below
    _mirrored_values(matrix, np.concatenate([above, below]), "matrix", compare_values=False)
    if edge_weight is None or edge_weight is False:
        return matrix.shape[0], pairs, None
    if edge_weight is True:
        return matrix.shape[0], pairs, _mirrored_values(matrix, pairs, "matrix")
    weights = _as_square(edge_weight, "edge_weight")
    if weights.shape != matrix.shape:
        raise InputError(f"edge_weight has shape {weights.shape}, but matrix has {matrix.shape}")
    return matrix.shape[0], pairs, _mirrored_values(weights, pairs, "edge_weight")


def _as_square(matrix: Any, name: str) -> Any:
    from scipy import sparse  # slow to import, and only this constructor needs it

    if sparse.issparse(matrix):
        check_node_count(max(matrix.shape))
        check_indices(matrix, name)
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


def _mirrored_values(
    matrix: Any, pairs: Pairs, name: str, *, compare_values: bool = True
) -> NDArray[Any]:
    """Read `pairs` from the one triangle that is filled in, or from both if they agree."""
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
        at = int(np.argmax(is_wrong))
        i, j = pairs[at]
        raise InputError(f"{name} {fault}: [{i}, {j}] is {upper[at]}, [{j}, {i}] is {lower[at]}")
    return upper if upper.any() else lower


def networkx_edges(graph: Any) -> tuple[list[Hashable], Pairs]:
    """Return the labels and the edges."""
    if not hasattr(graph, "is_directed"):
        raise InputError(f"expected a networkx graph, got {type(graph).__name__}")
    if graph.is_directed():
        raise InputError("cliques need an undirected graph: pass G.to_undirected()")
    labels = list(graph)
    index_of = {label: index for index, label in enumerate(labels)}
    # In the order of `graph.edges`, which is several times slower to walk.
    lists = [*map(dict(graph.adjacency()).__getitem__, labels)]
    tails = np.arange(len(lists)).repeat([*map(len, lists)])
    heads = np.fromiter(map(index_of.__getitem__, chain.from_iterable(lists)), np.int64, len(tails))
    n_copies = (tails <= heads).astype(np.int64)
    if graph.is_multigraph():
        n_copies *= np.array([len(keys) for each in lists for keys in each.values()], np.int64)
    return labels, np.column_stack([tails.repeat(n_copies), heads.repeat(n_copies)])


def networkx_attribute(view: Any, name: str, kind: str) -> list[Any]:
    """Collect one attribute from `G.nodes` or `G.edges`; every item must have it."""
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
