"""Proofs on graphs too large for brute force, against networkx."""

import networkx as nx
import numpy as np
import pytest

import cliquekit as ck
from cliquekit.graph import Adjacency
from cliquekit.solvers.bounds import colour_graph
from cliquekit.solvers.exact.roots import build_roots

from helpers import branch_and_bound_alone, network, random_problem


@pytest.mark.parametrize("nodes", [(1, 1), (1, 3), (1, 200)])
@pytest.mark.parametrize(("n_nodes", "density"), [(35, 0.9), (55, 0.7), (100, 0.4), (200, 0.1)])
def test_node_weights(n_nodes, density, nodes):
    for seed in range(8):
        problem = random_problem(n_nodes, density, seed, nodes=nodes)
        optimum = nx.max_weight_clique(network(problem))[1]
        assert branch_and_bound_alone(problem.graph(), 0) == optimum
        assert branch_and_bound_alone(problem.graph(), optimum - 1) == optimum


@pytest.mark.parametrize("edges", [(1, 50), (-30, 50), (-50, 0)])
def test_edge_weights(edges):
    for seed in range(8):
        problem = random_problem(32, 0.6, seed, nodes=(-20, 60), edges=edges)
        optimum = problem.optimum()
        assert branch_and_bound_alone(problem.graph(), optimum - 1) == optimum


@pytest.mark.parametrize("edges", [(0, 0), (1, 50)])
def test_subproblems_of_several_words_agree_with_local_search(edges):
    graph = random_problem(330, 0.5, edges=edges).graph()
    weight = ck.solve(graph, method="tabu", max_steps=300_000, time_limit=None).weight
    assert branch_and_bound_alone(graph, weight - 1) == weight


def test_subproblems_are_no_larger_than_the_densest_core():
    for seed in range(5):
        network = nx.powerlaw_cluster_graph(400, 2 + seed, 0.5, seed)
        network.add_edges_from(nx.gnp_random_graph(40, 0.5, seed).edges)
        graph = ck.Graph.from_networkx(network)
        assert isinstance(graph.edges, Adjacency)
        roots = build_roots(graph.edges, np.ones(400), colour_graph(graph))
        assert np.diff(roots.offsets).max() == max(nx.core_number(network).values())


def test_exact_proves_a_large_complement_with_or_without_a_limit_on_size():
    grid = ck.Graph.from_networkx(nx.grid_2d_graph(80, 80, periodic=True)).complement()
    result = ck.solve(grid, method="exact", max_size=1000)
    assert (result.weight, result.optimal) == (1000, True)
    result = ck.solve(grid, method="exact")
    assert (result.weight, result.optimal) == (3200, True)


def test_the_bound_falls_but_stays_valid_when_exact_is_cut_short():
    graph = random_problem(200, 0.7).graph()
    full = ck.solve(graph, method="exact", time_limit=None)
    cut = [ck.solve(graph, method="exact", max_steps=full.steps * n // 4) for n in (0, 3)]
    assert full.weight == full.upper_bound < cut[1].upper_bound < cut[0].upper_bound
    assert [result.optimal for result in (*cut, full)] == [False, False, True]
