"""One list of nodes for each node, as kernels read them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency
from cliquekit.solvers.kernels.jit import helper, kernel, view_helper
from cliquekit.solvers.kernels.node_set import Nodes


class Lists(NamedTuple):
    """Node v's list, `listed[start[v]:stop[v]]`, is sorted. Nodes may share a list."""

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    listed: Nodes


def lists_of(edges: Adjacency) -> Lists:
    return Lists(edges.offsets[:-1], edges.offsets[1:], edges.neighbours)


def inverted(edges: Adjacency) -> Adjacency:
    """List the non-neighbours instead. This takes n x n steps, so it suits dense graphs."""
    offsets = np.arange(edges.n_nodes + 1) * (edges.n_nodes - 1) - edges.offsets
    others = np.empty(offsets[-1] + 1, np.uint32)
    _list_others(lists_of(edges), np.ones(edges.n_nodes, np.uint8), others)
    return Adjacency(offsets, others[:-1])


@kernel
def _list_others(lists: Lists, is_other: NDArray[np.uint8], others: Nodes) -> None:
    end = np.uint64(0)
    for node in range(len(is_other)):
        is_other[node] = 0
        for neighbour in list_of(lists, node):
            is_other[neighbour] = 0
        for other in range(len(is_other)):
            others[end] = other  # always written and sometimes kept, which spares a branch
            end += is_other[other]
            is_other[other] = 1


@view_helper
def list_of(lists: Lists, node: int) -> Nodes:
    return lists.listed[lists.start[node] : lists.stop[node]]


@helper
def holds(ordered: Nodes, other: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < other:
            low = middle + 1
        else:
            high = middle
    return bool(low < len(ordered) and ordered[low] == other)
