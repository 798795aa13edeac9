import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers.presolve.fixing import fix_nodes
from cliquekit.solvers.presolve.pruning import prune_nodes

from helpers import branch_and_bound_alone


def skewed_graph(n_nodes, weights, seed):
    rng = np.random.default_rng(seed)
    pairs = (n_nodes * rng.random((2 * n_nodes, 2)) ** 4).astype(int)
    pairs = np.concatenate([pairs, np.column_stack(np.triu_indices(20, 1))])
    return ck.Graph.from_edges(pairs, node_weight=rng.integers(*weights, n_nodes))


@pytest.mark.parametrize("weights", [(1, 2), (1, 200), (-10, 50)])
def test_pruning_drops_nodes_and_keeps_an_optimum(weights):
    for seed in range(5):
        graph = skewed_graph(2000, weights, seed)
        rest = prune_nodes(fix_nodes(graph, None, None, None, graph.n_nodes)).graph
        assert rest.n_nodes < graph.n_nodes
        assert branch_and_bound_alone(rest, 0) == branch_and_bound_alone(graph, 0)


def test_the_answer_is_in_the_users_nodes():
    graph = skewed_graph(30_000, (1, 200), 0)
    result = ck.solve(graph)
    assert (result.weight, result.optimal) == (branch_and_bound_alone(graph, 0), True)
    assert ck.solve(graph, include=result.nodes).weight == result.weight


def test_a_heavy_node_with_no_neighbour_is_kept():
    weight = np.ones(30_000, int)
    weight[-1] = 4
    triangle = ck.Graph.from_edges([(0, 1), (1, 2), (0, 2)], node_weight=weight)
    assert ck.solve(triangle).nodes == [29_999]
