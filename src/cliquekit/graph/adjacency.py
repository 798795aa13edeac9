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
        # An arc is its tail and its head in one word. Work in place, as fresh memory is slow.
        arcs = np.left_shift(pairs.T, 32, order="C")
        arcs |= pairs.T[::-1]
        is_loop = arcs[0] == arcs[1]
        arcs[:, is_loop] = -1
        arcs, n_dropped = arcs.ravel(), 2 * np.count_nonzero(is_loop)
        if weight is None:
            arcs.sort()
            arcs = arcs[n_dropped:]
        else:
            order = np.argsort(arcs)[n_dropped:]
            arcs, rows = arcs[order], order % max(len(pairs), 1)
        is_new = np.empty(len(arcs), bool)
        is_new[:1] = True
        np.not_equal(arcs[1:], arcs[:-1], out=is_new[1:])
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
        if np.count_nonzero(is_new) < len(arcs):
            arcs = arcs[is_new]
        offsets = arcs.searchsorted(np.arange(0, (len(labels) + 1) << 32, 1 << 32))
        return cls(offsets, arcs.astype(np.uint32), weight)

    @classmethod
    def from_mask(cls, is_edge: NDArray[np.bool_]) -> "Adjacency":
        """Build from a symmetric matrix with nothing on its diagonal."""
        return cls(
            np.append(0, is_edge.sum(axis=1).cumsum()), is_edge.nonzero()[1].astype(np.uint32)
        )

    @property
    def n_nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_edges(self) -> int:
        return len(self.neighbours) // 2

    def of(self, node: int) -> NDArray[np.uint32]:
        return self.neighbours[self.offsets[node] : self.offsets[node + 1]]

    def owners(self) -> NDArray[np.int64]:
        """For each entry of `neighbours`, the node whose list it is in."""
        return np.repeat(np.arange(self.n_nodes), np.diff(self.offsets))

    def among(self, nodes: NDArray[np.int64]) -> "Adjacency":
        """The edges between the sorted `nodes`, which are renumbered from 0."""
        is_kept, degree = np.zeros(self.n_nodes, bool), np.diff(self.offsets)
        is_kept[nodes] = True
        is_listed = is_kept.repeat(degree)
        listed = self.neighbours[is_listed]
        inner = np.flatnonzero(is_kept[listed])
        offsets = inner.searchsorted(np.append(0, degree[nodes].cumsum()))
        number_of = (np.cumsum(is_kept) - 1).astype(np.uint32)
        weight = None if self.weight is None else self.weight[is_listed][inner]
        return Adjacency(offsets, number_of[listed[inner]], weight)

    def edges_to(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], Weights]:
        """For every node, the number of its edges to `nodes`, and their total weight."""
        starts, lengths = self.offsets[nodes], self.offsets[nodes + 1] - self.offsets[nodes]
        n_before = np.cumsum(lengths) - lengths
        entries = np.repeat(starts - n_before, lengths) + np.arange(lengths.sum())
        totals = np.zeros(self.n_nodes, np.int64 if self.weight is None else self.weight.dtype)
        if self.weight is not None:
            np.add.at(totals, self.neighbours[entries], self.weight[entries])
        return np.bincount(self.neighbours[entries], minlength=self.n_nodes), totals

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

    def among(self, nodes: NDArray[np.int64]) -> "Complement":
        return Complement(self.missing.among(nodes))

    def edges_to(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], Weights]:
        n_missing, zeros = self.missing.edges_to(nodes)
        n_missing[nodes] += 1  # a node has no edge to itself
        return len(nodes) - n_missing, zeros

    def weight_within(self, clique: NDArray[np.int64]) -> float:
        return 0
