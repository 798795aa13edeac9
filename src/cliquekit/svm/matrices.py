"""Dense and sparse rows alike. Nothing here takes memory in proportion to a sparse width."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cliquekit.svm.threads import for_each, mapped

Array = NDArray[Any]
Matrix = Any
"""A dense array or a CSR matrix, with one row for each sample."""

# Blocks of this many entries stay in the processor's cache from one pass to the next.
_BLOCK_ENTRIES = 2**17
_MIN_BLOCK_ROWS = 512


def blocks(n_rows: int, width: int, least: int = 0) -> Iterator[slice]:
    length = max(least, _MIN_BLOCK_ROWS, _BLOCK_ENTRIES // max(width, 1))
    return (slice(start, start + length) for start in range(0, n_rows, length))


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def rows_at(matrix: Matrix, indices: Array) -> Matrix:
    """`matrix[indices]`, on several threads."""
    if sparse.issparse(matrix) or not matrix.flags.c_contiguous:  # `take` would copy it all
        return matrix[indices]
    rows = np.empty((len(indices), matrix.shape[1]), matrix.dtype)

    def copy(block: slice) -> None:
        matrix.take(indices[block], axis=0, out=rows[block], mode="clip")  # "raise" would buffer

    for_each(copy, blocks(*rows.shape))
    return rows


def used_columns(matrix: Matrix) -> Array:
    """The sorted columns in which a sparse matrix has entries; at least one."""
    if matrix.shape[1] <= matrix.nnz:
        return np.flatnonzero(np.bincount(matrix.indices))
    return np.unique(matrix.indices) if matrix.nnz else np.zeros(1, np.int64)


def narrowed(matrix: Matrix, columns: Array) -> Matrix:
    """`matrix[:, columns]` for sorted columns."""
    if len(columns) == matrix.shape[1]:
        return matrix
    # SciPy tabulates every column, which is the faster way unless there are very many.
    if not sparse.issparse(matrix) or matrix.shape[1] <= matrix.nnz:
        return matrix[:, columns]
    places = np.searchsorted(columns[:-1], matrix.indices)
    is_kept = columns[places] == matrix.indices
    offsets = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    shape = (matrix.shape[0], len(columns))
    return sparse.csr_array((matrix.data[is_kept], places[is_kept], offsets), shape=shape)


def widened(matrix: Matrix, columns: Array, width: int) -> Matrix:
    """Undo `narrowed`, into a sparse matrix."""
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


def squared_norms(matrix: Matrix) -> Array:
    """Each row's sum of squares, in the matrix's own type."""
    if not sparse.issparse(matrix):
        return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
    sums = np.zeros(matrix.shape[0], matrix.dtype)
    row_of_entry = np.arange(len(sums)).repeat(matrix.indptr[1:] - matrix.indptr[:-1])
    with np.errstate(over="ignore"):  # as for dense rows; training names the trouble itself
        np.add.at(sums, row_of_entry, np.square(matrix.data))
    return sums


def variance(matrix: Matrix) -> float:
    """The variance of all entries together, which scikit-learn's gamma="scale" is defined by."""
    n_rows, width = matrix.shape
    if sparse.issparse(matrix):
        values, count = matrix.data.astype(np.float64, copy=False), float(n_rows) * width
        return float(values @ values / count - (values.sum() / count) ** 2)
    mean = column_means(matrix).mean()
    squares = mapped(lambda block: np.square(matrix[block] - mean).sum(), blocks(n_rows, width))
    return float(sum(squares) / matrix.size)


def column_means(rows: Array) -> Array:
    sums = mapped(lambda block: rows[block].sum(axis=0, dtype=np.float64), blocks(*rows.shape))
    return np.asarray(sum(sums) / len(rows))


def robust_moments(values: Array) -> tuple[float, float]:
    """The median, and a standard deviation that a tenth of wild values does not change.

    Values at the median do not count, so that a column of mostly 0 is measured by its others.
    """
    middle = np.median(values)
    distances = np.abs(values[values != middle] - middle)
    return float(middle), float(np.quantile(distances, 0.9) / 1.645) if len(distances) else 1.0
