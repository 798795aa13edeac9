import pytest

import cliquekit as ck
from cliquekit.solvers.local.iterated_local_search import IteratedLocalSearch
from cliquekit.solvers.local.simulated_annealing import SimulatedAnnealing

from helpers import best_of, context_of, random_problem


@pytest.mark.parametrize("search", [SimulatedAnnealing, IteratedLocalSearch])
def test_searches_by_forced_insertion_find_the_optimum(search):
    for seed in range(10):
        problem = random_problem(40, 0.8, seed, nodes=(-10, 100))
        graph = problem.graph()
        clique = best_of(search(context_of(graph)), problem)
        assert problem.weigh(clique) == ck.solve(graph).weight
