"""A graph laid out for local search, so that a move walks the shorter of two lists."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Complement, Graph, GroupedFeatures
from cliquekit.graph.graph import density_of
from cliquekit.solvers.jit import helper
from cliquekit.solvers.lists import Lists, holds, inverted, list_of, lists_of

# Neighbour lists must be walked again to find the next moves, so they pay only below this density.
_NEIGHBOUR_LIST_DENSITY = 0.25
# Up to here the cosines of a feature graph are computed once (512 MB); beyond, at each move.
_MAX_TABULATED_ROWS = 8192

_NO_MATRIX = np.zeros((0, 0))


class Links(NamedTuple):
    """A node's list holds its neighbours if the graph is sparse, and otherwise its non-neighbours
    (in a feature graph, its whole group). At most one of the last three fields is filled.
    """

    is_sparse: bool
    lists: Lists
    listed_weight: NDArray[np.float64] = np.zeros(0)  # parallel to `lists.listed`
    weight_matrix: NDArray[np.float64] = _NO_MATRIX  # 0 where there is no edge
    vectors: NDArray[np.float64] = _NO_MATRIX


def links_of(graph: Graph) -> Links:
    edges = graph.edges
    if isinstance(edges, GroupedFeatures):
        return _feature_links(edges)
    if isinstance(edges, Complement):
        return Links(False, lists_of(edges.missing))
    if density_of(graph) < _NEIGHBOUR_LIST_DENSITY:
        links = Links(True, lists_of(edges))
        if edges.weight is None:
            return links
        return links._replace(listed_weight=edges.weight.astype(np.float64))
    links = Links(False, lists_of(inverted(edges)))
    if edges.weight is None:
        return links
    matrix = np.zeros((edges.n_nodes, edges.n_nodes))
    matrix[edges.owners(), edges.neighbours] = edges.weight
    return links._replace(weight_matrix=matrix)


def _feature_links(features: GroupedFeatures) -> Links:
    groups, offsets = features.group_of, features.offsets
    links = Links(False, Lists(offsets[groups], offsets[groups + 1], features.members))
    vectors = features.vectors.astype(np.float64, copy=False)
    if len(vectors) > _MAX_TABULATED_ROWS:
        return links._replace(vectors=vectors)
    cosines = vectors @ vectors.T
    cosines[groups[:, None] == groups] = 0
    return links._replace(weight_matrix=cosines)


@helper
def are_adjacent(links: Links, node: int, other: int) -> bool:
    return holds(list_of(links.lists, node), other) == links.is_sparse
