import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import cliquekit as ck
from cliquekit import Graph, InputError

from helpers import edges_of

TRIANGLE_WITH_TAIL = [(0, 1), (1, 2), (0, 2), (2, 3)]
WEIGHTS = np.array([[0, 1, 2, 0], [1, 0, 3, 0], [2, 3, 0, 9], [0, 0, 9, 0]])


def best(graph):
    result = ck.solve(graph)
    return result.nodes, result.weight


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({}, ([0, 1, 2], 3)),
        ({"node_weight": [1, 1, 1, 5]}, ([2, 3], 6)),
        ({"edge_weight": [1, 3, 2, 9]}, ([2, 3], 9)),
        ({"node_weight": [5, 0, 0, 1], "edge_weight": [1, 3, 2, 9]}, ([0, 1, 2], 11)),
        ({"node_weight": [-1, -1, -1, -1]}, ([], 0)),
        ({"node_weight": [1, 1, 1, 1, 7.5]}, ([4], 7.5)),
    ],
)
def test_weights_that_are_not_given(weights, expected):
    nodes, weight = best(Graph.from_edges(TRIANGLE_WITH_TAIL, **weights))
    assert (nodes, weight) == expected
    assert type(weight) is type(expected[1])


@pytest.mark.parametrize("container", [list, set, iter, np.array, lambda e: np.array(e, float)])
def test_edges_come_in_any_container(container):
    assert best(Graph.from_edges(container(TRIANGLE_WITH_TAIL))) == ([0, 1, 2], 3)


def test_loops_and_repeats_are_harmless():
    graph = Graph.from_edges([(0, 1), (1, 0), (1, 1), (0, 1)], edge_weight=[4, 4, 50, 4])
    assert graph.n_edges == 1
    assert best(graph) == ([0, 1], 4)


def test_large_integers_stay_exact():
    assert best(Graph.from_edges([(0, 1)], node_weight=[2**52 + 1, 2]))[1] == 2**52 + 3


def test_input_is_copied():
    weights = np.array([1, 2])
    graph = Graph.from_edges([], node_weight=weights)
    weights[0] = 99
    assert best(pickle.loads(pickle.dumps(graph))) == ([1], 2)


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([(0, -1)], {}, "edge 0 is"),
        ([(0, 1.5)], {}, "whole numbers"),
        ([(0, 1, 2)], {}, "weights go in edge_weight"),
        ([(0, 1), (2,)], {}, "pairs"),
        ([("a", "b")], {}, "from_networkx"),
        ([(0, 3)], {"n_nodes": 3}, "start at 0"),
        ([(0, 10**12)], {}, "nodes"),
        ([(0, 2)], {"node_weight": [1, 2]}, "each of 3 nodes, got 2"),
        ([(0, 1)], {"node_weight": {0: 1, 1: 2}}, "dict"),
        ([(0, 1)], {"edge_weight": [1, 2]}, "each of 1 edges"),
        ([(0, 1)], {"node_weight": [1, np.nan]}, "item 1 is nan"),
        ([(0, 1)], {"node_weight": [1, "2"]}, "not '2'"),
        ([(0, 1)], {"node_weight": [1, None]}, "not None"),
        ([(0, 1)], {"node_weight": [2**53, 1]}, "exact"),
        ([(0, 1)], {"node_weight": [2**63, -1]}, "exact"),
        ([(0, 1)], {"node_weight": [1e308, 1e308]}, "scale"),
        ([(0, 1), (1, 0)], {"edge_weight": [1, 2]}, "two weights, 1 and 2"),
    ],
)
def test_bad_edges_and_weights(edges, options, message):
    with pytest.raises(InputError, match=message):
        Graph.from_edges(edges, **options)


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize(
    "part", [np.array, np.triu, np.tril, lambda m: m + 7 * np.eye(4, dtype=int)]
)
def test_adjacency_forms(container, part):
    matrix = container(part(WEIGHTS))
    assert best(Graph.from_adjacency(matrix)) == ([0, 1, 2], 3)
    assert best(Graph.from_adjacency(matrix, edge_weight=True)) == ([2, 3], 9)
    assert best(Graph.from_adjacency(WEIGHTS > 0, edge_weight=matrix)) == ([2, 3], 9)


def test_a_stored_zero_is_no_edge():
    assert Graph.from_adjacency(sparse.csr_array(([0, 1], ([0, 1], [1, 2])), (3, 3))).n_edges == 1


def test_rounding_is_no_disagreement():
    correlations = np.corrcoef(np.random.default_rng(0).normal(size=(30, 5)))
    assert Graph.from_adjacency(correlations, edge_weight=True).n_edges == 435


@pytest.mark.parametrize(
    ("matrix", "edge_weight", "message"),
    [
        ([[0, 1, 0], [0, 0, 0], [1, 0, 0]], None, "symmetric"),
        ([[0, 1], [2, 0]], True, r"\[0, 1\] is 1, \[1, 0\] is 2"),
        ([[0, 1], [1, 0]], [[0, 1.5], [2.5, 0]], "edge_weight must be symmetric"),
        ([[0, np.nan], [np.nan, 0]], None, "finite"),
        ([[0, 1, 1], [1, 0, 1]], None, "square"),
        ([[0, 1], [1, 0]], np.ones((3, 3)), "shape"),
    ],
)
def test_bad_matrices(matrix, edge_weight, message):
    with pytest.raises(InputError, match=message):
        Graph.from_adjacency(matrix, edge_weight=edge_weight)


def test_networkx_labels_and_attributes():
    G = nx.Graph()
    G.add_nodes_from([("z", {"weight": 1}), ((1, 2), {"weight": 2}), ("é", {"weight": 4})])
    G.add_edges_from([("z", (1, 2), {"pull": 10}), ("é", "z", {"pull": 1}), ("z", "z")])
    assert best(G) == (["z", "é"], 5)
    assert best(Graph.from_networkx(G, edge_weight="pull")) == (["z", (1, 2)], 13)
    assert best(Graph.from_networkx(G, None, "pull")) == (["z", (1, 2)], 10)
    assert best(nx.karate_club_graph())[1] == 5


def test_bad_networkx_graphs():
    G = nx.path_graph(3)
    with pytest.raises(InputError, match="node 0 has no attribute 'wieght'"):
        Graph.from_networkx(G, node_weight="wieght")
    with pytest.raises(InputError, match="edge 0 - 1 has no attribute 'weight'"):
        Graph.from_networkx(G, edge_weight="weight")
    with pytest.raises(InputError, match="to_undirected"):
        Graph.from_networkx(G.to_directed())
    G.nodes[0]["weight"] = 2
    with pytest.raises(InputError, match="node 1 has no attribute"):
        Graph.from_networkx(G)


def test_features_are_joined_across_groups_only():
    graph = Graph.from_features([[2, 0], [1, 0.1], [0, 5], [3, 0]], groups=["a", "a", "b", "c"])
    assert graph.n_edges == 5
    assert best(graph) == ([1, 2, 3], pytest.approx(1.1 / np.hypot(1, 0.1)))


@pytest.mark.parametrize(
    ("features", "groups", "message"),
    [
        ([[1, 0], [0, 0]], [0, 1], "row 1 of features is all zeros"),
        ([[np.nan, 0], [0, 1]], [0, 1], "row 0 of features holds NaN"),
        ([1, 2], [0, 1], "one row for each node"),
        ([[1], [2]], [0], "each of 2 rows"),
        ([[1], [2]], [0, np.nan], "must belong to a group"),
    ],
)
def test_bad_features(features, groups, message):
    with pytest.raises(InputError, match=message):
        Graph.from_features(features, groups)


def test_complement():
    star = Graph.from_edges([(0, 1), (0, 2), (0, 3)], edge_weight=[1, 2, 3])
    with pytest.warns(UserWarning, match="edge weights are dropped"):
        complement = star.complement()
    assert best(complement) == ([1, 2, 3], 3)
    assert best(complement.complement())[1] == 2
    assert best(Graph.from_edges([(0, 1), (0, 2)], node_weight=[5, 2, 2]).complement()) == ([0], 5)


def test_a_sparse_matrix_with_unsorted_indices_gives_its_edges_and_stays_as_it_was():
    matrix = sparse.csr_array(([5, 7, 7, 5], [2, 1, 0, 0], [0, 2, 3, 4]))
    graph = ck.Graph.from_adjacency(matrix, edge_weight=True)
    assert edges_of(graph) == {(0, 1): 7, (0, 2): 5}
    assert matrix.indices.tolist() == [2, 1, 0, 0]
