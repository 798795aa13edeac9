import numpy as np
import pytest

from cliquekit.solvers.local.heat_bath import HeatBath

from helpers import best_of, branch_and_bound_alone, constraint_problem, context_of


def heat_bath(weights, n_groups=15, group_size=12, seed=0):
    problem, _ = constraint_problem(n_groups, group_size, seed)
    problem.node_weight = weights(np.random.default_rng(seed), n_groups * group_size).tolist()
    context = context_of(problem.graph())
    context.weight_to_beat = n_groups * max(problem.node_weight)
    return HeatBath(context), problem


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scale", [1, 10**10])
def test_it_finds_the_optimum(seed, scale):
    search, problem = heat_bath(lambda rng, n: scale * rng.integers(1, 200, n), seed=seed)
    assert search.joins_portfolio()
    weight = problem.weigh(best_of(search, problem))
    assert branch_and_bound_alone(problem.graph(), weight) == weight


@pytest.mark.parametrize(
    "weights",
    [
        lambda rng, n: rng.integers(-100, 100, n),
        lambda rng, n: 10 ** rng.integers(0, 13, n),
        lambda rng, n: np.where(rng.random(n) < 0.9, 5, -(10**13)),
    ],
)
@pytest.mark.parametrize("group_size", [12, 40])
def test_extreme_weights_and_wide_groups_give_true_cliques(weights, group_size):
    search, problem = heat_bath(weights, 8, group_size)
    assert all(problem.node_weight[node] > 0 for node in best_of(search, problem, 2000))


def test_it_leaves_equal_weights_to_min_conflicts():
    assert not heat_bath(lambda _, n: np.full(n, 3))[0].joins_portfolio()
