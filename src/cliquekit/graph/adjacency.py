"""Store edges as neighbour lists, or as the complement of such lists."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit.graph.weights import Weights, sum_exactly


class ConflictingEdgeError(InputError):
    """One edge is listed with two different weights.

    `rows` has the two positions in the edge list, so that a file's reader can name the lines.
    """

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
        """Build neighbour lists from (m, 2) indices into `labels`, dropping loops and repeats.

        Raise ConflictingEdgeError if an edge is repeated with another weight.
        """
        # Pack each direction of an edge into one integer, with the tail in the upper 32 bits and
        # the head in the lower, so that one sort orders all lists. Work in place, because
        # allocating large arrays is slow.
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
        """Build neighbour lists from a symmetric boolean matrix whose diagonal is all false."""
        return cls(
            np.append(0, is_edge.sum(axis=1).cumsum()), is_edge.nonzero()[1].astype(np.uint32)
        )

    @property
    def n_nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_edges(self) -> int:
        return len(self.neighbours) // 2

    def get_neighbours(self, node: int) -> NDArray[np.uint32]:
        """Return the sorted neighbours of `node`."""
        return self.neighbours[self.offsets[node] : self.offsets[node + 1]]

    def list_tails(self) -> NDArray[np.int64]:
        """Return, for each entry of `neighbours`, the node whose list it is in."""
        return np.repeat(np.arange(self.n_nodes), np.diff(self.offsets))

    def induce_subgraph(self, nodes: NDArray[np.int64]) -> "Adjacency":
        """Return the subgraph induced by the sorted `nodes`, which are renumbered from 0."""
        is_kept, degree = np.zeros(self.n_nodes, bool), np.diff(self.offsets)
        is_kept[nodes] = True
        is_kept_entry = is_kept.repeat(degree)
        heads = self.neighbours[is_kept_entry]
        inner_entries = np.flatnonzero(is_kept[heads])
        offsets = inner_entries.searchsorted(np.append(0, degree[nodes].cumsum()))
        new_index = (np.cumsum(is_kept) - 1).astype(np.uint32)
        weight = None if self.weight is None else self.weight[is_kept_entry][inner_entries]
        return Adjacency(offsets, new_index[heads[inner_entries]], weight)

    def count_edges_to(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], Weights]:
        """Return, for every node, the number of its edges to `nodes` and their total weight."""
        starts, lengths = self.offsets[nodes], self.offsets[nodes + 1] - self.offsets[nodes]
        n_before = np.cumsum(lengths) - lengths
        entries = np.repeat(starts - n_before, lengths) + np.arange(lengths.sum())
        totals = np.zeros(self.n_nodes, np.int64 if self.weight is None else self.weight.dtype)
        if self.weight is not None:
            np.add.at(totals, self.neighbours[entries], self.weight[entries])
        return np.bincount(self.neighbours[entries], minlength=self.n_nodes), totals

    def sum_edge_weights(self, clique: NDArray[np.int64]) -> float:
        """Return the total weight of the edges among the sorted nodes of `clique`."""
        if self.weight is None:
            return 0
        weights = [self.weight[:0]]
        for rank, node in enumerate(clique.tolist()):
            start, stop = self.offsets[node : node + 2]
            positions = np.searchsorted(self.neighbours[start:stop], clique[:rank])
            weights.append(self.weight[start + positions])
        return sum_exactly(np.concatenate(weights))


@dataclass(frozen=True, eq=False)
class Complement:
    """An unweighted edge between every two nodes, except those that `missing` joins."""

    missing: Adjacency

    @property
    def n_edges(self) -> int:
        n_nodes = self.missing.n_nodes
        return n_nodes * (n_nodes - 1) // 2 - self.missing.n_edges

    def induce_subgraph(self, nodes: NDArray[np.int64]) -> "Complement":
        """Return the subgraph induced by the sorted `nodes`, which are renumbered from 0."""
        return Complement(self.missing.induce_subgraph(nodes))

    def count_edges_to(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], Weights]:
        """Return, for every node, the number of its edges to `nodes` and their total weight, 0."""
        n_missing, zeros = self.missing.count_edges_to(nodes)
        n_missing[nodes] += 1  # a node has no edge to itself
        return len(nodes) - n_missing, zeros

    def sum_edge_weights(self, clique: NDArray[np.int64]) -> float:
        """Return 0, since the edges of a complement have no weights."""
        return 0
