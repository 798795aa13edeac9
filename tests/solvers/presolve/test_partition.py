import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers.local.neighbourhoods.layout import build_layout
from cliquekit.solvers.presolve.partition import find_groups

from helpers import constraint_problem


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_recovered(seed):
    problem, true_group = constraint_problem(15, 12, seed)
    non_neighbours = build_layout(problem.graph()).lists
    group_of = find_groups(non_neighbours, max_groups=20)
    assert len(set(zip(group_of, true_group, strict=True))) == 15
    assert find_groups(non_neighbours, max_groups=14) is None


def test_groups_are_recovered_in_any_order_where_some_are_tightly_joined():
    random, group = np.random.default_rng(0), np.arange(450) // 15
    tightness = random.choice([0, 0.25, 0.45, 0.6], (30, 30), p=[0.6, 0.27, 0.1, 0.03])
    np.fill_diagonal(tightness, 1)
    pairs = np.argwhere(np.triu(random.random((450, 450)) < tightness[group][:, group], 1))
    for _ in range(30):
        graph = ck.Graph.from_edges(random.permutation(450)[pairs]).complement()
        assert find_groups(build_layout(graph).lists, max_groups=50).max() == 29
