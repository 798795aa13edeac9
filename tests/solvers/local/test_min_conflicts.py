import pytest

import cliquekit as ck
from cliquekit.solvers.local.min_conflicts import MinConflicts

from helpers import best_of, constraint_problem, context_of


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_clique_that_meets_every_group(seed):
    problem, _ = constraint_problem(15, 12, seed)
    context = context_of(problem.graph())
    context.weight_to_beat = 12  # which puts 20 groups in reach
    search = MinConflicts(context)
    assert search.joins_portfolio()
    assert len(best_of(search, problem)) == search.compute_bound() == 15


def test_such_a_clique_proves_itself_optimal():
    result = ck.solve(constraint_problem(30, 15, 0)[0].graph(), time_limit=None)
    assert (result.weight, result.optimal) == (30, True)
