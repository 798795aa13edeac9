import networkx as nx
import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers.running.schedule import SmallSchedule

from helpers import branch_and_bound_alone, network, random_problem


@pytest.mark.parametrize("nodes", [(1, 1), (-5, 20), (1, 200)])
@pytest.mark.parametrize("density", [0.03, 0.07, 0.15])
def test_reductions_keep_an_optimal_independent_set(monkeypatch, nodes, density):
    monkeypatch.setattr(SmallSchedule, "is_suitable", lambda *_: False)
    for seed in range(10):
        problem = random_problem(40, density, seed, nodes=nodes)
        listed = ck.Graph.from_edges(
            nx.complement(network(problem)).edges, node_weight=problem.node_weight
        )
        result = ck.solve(problem.graph().complement())
        assert (result.weight, result.optimal) == (branch_and_bound_alone(listed, 0), True)
        assert not network(problem).subgraph(result.nodes).edges


def test_a_large_tree_is_solved_by_reductions_alone():
    rng, n_nodes = np.random.default_rng(0), 50_000
    parents, weight = rng.integers(np.arange(1, n_nodes)), rng.integers(1, 100, n_nodes)
    tree = ck.Graph.from_edges(
        np.column_stack([parents, np.arange(1, n_nodes)]), node_weight=weight
    )
    with_it, without_it = weight.tolist(), [0] * n_nodes
    for child in range(n_nodes - 1, 0, -1):
        with_it[parents[child - 1]] += without_it[child]
        without_it[parents[child - 1]] += max(with_it[child], without_it[child])
    result = ck.solve(tree.complement())
    assert (result.weight, result.optimal, result.steps) == (
        max(with_it[0], without_it[0]),
        True,
        0,
    )
