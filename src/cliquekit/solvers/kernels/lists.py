"""Adjacency lists in the form that kernels read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency
from cliquekit.solvers.kernels.jit import helper, kernel, view_helper
from cliquekit.solvers.kernels.node_set import Nodes


class Lists(NamedTuple):
    """A sorted list of nodes for each node: node v's is `entries[start[v]:stop[v]]`.

    Several nodes may share one list.
    """

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    entries: Nodes


def to_lists(edges: Adjacency) -> Lists:
    """Return a graph's neighbour lists in the form that kernels read, without copying them."""
    return Lists(edges.offsets[:-1], edges.offsets[1:], edges.neighbours)


def list_non_neighbours(edges: Adjacency) -> Adjacency:
    """Return the edges of the complement graph.

    This takes n x n steps, so it suits dense graphs.
    """
    offsets = np.arange(edges.n_nodes + 1) * (edges.n_nodes - 1) - edges.offsets
    others = np.empty(offsets[-1] + 1, np.uint32)
    _write_non_neighbours(to_lists(edges), np.ones(edges.n_nodes, np.uint8), others)
    return Adjacency(offsets, others[:-1])


@kernel
def _write_non_neighbours(
    lists: Lists, is_non_neighbour: NDArray[np.uint8], non_neighbours: Nodes
) -> None:
    """Write each node's non-neighbours into `non_neighbours`, one list after the other.

    `is_non_neighbour` is scratch space, and must start as all ones.
    """
    end = np.uint64(0)
    for node in range(len(is_non_neighbour)):
        is_non_neighbour[node] = 0
        for neighbour in get_list(lists, node):
            is_non_neighbour[neighbour] = 0
        for other in range(len(is_non_neighbour)):
            # Write every node, and advance only past those that count, to avoid a branch.
            non_neighbours[end] = other
            end += is_non_neighbour[other]
            is_non_neighbour[other] = 1


@view_helper
def get_list(lists: Lists, node: int) -> Nodes:
    """Return a view of one node's list."""
    return lists.entries[lists.start[node] : lists.stop[node]]


@helper
def is_in_sorted(sorted_nodes: Nodes, node: int) -> bool:
    """Return whether a sorted array contains `node`, by binary search."""
    low, high = 0, len(sorted_nodes)
    while low < high:
        middle = (low + high) >> 1
        if sorted_nodes[middle] < node:
            low = middle + 1
        else:
            high = middle
    return bool(low < len(sorted_nodes) and sorted_nodes[low] == node)
