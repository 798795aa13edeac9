import itertools

import pytest

from cliquekit.solvers.local.dynamic_local_search import DynamicLocalSearch

from helpers import (
    best_of,
    context_of,
    random_problem,
)


@pytest.mark.parametrize("edges", [(0, 0), (-5, 50)])
def test_it_finds_a_planted_clique(edges):
    for seed in range(10):
        problem = random_problem(60, 0.5, seed, nodes=(50, 60), edges=edges)
        planted = range(0, 60, 5)
        problem.edge_weight |= dict.fromkeys(itertools.combinations(planted, 2), edges[1])
        clique = best_of(DynamicLocalSearch(context_of(problem.graph())), problem)
        assert set(clique) >= set(planted)
