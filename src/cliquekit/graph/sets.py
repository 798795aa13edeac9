"""Derive edges from sets of items: two sets are joined if they share no item."""

from array import array
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit.graph.adjacency import Adjacency
from cliquekit.graph.weights import Weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ENTRIES_PER_BLOCK = 4_000_000
_AMBIGUOUS_MATRIX_MESSAGE = (
    "these could be the rows of a matrix, or sets of the items 0 and 1. Give a matrix as a NumPy "
    "array of bool, and sets as Python sets"
)


@dataclass(frozen=True, eq=False)
class SetFamily:
    """Sets of items, as the nodes of a graph in which two sets are joined if they are disjoint.

    Set s holds `items[offsets[s]:offsets[s + 1]]`, each once. Items are numbered from 0.
    """

    offsets: NDArray[np.int64]
    items: NDArray[np.uint32]
    n_items: int

    @classmethod
    def from_pairs(cls, sets: NDArray[Any], items: NDArray[Any], n_sets: int) -> "SetFamily":
        """Build from parallel arrays, in any order, which say that set `sets[i]` has `items[i]`."""
        check_node_count(n_sets)
        distinct_items, items = np.unique(items, return_inverse=True)
        pairs = np.sort(sets.astype(np.int64) << 32 | items)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        offsets = pairs.searchsorted(np.arange(n_sets + 1) << 32)
        return cls(offsets, pairs.astype(np.uint32), len(distinct_items))

    @property
    def n_sets(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def n_edges(self) -> int:
        """The number of pairs of sets that share no item.

        Counting takes time for each pair that does share one, so no search asks for it.
        """
        n_blocks = self.estimate_conflict_entries() // _ENTRIES_PER_BLOCK + 1
        incidence, ends = self.to_matrix(), np.linspace(0, self.n_sets, n_blocks + 1).astype(int)
        by_item = incidence.T.tocsr()
        n_sharing = sum((incidence[rows] @ by_item).nnz for rows in map(slice, ends, ends[1:]))
        n_empty = np.count_nonzero(np.diff(self.offsets) == 0)
        return int(self.n_sets**2 - n_sharing - n_empty) // 2

    def to_matrix(self) -> "csr_array":
        """Return the incidence matrix, which has a row for each set."""
        from scipy.sparse import csr_array

        entries = np.ones(len(self.items), bool), self.items, self.offsets
        return csr_array(entries, (self.n_sets, self.n_items))

    def estimate_conflict_entries(self) -> int:
        """Return an upper bound on the length of the lists that `list_conflicts` makes."""
        n_holders = np.bincount(self.items)
        return min(int(n_holders @ (n_holders - 1)), self.n_sets**2)

    def list_conflicts(self) -> Adjacency:
        """List, for each set, the others with which it shares an item."""
        incidence = self.to_matrix()
        sharing = (incidence @ incidence.T).tocsc()  # symmetric, and transposing sorts its lists
        owners = np.arange(self.n_sets, dtype=np.int32).repeat(np.diff(sharing.indptr))
        n_diagonal_entries = np.append(0, np.cumsum(np.diff(self.offsets) > 0))
        others = sharing.indices[sharing.indices != owners].astype(np.uint32)
        return Adjacency(sharing.indptr - n_diagonal_entries, others)

    def induce_subgraph(self, nodes: NDArray[np.int64]) -> "SetFamily":
        """Return just the sets `nodes`, renumbered from 0. Items keep their numbers."""
        rows = self.to_matrix()[nodes]
        return SetFamily(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), self.n_items)

    def count_edges_to(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], Weights]:
        """Return, for every set, the number of its edges to `nodes` and their weight, 0."""
        incidence = self.to_matrix()
        n_missing = np.diff((incidence @ incidence[nodes].T).indptr).astype(np.int64)
        n_missing[nodes] += np.diff(self.offsets)[nodes] == 0  # no set has an edge to itself
        return len(nodes) - n_missing, np.zeros(self.n_sets, np.int64)

    def sum_edge_weights(self, clique: NDArray[np.int64]) -> float:
        """Return 0, since the edges between sets have no weights."""
        return 0


def convert_sets(sets: Any) -> tuple[Sequence[Hashable], SetFamily]:
    """Convert a sequence of sets, a mapping to sets or an incidence matrix to labels and a family.

    The labels are the mapping's keys, or else the indices.
    """
    if _is_incidence_matrix(sets):
        if sets.ndim != 2:
            raise InputError(f"the matrix needs a row for each set, but its shape is {sets.shape}")
        rows, columns = sets.nonzero()
        return range(sets.shape[0]), SetFamily.from_pairs(rows, columns, sets.shape[0])
    if isinstance(sets, str) or not isinstance(sets, Iterable) or hasattr(sets, "columns"):
        raise InputError(
            f"sets must be a list of sets, a mapping to sets or a sparse matrix, not a "
            f"{type(sets).__name__}. For a table, give table.groupby('set')['item'].agg(list)"
        )
    is_labelled = hasattr(sets, "items")
    labels, items, sizes = [], array("q"), array("q")
    numbers: dict[Hashable, int] = {}
    for label, members in cast(Any, sets).items() if is_labelled else enumerate(sets):
        n_before = len(items)
        items.extend(_number_items(label, members, numbers))
        labels.append(label)
        sizes.append(len(items) - n_before)
    _check_items(numbers, max(sizes, default=0))
    if is_labelled and len(set(labels)) < len(labels):
        raise InputError("two sets have the same label")
    owners = np.arange(len(labels)).repeat(sizes)
    family = SetFamily.from_pairs(owners, np.asarray(items), len(labels))
    return labels if is_labelled else range(len(labels)), family


def _check_items(items: Collection[Hashable], max_size: int) -> None:
    """Raise InputError if an item is None or NaN, or if the sets look like rows of a 0/1 matrix.

    Either mistake would make sets overlap that should not. `max_size` is the longest set's length.
    """
    for item in items:
        equals_itself = item == item  # False for NaN, and not a bool for pandas's NA
        if item is None or not (isinstance(equals_itself, bool | np.bool_) and equals_itself):
            raise InputError(f"a set holds {item!r}, which names no item: leave the gaps out")
    has_flags = any(isinstance(item, bool | np.bool_) for item in items)
    if len(items) <= 2 and {*items} <= {0, 1} and (max_size > 2 or has_flags):
        raise InputError(_AMBIGUOUS_MATRIX_MESSAGE)


def order_weights(weights: Any, labels: Sequence[Hashable]) -> Any:
    """Put weights that are keyed by label into the order of `labels`. Return others as they are.

    A pandas Series counts as keyed by label, unless the sets have no labels, or its index just
    counts from 0 and lacks some of them.
    """
    if not hasattr(weights, "keys"):
        return weights
    # With no labels given, a Series is in the sets' order, even if sorting has shuffled its index.
    is_series = not isinstance(weights, Mapping)
    if is_series and isinstance(labels, range):
        return weights
    if missing := [label for label in labels if label not in weights]:
        if is_series and weights.index.tolist() == [*range(len(labels))]:
            return weights
        raise InputError(f"node_weight has no weight for set {missing[0]!r}")
    return [weights[label] for label in labels]


def _is_incidence_matrix(sets: Any) -> bool:
    """Return whether `sets` is a sparse or 0/1 matrix, as opposed to rows that list items.

    A row of three or more 0s and 1s would repeat an item, so it must be a matrix's. With fewer
    columns a numeric 0/1 array could be either, and raises InputError.
    """
    if not isinstance(sets, np.ndarray):
        return hasattr(sets, "tocsr")
    is_binary = sets.ndim == 2 and sets.dtype.kind in "iuf" and bool(np.isin(sets, (0, 1)).all())
    if is_binary and sets.size and sets.shape[1] <= 2:
        raise InputError(_AMBIGUOUS_MATRIX_MESSAGE)
    return sets.dtype == bool or is_binary


def _number_items(label: Hashable, members: Any, numbers: dict[Hashable, int]) -> Iterator[int]:
    """Yield the number of each item of the set `label`, adding new items to `numbers`."""
    if isinstance(members, str | bytes) or not isinstance(members, Iterable):
        raise InputError(f"set {label!r} must be a list of items, such as [{members!r}]")
    for item in members:
        try:
            yield numbers.setdefault(item, len(numbers))
        except TypeError:
            raise InputError(f"set {label!r} holds {item!r}, which is not hashable") from None
