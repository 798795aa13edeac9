import pytest

from cliquekit.solvers.local.neighbourhoods.layout import layout_of
from cliquekit.solvers.presolve.partition import groups_of

from helpers import constraint_problem


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_recovered(seed):
    problem, true_group = constraint_problem(15, 12, seed)
    non_neighbours = layout_of(problem.graph()).lists
    group_of = groups_of(non_neighbours, max_groups=20)
    assert len(set(zip(group_of, true_group, strict=True))) == 15
    assert groups_of(non_neighbours, max_groups=14) is None
