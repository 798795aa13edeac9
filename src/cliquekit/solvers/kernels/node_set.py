"""A list of nodes, and a set of them with constant-time insertion and removal."""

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
# For a node that must share a variable with NO_NODE. In a kernel, `int` would keep it unsigned.
signed = cast(Callable[[Any], int], np.int64)


class NodeList(NamedTuple):
    nodes: Nodes  # the first `length[0]` are in the list
    length: NDArray[np.int64]


class NodeSet(NamedTuple):
    nodes: Nodes  # the first `length[0]` are in the set
    place: Nodes  # where in `nodes` each of those is
    length: NDArray[np.int64]


def new_node_list(capacity: int, length: int = 0) -> NodeList:
    """The list starts with the first `length` nodes."""
    return NodeList(np.arange(capacity, dtype=np.uint32), np.array([length], np.int64))


def new_node_set(n_nodes: int, *, full: bool = False) -> NodeSet:
    nodes = np.arange(n_nodes, dtype=np.uint32)
    return NodeSet(nodes, nodes.copy(), np.array([n_nodes if full else 0], np.int64))


@helper
def size(group: NodeList | NodeSet) -> int:
    return int(group.length[0])


@view_helper
def items(group: NodeList | NodeSet) -> Nodes:
    return group.nodes[: group.length[0]]


@helper
def contains(group: NodeSet, node: int) -> bool:
    place = group.place[node]
    return bool(place < group.length[0] and group.nodes[place] == node)


@helper
def append(group: NodeList | NodeSet, node: int) -> None:
    group.nodes[np.uint32(group.length[0])] = node
    group.length[0] += 1


@helper
def insert(group: NodeSet, node: int) -> None:
    group.place[node] = group.length[0]
    append(group, node)


@helper
def remove(group: NodeSet, node: int) -> None:
    group.length[0] -= 1
    last = group.nodes[np.uint32(group.length[0])]
    place = group.place[node]
    group.nodes[place] = last
    group.place[last] = place


@helper
def empty(group: NodeList | NodeSet) -> None:
    group.length[0] = 0
