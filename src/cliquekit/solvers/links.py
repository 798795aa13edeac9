"""A graph laid out for local search, so that a move walks the shorter of two lists."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.solvers.jit import helper, view_helper
from cliquekit.solvers.node_set import Nodes

# Neighbour lists must be walked again to find the next moves, so they pay only below this density.
_SPARSE_DENSITY = 0.25
# Up to here the cosines of a feature graph are computed once (512 MB); beyond, at each move.
_MAX_TABULATED_ROWS = 8192

_NO_MATRIX = np.zeros((0, 0))


class Links(NamedTuple):
    """Node v's list, `listed[start[v]:stop[v]]`, is sorted.

    It holds v's neighbours if the graph is sparse, and otherwise its non-neighbours (in a feature
    graph that is v's whole group, v included). At most one of the last three fields is filled.
    """

    is_sparse: bool
    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    listed: Nodes
    listed_weight: NDArray[np.float64] = np.zeros(0)  # parallel to `listed`
    weight_matrix: NDArray[np.float64] = _NO_MATRIX  # 0 where there is no edge
    vectors: NDArray[np.float64] = _NO_MATRIX


def links_of(graph: Graph) -> Links:
    edges = graph.edges
    if isinstance(edges, GroupedFeatures):
        return _feature_links(edges)
    if isinstance(edges, Complement):
        return _links_from(edges.missing, is_sparse=False)
    if 2 * edges.n_edges < _SPARSE_DENSITY * edges.n_nodes**2:
        links = _links_from(edges, is_sparse=True)
        if edges.weight is None:
            return links
        return links._replace(listed_weight=edges.weight.astype(np.float64))
    links = _links_from(edges.inverted(), is_sparse=False)
    if edges.weight is None:
        return links
    matrix = np.zeros((edges.n_nodes, edges.n_nodes))
    matrix[edges.owners(), edges.neighbours] = edges.weight
    return links._replace(weight_matrix=matrix)


def _links_from(lists: Adjacency, *, is_sparse: bool) -> Links:
    return Links(is_sparse, lists.offsets[:-1], lists.offsets[1:], lists.neighbours)


def _feature_links(features: GroupedFeatures) -> Links:
    groups, offsets = features.group_of, features.offsets
    links = Links(False, offsets[groups], offsets[groups + 1], features.members)
    vectors = features.vectors.astype(np.float64, copy=False)
    if len(vectors) > _MAX_TABULATED_ROWS:
        return links._replace(vectors=vectors)
    cosines = vectors @ vectors.T
    cosines[groups[:, None] == groups] = 0
    return links._replace(weight_matrix=cosines)


@view_helper
def list_of(links: Links, node: int) -> Nodes:
    return links.listed[links.start[node] : links.stop[node]]


@helper
def are_adjacent(links: Links, node: int, other: int) -> bool:
    return holds(list_of(links, node), other) == links.is_sparse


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
