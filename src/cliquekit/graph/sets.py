"""Edges that follow from sets of items: two sets are joined if they share no item."""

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
_MATRIX_DOUBT = (
    "these could be the rows of a matrix, or sets of the items 0 and 1. Give a matrix as a NumPy "
    "array of bool, and sets as Python sets"
)


@dataclass(frozen=True, eq=False)
class SetFamily:
    """Set s holds `items[offsets[s]:offsets[s + 1]]`, each once. Items are numbered from 0."""

    offsets: NDArray[np.int64]
    items: NDArray[np.uint32]
    n_items: int

    @classmethod
    def from_pairs(cls, sets: NDArray[Any], items: NDArray[Any], n_sets: int) -> "SetFamily":
        """Build from the numbers of a set and of an item for each membership, in any order."""
        check_node_count(n_sets)
        used, items = np.unique(items, return_inverse=True)
        pairs = np.sort(sets.astype(np.int64) << 32 | items)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        offsets = pairs.searchsorted(np.arange(n_sets + 1) << 32)
        return cls(offsets, pairs.astype(np.uint32), len(used))

    @property
    def n_sets(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def n_edges(self) -> int:
        """Count the edges. That takes time for each conflict, so no search asks for it."""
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
        n_own_entries = np.append(0, np.cumsum(np.diff(self.offsets) > 0))
        others = sharing.indices[sharing.indices != owners].astype(np.uint32)
        return Adjacency(sharing.indptr - n_own_entries, others)

    def among(self, nodes: NDArray[np.int64]) -> "SetFamily":
        kept = self.to_matrix()[nodes]
        return SetFamily(kept.indptr.astype(np.int64), kept.indices.astype(np.uint32), self.n_items)

    def edges_to(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], Weights]:
        incidence = self.to_matrix()
        n_missing = np.diff((incidence @ incidence[nodes].T).indptr).astype(np.int64)
        n_missing[nodes] += np.diff(self.offsets)[nodes] == 0  # no set has an edge to itself
        return len(nodes) - n_missing, np.zeros(self.n_sets, np.int64)

    def weight_within(self, clique: NDArray[np.int64]) -> float:
        return 0


def convert_sets(sets: Any) -> tuple[Sequence[Hashable], SetFamily]:
    """Return the labels and the family for what `Graph.from_sets` is given."""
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
    """Refuse gaps, and the rows of a matrix. Either would make all the sets conflict."""
    for item in items:
        is_itself = item == item  # NaN is not, and pandas's NA does not say
        if item is None or not (isinstance(is_itself, bool | np.bool_) and is_itself):
            raise InputError(f"a set holds {item!r}, which names no item: leave the gaps out")
    has_flags = any(isinstance(item, bool | np.bool_) for item in items)
    if len(items) <= 2 and {*items} <= {0, 1} and (max_size > 2 or has_flags):
        raise InputError(_MATRIX_DOUBT)


def order_weights(weights: Any, labels: Sequence[Hashable]) -> Any:
    """Put a mapping's weights into the labels' order. A pandas Series may count as one."""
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
    """A dense array may also list items. But then no row of three would be all 0s and 1s."""
    if not isinstance(sets, np.ndarray):
        return hasattr(sets, "tocsr")
    is_binary = sets.ndim == 2 and sets.dtype.kind in "iuf" and bool(np.isin(sets, (0, 1)).all())
    if is_binary and sets.size and sets.shape[1] <= 2:
        raise InputError(_MATRIX_DOUBT)
    return sets.dtype == bool or is_binary


def _number_items(label: Hashable, members: Any, numbers: dict[Hashable, int]) -> Iterator[int]:
    if isinstance(members, str | bytes) or not isinstance(members, Iterable):
        raise InputError(f"set {label!r} must be a list of items, such as [{members!r}]")
    for item in members:
        try:
            yield numbers.setdefault(item, len(numbers))
        except TypeError:
            raise InputError(f"set {label!r} holds {item!r}, which is not hashable") from None
