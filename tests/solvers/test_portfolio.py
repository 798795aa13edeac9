"""The searches that only `auto` uses, each by itself."""

import itertools

import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers import schedule
from cliquekit.solvers.local import (
    dynamic_local_search,
    iterated_local_search,
    min_conflicts,
    simulated_annealing,
)
from cliquekit.solvers.local.neighbourhoods.layout import layout_of
from cliquekit.solvers.presolve.partition import groups_of

from helpers import Problem, random_problem

SEED = np.random.SeedSequence(0)


def best_of(search, problem, n_steps=20_000):
    """Run a search, and check that the weight it claims is that of a true clique."""
    counters = search.monitor.counters
    counters.step_limit, counters.work_left = n_steps, 10**9
    search.run_slice()
    found = search.monitor.incumbent[: counters.incumbent_size].tolist()
    assert problem.weigh(found) == counters.weight_to_beat
    return found


def constraint_problem(n_groups, group_size, seed):
    """Groups of non-neighbours, random conflicts, one hidden transversal, and shuffled nodes."""
    rng, n_nodes = np.random.default_rng(seed), n_groups * group_size
    group, place = np.divmod(rng.permutation(n_nodes), group_size)
    pairs = [
        (u, v)
        for u, v in itertools.combinations(range(n_nodes), 2)
        if group[u] != group[v] and (place[u] == place[v] == 0 or rng.random() > 0.15)
    ]
    return Problem([1] * n_nodes, dict.fromkeys(pairs, 0)), group


@pytest.mark.parametrize("search", [simulated_annealing, iterated_local_search])
def test_pushing_searches_find_the_optimum(search):
    for seed in range(10):
        problem = random_problem(40, 0.8, seed, nodes=(-10, 100))
        graph = problem.graph()
        found = best_of(search.start(graph, layout_of(graph).lists, SEED), problem)
        assert problem.weigh(found) == ck.solve(graph).weight


@pytest.mark.parametrize("edges", [(0, 0), (-5, 50)])
def test_roving_finds_a_planted_clique(edges):
    for seed in range(10):
        problem = random_problem(60, 0.5, seed, nodes=(50, 60), edges=edges)
        planted = range(0, 60, 5)
        problem.edge_weight |= dict.fromkeys(itertools.combinations(planted, 2), edges[1])
        graph = problem.graph()
        assert set(
            best_of(dynamic_local_search.start(graph, layout_of(graph), SEED), problem)
        ) >= set(planted)


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_recovered_and_a_transversal_is_found(seed):
    problem, true_group = constraint_problem(15, 12, seed)
    non_neighbours = layout_of(problem.graph()).lists
    group_of = groups_of(non_neighbours, max_groups=20)
    assert len(set(zip(group_of, true_group, strict=True))) == 15
    assert groups_of(non_neighbours, max_groups=14) is None
    assert len(best_of(min_conflicts.start(group_of, non_neighbours, 1.0, SEED), problem)) == 15


def test_a_transversal_proves_itself_optimal():
    result = ck.solve(constraint_problem(30, 15, 0)[0].graph(), time_limit=None)
    assert (result.weight, result.optimal) == (30, True)


@pytest.mark.parametrize("density", [0.4, 0.85, 0.95, 0.995])
@pytest.mark.parametrize(
    "weights", [{"nodes": (1, 1)}, {"nodes": (-9, 99)}, {"nodes": (-9, 9), "edges": (-9, 9)}]
)
def test_every_mix_of_searches_returns_true_cliques(density, weights):
    problem = random_problem(220, density, **weights)
    for max_size in (None, 0, 5):
        result = ck.solve(problem.graph(), max_steps=100_000, max_size=max_size, time_limit=0.5)
        assert result.weight == problem.weigh(result.nodes) <= result.upper_bound
        assert max_size is None or len(result.nodes) <= max_size


def test_with_no_time_to_prepare_the_result_and_bound_still_hold(monkeypatch):
    monkeypatch.setattr(schedule, "_PREPARATION_SECONDS_PER_NODE", 100)
    for seed in range(10):
        problem = random_problem(15, 0.6, seed, nodes=(-9, 9), edges=(-9, 9))
        result = ck.solve(problem.graph(), max_steps=20_000)
        assert problem.weigh(result.nodes) == result.weight > 0
        assert problem.optimum() <= result.upper_bound < np.inf
        assert ck.solve(problem.graph(), max_size=0).nodes == []
