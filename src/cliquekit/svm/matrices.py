"""Helpers that work on both dense and sparse matrices.

None of them takes memory in proportion to a sparse matrix's width.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cliquekit.svm.threads import map_in_threads, run_in_threads

Array = NDArray[Any]
Matrix = Any
"""A dense array or a CSR matrix, with one row for each sample."""

# Blocks of this many entries stay in the processor's cache from one pass to the next.
_BLOCK_ENTRIES = 2**17
_MIN_BLOCK_ROWS = 512


def split_into_blocks(n_rows: int, width: int, min_rows: int = 0) -> Iterator[slice]:
    """Return slices of rows that each fit the processor's cache, but have at least `min_rows`."""
    length = max(min_rows, _MIN_BLOCK_ROWS, _BLOCK_ENTRIES // max(width, 1))
    return (slice(start, start + length) for start in range(0, n_rows, length))


def to_dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def take_rows(matrix: Matrix, indices: Array) -> Matrix:
    """Return `matrix[indices]`, copied on several threads."""
    if sparse.issparse(matrix) or not matrix.flags.c_contiguous:  # `take` would copy it all
        return matrix[indices]
    rows = np.empty((len(indices), matrix.shape[1]), matrix.dtype)

    def copy(block: slice) -> None:
        matrix.take(indices[block], axis=0, out=rows[block], mode="clip")  # "raise" would buffer

    run_in_threads(copy, split_into_blocks(*rows.shape))
    return rows


def find_used_columns(matrix: Matrix) -> Array:
    """Return the sorted columns in which a sparse matrix has entries, or [0] if it has none."""
    if matrix.shape[1] <= matrix.nnz:
        return np.flatnonzero(np.bincount(matrix.indices))
    return np.unique(matrix.indices) if matrix.nnz else np.zeros(1, np.int64)


def select_columns(matrix: Matrix, columns: Array) -> Matrix:
    """Return `matrix[:, columns]`. The columns must be sorted."""
    if len(columns) == matrix.shape[1]:
        return matrix
    # SciPy's indexing builds a table with an entry for every column. That is faster than a search,
    # unless there are more columns than entries.
    if not sparse.issparse(matrix) or matrix.shape[1] <= matrix.nnz:
        return matrix[:, columns]
    positions = np.searchsorted(columns[:-1], matrix.indices)
    is_kept = columns[positions] == matrix.indices
    offsets = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    shape = (matrix.shape[0], len(columns))
    return sparse.csr_array((matrix.data[is_kept], positions[is_kept], offsets), shape=shape)


def restore_columns(matrix: Matrix, columns: Array, width: int) -> Matrix:
    """Undo `select_columns`: return a sparse matrix of this `width`, with 0 in other columns."""
    rows = sparse.csr_array(matrix)
    shape = (rows.shape[0], width)
    return sparse.csr_array((rows.data, columns[rows.indices], rows.indptr), shape=shape)


def scale_columns(matrix: Matrix, scales: Array) -> Matrix:
    """Multiply each column by its scale, in float64. A sparse matrix drops what becomes 0."""
    if not sparse.issparse(matrix):
        return matrix * scales
    parts = matrix.data * scales[matrix.indices], matrix.indices.copy(), matrix.indptr.copy()
    scaled = sparse.csr_array(parts, shape=matrix.shape)
    scaled.eliminate_zeros()
    return scaled


def compute_squared_norms(matrix: Matrix) -> Array:
    """Return each row's sum of squares, in the matrix's own type."""
    if not sparse.issparse(matrix):
        return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
    sums = np.zeros(matrix.shape[0], matrix.dtype)
    row_of_entry = np.arange(len(sums)).repeat(matrix.indptr[1:] - matrix.indptr[:-1])
    # Dense rows do not warn either, and training reports the overflow.
    with np.errstate(over="ignore"):
        np.add.at(sums, row_of_entry, np.square(matrix.data))
    return sums


def compute_variance(matrix: Matrix) -> float:
    """Return the variance of all entries together, as scikit-learn's gamma="scale" needs it."""
    n_rows, width = matrix.shape
    if sparse.issparse(matrix):
        values, count = matrix.data.astype(np.float64, copy=False), float(n_rows) * width
        return float(values @ values / count - (values.sum() / count) ** 2)
    mean = compute_column_means(matrix).mean()
    squares = map_in_threads(
        lambda block: np.square(matrix[block] - mean).sum(), split_into_blocks(n_rows, width)
    )
    return float(sum(squares) / matrix.size)


def compute_column_means(rows: Array) -> Array:
    sums = map_in_threads(
        lambda block: rows[block].sum(axis=0, dtype=np.float64), split_into_blocks(*rows.shape)
    )
    return np.asarray(sum(sums) / len(rows))


def estimate_median_and_spread(values: Array) -> tuple[float, float]:
    """Return the median, and a standard deviation that up to a tenth of outliers do not inflate.

    Values at the median do not count, so that a column of mostly 0 is measured by its other values.
    """
    median = np.median(values)
    distances = np.abs(values[values != median] - median)
    return float(median), float(np.quantile(distances, 0.9) / 1.645) if len(distances) else 1.0
