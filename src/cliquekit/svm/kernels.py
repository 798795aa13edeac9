"""Compute kernel values between rows and support vectors, in float64."""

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
    compute_squared_norms,
    compute_variance,
    find_used_columns,
    scale_columns,
    select_columns,
    to_dense,
)

KERNELS = ("rbf", "linear", "poly", "laplacian")
DISTANCES = ("difference", "reciprocal", "ratio")

Similarity = Callable[[Matrix], Array]
"""Takes n rows, and gives their (n, m) kernel values against m vectors."""

# Sparse vectors multiply faster as a dense array of their used columns, up to this density.
_MIN_DENSE_SHARE = 0.02
_MIN_EXPONENT = -300  # exp takes ten times as long where its result underflows


@dataclass(frozen=True)
class Kernel:
    """A kernel and its settings: one of SVC's, or the negative of a distance kernel.

    The distance kernels and the equations are those of Brendel and Marujo's paper. A constant added
    to the kernel does not change Eq. 6, so the distance "difference", v - K, is K itself here.
    """

    name: str | Callable[[Matrix, Matrix], Any]
    gamma: float
    degree: int
    coef0: float
    distance: str = "difference"
    metric: str | Callable[[Array, Array], float] = "euclidean"
    v: float = 1.0
    scales: Array | None = None  # factors on the features, applied before the kernel

    def bind_vectors(self, vectors: Matrix) -> Similarity:
        """Return a function from rows to their kernel values against `vectors`.

        The vectors are prepared once, for any number of blocks of rows.
        """
        if (scales := self.scales) is not None:
            unscaled = replace(self, scales=None).bind_vectors(scale_columns(vectors, scales))
            return lambda rows: unscaled(scale_columns(rows, scales))
        if self.distance == "ratio":  # Eq. 9
            distances = _bind_distances(vectors, self.metric)
            return lambda rows: self.v / (self.v + distances(rows)) - 1
        similarity = self._bind_base_kernel(vectors)
        if self.distance == "reciprocal":  # Eq. 7, left
            return lambda rows: -1 / (self.v + similarity(rows))
        return similarity

    def _bind_base_kernel(self, vectors: Matrix) -> Similarity:
        """Do as `bind_vectors`, but leave out the scales and the distance kernel."""
        if callable(self.name):
            return _bind_user_kernel(self.name, vectors)
        if self.name == "laplacian":
            distances = _bind_distances(vectors, "manhattan")
            return lambda rows: _exponentiate(-self.gamma * distances(rows))
        if self.name == "rbf":
            exponents = _bind_squared_distances(vectors, -self.gamma)
            return lambda rows: _exponentiate(exponents(rows))
        products = _bind_dot_products(vectors)
        if self.name == "poly":
            return lambda rows: (self.gamma * products(rows) + self.coef0) ** self.degree
        return products


def _bind_dot_products(vectors: Matrix) -> Similarity:
    """Return a function from rows to their dot products with `vectors`."""
    if not sparse.issparse(vectors):
        transposed = vectors.T.astype(np.float64)
        return lambda rows: np.asarray(rows @ transposed)
    columns = find_used_columns(vectors)
    transposed = select_columns(vectors, columns).T.tocsr().astype(np.float64)
    if vectors.nnz >= _MIN_DENSE_SHARE * vectors.shape[0] * len(columns):
        transposed = transposed.toarray()
    return lambda rows: to_dense(select_columns(rows, columns) @ transposed)


def _bind_squared_distances(vectors: Matrix, factor: float = 1) -> Similarity:
    """Return a function from rows to their squared distances to `vectors`, times `factor`.

    Rounding can take a result a little past 0.
    """
    if sparse.issparse(vectors):
        vectors = vectors.astype(np.float64)
        products, lengths = (
            _bind_dot_products(-2 * factor * vectors),
            factor * compute_squared_norms(vectors),
        )

        def compute_for_sparse(rows: Matrix) -> Array:
            rows = rows.astype(np.float64, copy=False)
            squares = products(rows)
            squares += lengths
            squares += factor * compute_squared_norms(rows)[:, None]
            return squares

        return compute_for_sparse
    # Centre the vectors, because far from the origin |x|^2 + |z|^2 - 2 x.z would cancel to noise.
    origin = vectors.mean(axis=0, dtype=np.float64)
    vectors = vectors - origin
    augmented = factor * np.vstack(
        [-2 * vectors.T, np.ones(len(vectors)), compute_squared_norms(vectors)]
    )

    def compute_for_dense(rows: Matrix) -> Array:
        rows = to_dense(rows) - origin
        return np.asarray(
            np.column_stack([rows, compute_squared_norms(rows), np.ones(len(rows))]) @ augmented
        )

    return compute_for_dense


def _bind_distances(vectors: Matrix, metric: Any) -> Similarity:
    """Return a function from rows to their distances to `vectors`, by `metric`."""
    if metric == "euclidean":
        squares = _bind_squared_distances(vectors)
        return lambda rows: np.sqrt(np.maximum(squares(rows), 0))

    def compute_distances(rows: Matrix) -> Array:
        pair = [rows, vectors]
        # Keep every column, since a user's metric may depend on their positions.
        if callable(metric):
            pair = [*map(to_dense, pair)]
        elif sparse.issparse(rows) or sparse.issparse(vectors):
            pair = [sparse.csr_array(matrix) for matrix in pair]
            columns = np.union1d(*map(find_used_columns, pair))
            pair = [_to_int32_indices(select_columns(matrix, columns)) for matrix in pair]
        pair = [matrix.astype(np.float64, copy=False) for matrix in pair]
        return np.asarray(pairwise_distances(*pair, metric=metric))

    return compute_distances


def _to_int32_indices(matrix: Matrix) -> Matrix:
    """Convert the indices to 32 bits, as scikit-learn's sparse Manhattan distance requires."""
    indices, offsets = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_array((matrix.data, indices, offsets), shape=matrix.shape)


def _bind_user_kernel(function: Callable[[Matrix, Matrix], Any], vectors: Matrix) -> Similarity:
    """Return a function that calls the user's kernel, and checks the shape of its result."""

    def compute_similarity(rows: Matrix) -> Array:
        values = to_dense(function(rows, vectors)).astype(np.float64)
        if values.shape != (rows.shape[0], vectors.shape[0]):
            raise InputError(
                f"the kernel function must take two matrices, here of {rows.shape[0]} and "
                f"{vectors.shape[0]} rows, and give a value for each pair; it gave {values.shape}"
            )
        return values

    return compute_similarity


def resolve_gamma(X: Matrix, gamma: float | str) -> float:
    """Return `gamma` as a number.

    "scale" and "auto" mean what they do in SVC. "learn" gives 1, since the features' scales then
    set the kernel's width.
    """
    if gamma == "learn":
        return 1.0
    if not isinstance(gamma, str):
        return float(gamma)
    spread = compute_variance(X) if gamma == "scale" else 1.0
    return float(1 / (X.shape[1] * spread)) if 0 < spread < np.inf else 1.0


def check_finite(kernel_values: Array) -> Array:
    """Return the kernel values, or raise InputError if any is NaN or infinite."""
    if not np.isfinite(kernel_values).all():
        raise InputError("the kernel gave NaN or an infinite value. Scale the features")
    return kernel_values


def _exponentiate(exponents: Array) -> Array:
    """Apply exp in place, to exponents that are at most 0 but for rounding."""
    np.clip(exponents, _MIN_EXPONENT, 0, out=exponents)
    return np.asarray(np.exp(exponents, out=exponents))
