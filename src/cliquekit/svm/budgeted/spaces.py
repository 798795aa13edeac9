"""Lay out the training rows for computing features: a 1, then a kernel value for each centre."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import sparse

from cliquekit.svm.kernels import Kernel, check_finite
from cliquekit.svm.matrices import (
    Array,
    Matrix,
    compute_column_means,
    compute_squared_norms,
    find_used_columns,
    restore_columns,
    scale_columns,
    select_columns,
    split_into_blocks,
    to_dense,
)
from cliquekit.svm.threads import run_in_threads

# A moved centre is dense. So centres do not move if sparse rows use more columns than this.
MAX_MOVABLE_WIDTH = 2048
# From this density on, dense products beat sparse ones.
_MIN_DENSE_SHARE = 0.1
# Gaussians in float32 take a third of the time. Outside this range of gamma * |x|^2, they would
# all round to 1, or their exponents would cancel to noise.
_FLOAT32_RANGE = (1e-2, 1e3)
# Below this exponent, products of features would be denormal numbers, which are very slow.
_MIN_EXPONENT = -25
_FLOAT32_JITTER, _FLOAT64_JITTER = 1e-6, 1e-10

Features = Callable[[Matrix], Array]


class Space(Protocol):
    """The training rows and a kernel. Each kind of space has its own form of centres."""

    rows: Matrix
    dtype: type[np.floating]
    jitter: float  # added to the centres' own kernel values, as a share, to cover rounding

    def make_centres(self, indices: Array) -> Array:
        """Return a centre at each of these rows."""

    def bind_centres(self, centres: Array) -> Features:
        """Return a function from some of `rows` to their (n, 1 + m) features."""

    def compute_centre_kernel(self, centres: Array) -> Array:
        """Return the (m, m) kernel values among the centres, in float64."""

    def to_support_vectors(self, centres: Array) -> Matrix:
        """Convert centres to vectors with the columns and units of the user's rows."""


def build_space(X: Matrix, kernel: Kernel) -> Space:
    """Return a `GaussianSpace` where centres can move, else a `RowSpace`."""
    if kernel.name != "rbf":
        return RowSpace(X, kernel)
    if kernel.scales is not None:
        columns = None
        if sparse.issparse(X):
            columns = np.flatnonzero(kernel.scales) if kernel.scales.any() else np.zeros(1, int)
        scales = kernel.scales if columns is None else kernel.scales[columns]
        return GaussianSpace(X, columns, kernel.gamma * np.square(scales))
    columns = find_used_columns(X) if sparse.issparse(X) else None
    if columns is not None and len(columns) > MAX_MOVABLE_WIDTH:
        return RowSpace(X, kernel)
    return GaussianSpace(X, columns, kernel.gamma)


class RowSpace:
    """A space for any kernel. A centre is the index of a training row."""

    dtype: type[np.floating] = np.float64
    jitter = _FLOAT64_JITTER

    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self.rows, self._build_kernel = X, kernel

    def make_centres(self, indices: Array) -> Array:
        """Return `indices` as they are, since a centre in this space is the index of its row."""
        return indices

    def bind_centres(self, centres: Array) -> Features:
        similarity = self._build_kernel.bind_vectors(self.rows[centres])

        def compute_features(rows: Matrix) -> Array:
            values = np.ones((rows.shape[0], 1 + len(centres)))

            def fill(block: slice) -> None:
                values[block, 1:] = check_finite(similarity(rows[block]))

            run_in_threads(fill, split_into_blocks(*values.shape))
            return values

        return compute_features

    def compute_centre_kernel(self, centres: Array) -> Array:
        return self.bind_centres(centres)(self.rows[centres])[:, 1:]

    def to_support_vectors(self, centres: Array) -> Matrix:
        return self.rows[centres].astype(np.float64)


class GaussianSpace:
    """A space for the RBF kernel. A centre is any point, in coordinates where gamma is 1.

    A row is stored as (x, |x|^2, 1), so that a single matrix product gives all the exponents.
    """

    def __init__(self, X: Matrix, columns: Array | None, gamma: float | Array) -> None:
        """Use only `columns` of sparse rows. `gamma` may have a value for each used column."""
        self._columns, self._width, self._scale = columns, X.shape[1], np.sqrt(gamma)
        if columns is not None:
            X = select_columns(X, columns)
            X = X.toarray() if X.nnz >= _MIN_DENSE_SHARE * X.shape[0] * X.shape[1] else X
        self._origin = np.zeros(X.shape[1]) if sparse.issparse(X) else compute_column_means(X)
        with np.errstate(over="ignore"):
            self.rows, squares = self._augment_rows(X, np.float32)
        fits_float32 = _FLOAT32_RANGE[0] < squares.mean() and squares.max() < _FLOAT32_RANGE[1]
        self.dtype: type[np.floating] = np.float32 if fits_float32 else np.float64
        self.jitter = _FLOAT32_JITTER if fits_float32 else _FLOAT64_JITTER
        if not fits_float32:
            self.rows, squares = self._augment_rows(X, np.float64)
        self._radius = np.sqrt(check_finite(squares).max())

    def _augment_rows(self, X: Matrix, dtype: type[np.floating]) -> tuple[Matrix, Array]:
        """Return the scaled rows as (x, |x|^2, 1), and their squared norms."""
        if sparse.issparse(X):
            scaled = scale_columns(X, np.broadcast_to(self._scale, X.shape[1])).astype(dtype)
            squares = compute_squared_norms(scaled)
            extra = sparse.csr_array(np.column_stack([squares, np.ones_like(squares)]))
            return sparse.hstack([scaled, extra], format="csr"), squares
        rows, squares = np.empty((len(X), X.shape[1] + 2), dtype), np.empty(len(X), dtype)

        @np.errstate(over="ignore")
        def fill(block: slice) -> None:
            rows[block, :-2] = (X[block] - self._origin) * self._scale
            squares[block] = compute_squared_norms(rows[block, :-2])
            rows[block, -2], rows[block, -1] = squares[block], 1

        run_in_threads(fill, split_into_blocks(*X.shape))
        return rows, squares

    def make_centres(self, indices: Array) -> Array:
        return to_dense(self.rows[indices])[:, :-2].astype(np.float64)

    def bind_centres(self, centres: Array) -> Features:
        squares = np.square(centres).sum(axis=1)
        factors = np.zeros((self.rows.shape[1], 1 + len(centres)), self.dtype)
        factors[:-2, 1:], factors[-2, 1:], factors[-1, 1:] = 2 * centres.T, -1, -squares
        may_vanish = -((self._radius + np.sqrt(squares.max())) ** 2) < _MIN_EXPONENT

        def exponentiate(exponents: Array) -> Array:
            if may_vanish:
                np.clip(exponents, _MIN_EXPONENT, 0, out=exponents)
            return np.asarray(np.exp(exponents, out=exponents))

        def compute_features(rows: Matrix) -> Array:
            if sparse.issparse(rows):  # slicing them would cost more than it saves
                return exponentiate(rows @ factors)
            values = np.empty((len(rows), factors.shape[1]), self.dtype)
            run_in_threads(
                lambda block: exponentiate(np.matmul(rows[block], factors, out=values[block])),
                split_into_blocks(*values.shape),
            )
            return values

        return compute_features

    def compute_centre_kernel(self, centres: Array) -> Array:
        squares, ones = np.square(centres).sum(axis=1), np.ones(len(centres))
        augmented = np.column_stack([centres, squares, ones])
        exponents = augmented @ np.column_stack([2 * centres, -ones, -squares]).T
        np.clip(exponents, _MIN_EXPONENT, 0, out=exponents)
        return np.asarray(np.exp(exponents, out=exponents))

    def to_support_vectors(self, centres: Array) -> Matrix:
        offsets = np.divide(centres, self._scale, out=np.zeros_like(centres), where=self._scale > 0)
        vectors = offsets + self._origin
        return (
            vectors
            if self._columns is None
            else restore_columns(vectors, self._columns, self._width)
        )
