"""A set of nodes with constant-time insertion and removal."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.jit import helper, view_helper

# Unsigned, so that indexing by a node needs no check for a negative index.
Nodes = NDArray[np.uint32]
# For a node that must share a variable with -1. Within a kernel, `int` would keep it unsigned.
signed = cast(Callable[[Any], int], np.int64)


class NodeSet(NamedTuple):
    nodes: Nodes  # the first `length[0]` are in the set
    place: Nodes  # where in `nodes` each of those is
    length: NDArray[np.int64]


def new_node_set(n_nodes: int, *, full: bool = False) -> NodeSet:
    nodes = np.arange(n_nodes, dtype=np.uint32)
    return NodeSet(nodes, nodes.copy(), np.array([n_nodes if full else 0], np.int64))


@helper
def size(group: NodeSet) -> int:
    return int(group.length[0])


@view_helper
def items(group: NodeSet) -> Nodes:
    return group.nodes[: group.length[0]]


@helper
def contains(group: NodeSet, node: int) -> bool:
    place = group.place[node]
    return bool(place < group.length[0] and group.nodes[place] == node)


@helper
def insert(group: NodeSet, node: int) -> None:
    place = np.uint32(group.length[0])
    group.nodes[place] = node
    group.place[node] = place
    group.length[0] += 1


@helper
def remove(group: NodeSet, node: int) -> None:
    group.length[0] -= 1
    last = group.nodes[np.uint32(group.length[0])]
    place = group.place[node]
    group.nodes[place] = last
    group.place[last] = place


@helper
def empty(group: NodeSet) -> None:
    group.length[0] = 0
