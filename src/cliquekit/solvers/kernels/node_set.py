"""Lists and sets of nodes for compiled code, and the array types that kernels share."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.kernels.jit import helper, view_helper

# Unsigned, so that indexing by a node needs no check for a negative index.
Nodes = NDArray[np.uint32]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
NO_NODE = -1
# Converts a node that shares a variable with NO_NODE. In a kernel, `int` would leave it unsigned.
to_signed = cast(Callable[[Any], int], np.int64)


class NodeList(NamedTuple):
    """A list of nodes in an array of fixed capacity."""

    nodes: Nodes  # the first `length[0]` are in the list
    length: NDArray[np.int64]


class NodeSet(NamedTuple):
    """A set of nodes with constant-time insertion, removal and membership tests."""

    nodes: Nodes  # the first `length[0]` are in the set
    index_of: Nodes  # each member's index in `nodes`
    length: NDArray[np.int64]


def new_node_list(capacity: int, length: int = 0) -> NodeList:
    """Return a list with room for `capacity` nodes, which holds the nodes 0 to `length` - 1."""
    return NodeList(np.arange(capacity, dtype=np.uint32), np.array([length], np.int64))


def new_node_set(n_nodes: int, *, full: bool = False) -> NodeSet:
    """Return a set for the nodes 0 to `n_nodes` - 1: empty, or with `full` holding them all."""
    nodes = np.arange(n_nodes, dtype=np.uint32)
    return NodeSet(nodes, nodes.copy(), np.array([n_nodes if full else 0], np.int64))


@helper
def count_nodes(collection: NodeList | NodeSet) -> int:
    return int(collection.length[0])


@view_helper
def get_nodes(collection: NodeList | NodeSet) -> Nodes:
    """Return a view of the nodes in a list or set."""
    return collection.nodes[: collection.length[0]]


@helper
def has_node(collection: NodeSet, node: int) -> bool:
    index = collection.index_of[node]
    return bool(index < collection.length[0] and collection.nodes[index] == node)


@helper
def append_node(collection: NodeList | NodeSet, node: int) -> None:
    """Add a node at the end of a list. For a set, use `insert_node`, which also indexes it."""
    collection.nodes[np.uint32(collection.length[0])] = node
    collection.length[0] += 1


@helper
def insert_node(collection: NodeSet, node: int) -> None:
    """Add a node that is not yet in the set."""
    collection.index_of[node] = collection.length[0]
    append_node(collection, node)


@helper
def remove_node(collection: NodeSet, node: int) -> None:
    """Remove a member of the set, by moving the last member into its slot."""
    collection.length[0] -= 1
    last = collection.nodes[np.uint32(collection.length[0])]
    index = collection.index_of[node]
    collection.nodes[index] = last
    collection.index_of[last] = index


@helper
def clear_nodes(collection: NodeList | NodeSet) -> None:
    collection.length[0] = 0
