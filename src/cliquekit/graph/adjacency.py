"""Edges that are listed one by one, and their complement."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit.graph.weights import Weights, add_up


class ConflictingEdgeError(InputError):
    """One edge has two weights. `rows` says where in the edge list, so a reader can name lines."""

    rows: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Sorted neighbour lists: node v's is `neighbours[offsets[v]:offsets[v + 1]]`."""

    offsets: NDArray[np.int64]
    neighbours: NDArray[np.uint32]
    weight: Weights | None = None  # parallel to `neighbours`

    @classmethod
    def from_pairs(
        cls, pairs: NDArray[np.int64], weight: Weights | None, labels: Sequence[Hashable]
    ) -> "Adjacency":
        """Build from (m, 2) indices into `labels`, dropping self-loops and repeated edges."""
        n_nodes = len(labels)
        rows = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
        tails, heads = pairs[rows].T
        arcs = np.concatenate([tails * n_nodes + heads, heads * n_nodes + tails])
        if weight is None:
            arcs.sort()
        else:
            order = np.argsort(arcs)
            arcs, rows = arcs[order], np.tile(rows, 2)[order]
        is_new = np.diff(arcs, prepend=-1) != 0
        if weight is not None:
            conflicts = np.flatnonzero(~is_new[1:] & (np.diff(weight[rows]) != 0))
            if len(conflicts):
                first, second = sorted(rows[conflicts[0] : conflicts[0] + 2].tolist())
                u, v = (labels[node] for node in pairs[first].tolist())
                error = ConflictingEdgeError(
                    f"the edge between {u!r} and {v!r} has two weights, "
                    f"{weight[first]} and {weight[second]}"
                )
                error.rows = (first, second)
                raise error
            weight = weight[rows[is_new]]
        arcs = arcs[is_new]
        offsets = np.searchsorted(arcs, np.arange(n_nodes + 1) * n_nodes)
        return cls(offsets, (arcs % max(n_nodes, 1)).astype(np.uint32), weight)

    @property
    def n_nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_edges(self) -> int:
        return len(self.neighbours) // 2

    def owners(self) -> NDArray[np.int64]:
        """For each entry of `neighbours`, the node whose list it is in."""
        return np.repeat(np.arange(self.n_nodes), np.diff(self.offsets))

    def inverted(self) -> "Adjacency":
        """List the non-neighbours instead. This takes n x n bytes, so it suits dense graphs."""
        is_absent = ~np.eye(self.n_nodes, dtype=bool)
        is_absent[self.owners(), self.neighbours] = False
        offsets = np.concatenate([[0], np.cumsum(is_absent.sum(axis=1))])
        return Adjacency(offsets, np.nonzero(is_absent)[1].astype(np.uint32))

    def weight_within(self, clique: NDArray[np.int64]) -> float:
        """Total weight of the edges among the sorted nodes of `clique`."""
        if self.weight is None:
            return 0
        inner = [self.weight[:0]]
        for rank, node in enumerate(clique.tolist()):
            start, stop = self.offsets[node : node + 2]
            places = np.searchsorted(self.neighbours[start:stop], clique[:rank])
            inner.append(self.weight[start + places])
        return add_up(np.concatenate(inner))


@dataclass(frozen=True, eq=False)
class Complement:
    """An unweighted edge between every two nodes, except those that `missing` joins."""

    missing: Adjacency

    @property
    def n_edges(self) -> int:
        n_nodes = self.missing.n_nodes
        return n_nodes * (n_nodes - 1) // 2 - self.missing.n_edges

    def weight_within(self, clique: NDArray[np.int64]) -> float:
        return 0
