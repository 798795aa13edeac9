"""A graph laid out for local search, as neighbour or non-neighbour lists, whichever is faster."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.graph.graph import compute_density
from cliquekit.solvers.kernels.jit import helper
from cliquekit.solvers.kernels.lists import (
    Lists,
    get_list,
    is_in_sorted,
    list_non_neighbours,
    to_lists,
)
from cliquekit.solvers.params.searches import LayoutParams

_PARAMS = LayoutParams()
_NO_MATRIX = np.zeros((0, 0))


class GraphLayout(NamedTuple):
    """A graph's lists and edge weights, as the local searches read them.

    A node's list holds its neighbours if the graph is sparse, and otherwise its non-neighbours (in
    a feature graph, its whole group). At most one of the last three fields is filled.
    """

    is_sparse: bool
    lists: Lists
    listed_weight: NDArray[np.float64] = np.zeros(0)  # parallel to `lists.entries`
    weight_matrix: NDArray[np.float64] = _NO_MATRIX  # 0 where there is no edge
    vectors: NDArray[np.float64] = _NO_MATRIX


def build_layout(graph: Graph) -> GraphLayout:
    """Lay a graph out for local search: by neighbours if it is sparse, else by non-neighbours."""
    edges = graph.edges
    if isinstance(edges, GroupedFeatures):
        return _build_feature_layout(edges)
    if isinstance(edges, Complement):
        return GraphLayout(False, to_lists(edges.missing))
    assert isinstance(edges, Adjacency)
    if compute_density(graph) < _PARAMS.neighbour_list_density:
        layout = GraphLayout(True, to_lists(edges))
        if edges.weight is None:
            return layout
        return layout._replace(listed_weight=edges.weight.astype(np.float64))
    layout = GraphLayout(False, to_lists(list_non_neighbours(edges)))
    if edges.weight is None:
        return layout
    matrix = np.zeros((edges.n_nodes, edges.n_nodes))
    matrix[edges.list_tails(), edges.neighbours] = edges.weight
    return layout._replace(weight_matrix=matrix)


def _build_feature_layout(features: GroupedFeatures) -> GraphLayout:
    """Lay a feature graph out for local search, with a table of its cosines if that is small."""
    groups, offsets = features.group_of, features.offsets
    layout = GraphLayout(False, Lists(offsets[groups], offsets[groups + 1], features.members))
    vectors = features.vectors.astype(np.float64, copy=False)
    if len(vectors) > _PARAMS.max_tabulated_rows:
        return layout._replace(vectors=vectors)
    cosines = vectors @ vectors.T
    cosines[groups[:, None] == groups] = 0
    return layout._replace(weight_matrix=cosines)


@helper
def are_adjacent(layout: GraphLayout, node: int, other: int) -> bool:
    return is_in_sorted(get_list(layout.lists, node), other) == layout.is_sparse
