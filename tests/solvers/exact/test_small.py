import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers.exact.small import SmallSearch

from conflict_graphs import WEIGHTS, conflicts_of, is_optimal, optimum, random_pairs
from helpers import branch_and_bound_alone, python, random_problem


def heaviest(small):
    (counters, _), run_slice, _ = small.search
    counters.step_limit = 10**9
    while not small.is_done:
        counters.work_left = 100  # so that it resumes many times
        run_slice()
    return counters.weight_to_beat


@pytest.mark.parametrize("kind", WEIGHTS)
def test_an_independent_set_is_that_of_brute_force(kind):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        weights = WEIGHTS[kind](rng, 24)
        conflicts = conflicts_of(random_pairs(rng, 24, 2 + 2 * seed), weights)
        weight = heaviest(SmallSearch(*conflicts, are_conflicts=True))
        assert is_optimal(weight, optimum(conflicts), weights)


@pytest.mark.parametrize("n_nodes", [1, 63, 64, 65, 128, 129, 200])
@pytest.mark.parametrize("nodes", [(1, 1), (-20, 100)])
def test_a_clique_is_that_of_the_full_search(n_nodes, nodes):
    graph = random_problem(n_nodes, 0.5, nodes=nodes).graph()
    small = SmallSearch(graph.edges, graph.node_weight, are_conflicts=False)
    assert heaviest(small) == branch_and_bound_alone(graph, 0)


def test_a_small_graph_that_is_hard_goes_on_to_the_other_searches():
    graph = random_problem(128, 0.92, nodes=(90, 100)).graph()
    result = ck.solve(graph, time_limit=None)
    assert (result.weight, result.optimal) == (branch_and_bound_alone(graph, 0), True)


def test_a_small_graph_loads_no_linear_solver():
    script = """
import sys, cliquekit as ck
result = ck.solve(ck.Graph.from_edges([(v, (v + 1) % 7) for v in range(7)]).complement())
print(result.weight, result.optimal, "highspy" in sys.modules)
"""
    assert python("-c", script).stdout == "3 True False\n"
