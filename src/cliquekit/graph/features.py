"""Derive edges from feature vectors, without storing them: the graph of Rao et al., section 3."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cliquekit._io.errors import InputError
from cliquekit.graph.adjacency import Adjacency


@dataclass(frozen=True, eq=False)
class GroupedFeatures:
    """Implicit edges that join every two rows of different groups, weighted by their cosine.

    Group g holds the rows `members[offsets[g]:offsets[g + 1]]`, in rising order.
    """

    vectors: NDArray[np.floating[Any]]  # (n, d) unit rows; float32 stays float32, to save memory
    group_of: NDArray[np.int64]
    offsets: NDArray[np.int64]
    members: NDArray[np.uint32]

    @classmethod
    def from_rows(cls, features: ArrayLike, groups: ArrayLike) -> "GroupedFeatures":
        """Build from a matrix with a feature vector in each row, and each row's group label."""
        vectors = _normalise_rows(features)
        return cls._from_unit_rows(vectors, _number_groups(groups, len(vectors)))

    @classmethod
    def _from_unit_rows(
        cls, vectors: NDArray[Any], group_of: NDArray[np.int64]
    ) -> "GroupedFeatures":
        """Build from rows of unit length and each row's group number, counted from 0."""
        offsets = np.concatenate([[0], np.cumsum(np.bincount(group_of))]).astype(np.int64)
        members = np.argsort(group_of, kind="stable").astype(np.uint32)
        return cls(vectors, group_of, offsets, members)

    @property
    def n_groups(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_edges(self) -> int:
        return (len(self.vectors) ** 2 - int(np.square(np.diff(self.offsets)).sum())) // 2

    def to_adjacency(self) -> Adjacency:
        """Return all edges as neighbour lists weighted by cosine. This takes n x n memory."""
        is_edge = self.group_of[:, None] != self.group_of
        vectors = self.vectors.astype(np.float64, copy=False)
        return replace(Adjacency.from_mask(is_edge), weight=(vectors @ vectors.T)[is_edge])

    def induce_subgraph(self, nodes: NDArray[np.int64]) -> "GroupedFeatures":
        """Return the subgraph induced by `nodes`, with nodes and groups renumbered from 0."""
        _, group_of = np.unique(self.group_of[nodes], return_inverse=True)
        return self._from_unit_rows(self.vectors[nodes], group_of)

    def count_edges_to(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """Return, for every row, the number of its edges to `nodes` and the sum of its cosines.

        The sum is over all of `nodes`, so it equals the edges' weight only for a row that shares a
        group with none of them.
        """
        n_in_same_group = np.bincount(self.group_of[nodes], minlength=self.n_groups)[self.group_of]
        return len(nodes) - n_in_same_group, self.vectors @ self.vectors[nodes].sum(0, np.float64)

    def sum_edge_weights(self, clique: NDArray[np.int64]) -> float:
        """Sum the cosines between all pairs of rows of `clique`, in time linear in its size."""
        rows = self.vectors[clique].astype(np.float64)
        return float(np.vdot(rows[1:], np.cumsum(rows[:-1], axis=0)))


def _normalise_rows(features: ArrayLike) -> NDArray[np.floating[Any]]:
    """Return a copy of `features` with each row scaled to length 1.

    Raise InputError unless it is a matrix of finite numbers with no row of zeros.
    """
    try:
        matrix = np.asarray(features)
        dtype = np.float32 if matrix.dtype in (np.float16, np.float32) else np.float64
        vectors: NDArray[Any] = np.array(matrix, dtype=dtype, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be a dense matrix of numbers ({error})") from error
    if vectors.ndim != 2:
        raise InputError(f"features must have one row for each node, got shape {vectors.shape}")
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    is_usable = np.isfinite(lengths) & (lengths > 0)
    if not is_usable.all():
        row = int(np.argmin(is_usable))
        fault = "is all zeros" if lengths[row] == 0 else "holds NaN or an infinite value"
        raise InputError(f"row {row} of features {fault}, so it has no cosine with other rows")
    vectors /= lengths[:, None]
    return vectors


def _number_groups(groups: ArrayLike, n_rows: int) -> NDArray[np.int64]:
    """Return each row's group as a number from 0, in the order in which the labels first occur."""
    names = np.asarray(groups, dtype=object)
    if names.shape != (n_rows,):
        raise InputError(f"groups needs one label for each of {n_rows} rows, got {names.shape}")
    numbers: dict[Any, int] = {}
    group_of = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)
    if any(name != name for name in numbers):
        raise InputError("groups holds NaN: every row must belong to a group")
    return group_of
