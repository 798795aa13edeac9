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
        tails, heads = pairs.take(rows, axis=0).T
        arcs = np.concatenate([tails * n_nodes + heads, heads * n_nodes + tails])
        if weight is None:
            arcs.sort()
        else:
            order = np.argsort(arcs)
            arcs, rows = arcs[order], np.tile(rows, 2)[order]
        is_new = np.ones(len(arcs), bool)
        is_new[1:] = arcs[1:] != arcs[:-1]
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
        return cls._from_arcs(arcs[is_new], n_nodes, weight)

    @classmethod
    def from_mask(cls, is_edge: NDArray[np.bool_]) -> "Adjacency":
        """Build from a symmetric matrix with nothing on its diagonal."""
        return cls._from_arcs(np.flatnonzero(is_edge), len(is_edge), None)

    @classmethod
    def _from_arcs(
        cls, arcs: NDArray[np.int64], n_nodes: int, weight: Weights | None
    ) -> "Adjacency":
        """`arcs` are sorted places in the n x n matrix, and are used up."""
        row_starts = np.arange(n_nodes + 1) * n_nodes
        offsets = arcs.searchsorted(row_starts)
        arcs -= row_starts[:-1].repeat(offsets[1:] - offsets[:-1])
        return cls(offsets, arcs.astype(np.uint32), weight)

    @property
    def n_nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_edges(self) -> int:
        return len(self.neighbours) // 2

    def owners(self) -> NDArray[np.int64]:
        """For each entry of `neighbours`, the node whose list it is in."""
        return np.repeat(np.arange(self.n_nodes), np.diff(self.offsets))

    def among(self, nodes: NDArray[np.int64]) -> "Adjacency":
        """The edges between the sorted `nodes`, which are renumbered from 0."""
        is_kept = np.zeros(self.n_nodes, bool)
        is_kept[nodes] = True
        is_inner = is_kept[self.neighbours] & np.repeat(is_kept, np.diff(self.offsets))
        n_before = np.concatenate([[0], np.cumsum(is_inner)])
        offsets = np.append(n_before[self.offsets[nodes]], n_before[-1])
        number_of = (np.cumsum(is_kept) - 1).astype(np.uint32)
        weight = None if self.weight is None else self.weight[is_inner]
        return Adjacency(offsets, number_of[self.neighbours[is_inner]], weight)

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
