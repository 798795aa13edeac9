"""Kernels: how similar a row is to each support vector, in float64."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

from cliquekit._io.errors import InputError
from cliquekit.svm.matrices import (
    Array,
    Matrix,
    dense,
    narrowed,
    scale_columns,
    squared_norms,
    used_columns,
    variance,
)

KERNELS = ("rbf", "linear", "poly", "laplacian")
DISTANCES = ("difference", "reciprocal", "ratio")

Similarity = Callable[[Matrix], Array]
"""Takes n rows, and gives their (n, m) kernel values against m vectors."""

# Sparse vectors multiply faster as a dense array of their used columns, up to this density.
_MIN_DENSE_SHARE = 0.02
_MIN_EXPONENT = -300  # values that underflow would take ten times as long


@dataclass(frozen=True)
class Kernel:
    """One of SVC's kernels, or minus one of the paper's distance kernels.

    Eq. 6 is blind to a constant added to its kernel, so "difference", v - K, is K itself here.
    """

    name: str | Callable[[Matrix, Matrix], Any]
    gamma: float
    degree: int
    coef0: float
    distance: str = "difference"
    metric: str | Callable[[Array, Array], float] = "euclidean"
    v: float = 1.0
    scales: Array | None = None  # on the features, before the kernel

    def against(self, vectors: Matrix) -> Similarity:
        """Prepare the vectors once, for any number of blocks of rows."""
        if (scales := self.scales) is not None:
            unscaled = replace(self, scales=None).against(scale_columns(vectors, scales))
            return lambda rows: unscaled(scale_columns(rows, scales))
        if self.distance == "ratio":  # Eq. 9
            distances = _distances_to(vectors, self.metric)
            return lambda rows: self.v / (self.v + distances(rows)) - 1
        similarity = self._similarity_to(vectors)
        if self.distance == "reciprocal":  # Eq. 7, left
            return lambda rows: -1 / (self.v + similarity(rows))
        return similarity

    def _similarity_to(self, vectors: Matrix) -> Similarity:
        if callable(self.name):
            return _checked(self.name, vectors)
        if self.name == "laplacian":
            distances = _distances_to(vectors, "manhattan")
            return lambda rows: _exponentiate(-self.gamma * distances(rows))
        if self.name == "rbf":
            exponents = _squared_distances_to(vectors, -self.gamma)
            return lambda rows: _exponentiate(exponents(rows))
        products = _products_with(vectors)
        if self.name == "poly":
            return lambda rows: (self.gamma * products(rows) + self.coef0) ** self.degree
        return products


def _products_with(vectors: Matrix) -> Similarity:
    if not sparse.issparse(vectors):
        transposed = vectors.T.astype(np.float64)
        return lambda rows: np.asarray(rows @ transposed)
    columns = used_columns(vectors)
    transposed = narrowed(vectors, columns).T.tocsr().astype(np.float64)
    if vectors.nnz >= _MIN_DENSE_SHARE * vectors.shape[0] * len(columns):
        transposed = transposed.toarray()
    return lambda rows: dense(narrowed(rows, columns) @ transposed)


def _squared_distances_to(vectors: Matrix, factor: float = 1) -> Similarity:
    """Prepare squared distances, times `factor`. Rounding can take them a little past 0."""
    if sparse.issparse(vectors):
        vectors = vectors.astype(np.float64)
        products, lengths = _products_with(-2 * factor * vectors), factor * squared_norms(vectors)

        def to_sparse_vectors(rows: Matrix) -> Array:
            rows = rows.astype(np.float64, copy=False)
            squares = products(rows)
            squares += lengths
            squares += factor * squared_norms(rows)[:, None]
            return squares

        return to_sparse_vectors
    # Far from the origin, |x|^2 + |z|^2 - 2 x.z would cancel to noise.
    origin = vectors.mean(axis=0, dtype=np.float64)
    vectors = vectors - origin
    lifted = factor * np.vstack([-2 * vectors.T, np.ones(len(vectors)), squared_norms(vectors)])

    def to_dense_vectors(rows: Matrix) -> Array:
        rows = dense(rows) - origin
        return np.asarray(np.column_stack([rows, squared_norms(rows), np.ones(len(rows))]) @ lifted)

    return to_dense_vectors


def _distances_to(vectors: Matrix, metric: Any) -> Similarity:
    if metric == "euclidean":
        squares = _squared_distances_to(vectors)
        return lambda rows: np.sqrt(np.maximum(squares(rows), 0))

    def distances(rows: Matrix) -> Array:
        pair = [rows, vectors]
        if callable(metric):  # it may care which column is which
            pair = [*map(dense, pair)]
        elif sparse.issparse(rows) or sparse.issparse(vectors):
            pair = [sparse.csr_array(matrix) for matrix in pair]
            columns = np.union1d(*map(used_columns, pair))
            pair = [_with_short_indices(narrowed(matrix, columns)) for matrix in pair]
        pair = [matrix.astype(np.float64, copy=False) for matrix in pair]
        return np.asarray(pairwise_distances(*pair, metric=metric))

    return distances


def _with_short_indices(matrix: Matrix) -> Matrix:
    """scikit-learn's sparse Manhattan distance takes 32-bit indices only."""
    indices, offsets = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_array((matrix.data, indices, offsets), shape=matrix.shape)


def _checked(function: Callable[[Matrix, Matrix], Any], vectors: Matrix) -> Similarity:
    def similarity(rows: Matrix) -> Array:
        values = dense(function(rows, vectors)).astype(np.float64)
        if values.shape != (rows.shape[0], vectors.shape[0]):
            raise InputError(
                f"the kernel function must take two matrices, here of {rows.shape[0]} and "
                f"{vectors.shape[0]} rows, and give a value for each pair; it gave {values.shape}"
            )
        return values

    return similarity


def gamma_for(X: Matrix, gamma: float | str) -> float:
    """Resolve "scale" and "auto" as SVC does. With "learn", the features' scales set the width."""
    if gamma == "learn":
        return 1.0
    if not isinstance(gamma, str):
        return float(gamma)
    spread = variance(X) if gamma == "scale" else 1.0
    return float(1 / (X.shape[1] * spread)) if 0 < spread < np.inf else 1.0


def check_finite(kernel_values: Array) -> Array:
    if not np.isfinite(kernel_values).all():
        raise InputError("the kernel gave NaN or an infinite value. Scale the features")
    return kernel_values


def _exponentiate(exponents: Array) -> Array:
    """Apply exp in place, to exponents that are at most 0 but for rounding."""
    np.clip(exponents, _MIN_EXPONENT, 0, out=exponents)
    return np.asarray(np.exp(exponents, out=exponents))
