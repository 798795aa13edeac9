"""Sets that fill every group, and the groups' bound."""

import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers.conflicts import Conflicts, to_mask
from cliquekit.solvers.presolve.fixing import fix_nodes
from cliquekit.solvers.running.group_filling import FillingSchedule

from conflict_graphs import (
    WEIGHTS,
    conflict_graph,
    disc_pairs,
    exact_weight,
    is_optimal,
    optimum,
    random_pairs,
)


def reduce_formula(n_variables, n_clauses, seed):
    """Karp's graph of a random formula that is true if every variable is: a pair for each of those,
    and a triangle for each clause.
    """
    rng, pairs = np.random.default_rng(seed), [(2 * v, 2 * v + 1) for v in range(n_variables)]
    for first in range(2 * n_variables, 2 * n_variables + 3 * n_clauses, 3):
        is_plain = rng.permutation(3) < rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1])
        opposites = 2 * rng.choice(n_variables, 3, replace=False) + is_plain
        pairs += [(first + n, first + (n + 1) % 3) for n in range(3)]
        pairs += zip(range(first, first + 3), opposites, strict=True)
    return pairs


@pytest.mark.parametrize("kind", WEIGHTS)
def test_its_sets_are_independent_and_its_bound_holds(kind):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        pairs, weights = (random_pairs, disc_pairs)[seed % 2](rng, 24, 4), WEIGHTS[kind](rng, 24)
        conflicts = Conflicts.from_graph(graph := conflict_graph(pairs, weights))
        filling = FillingSchedule(fix_nodes(graph, None, None, None, None), 1, seed)
        [((counters, clique), run_slice, _)] = filling.choose_next_searches(0, None)
        counters.step_limit, counters.work_left = 2000, 10**9
        run_slice()
        weight = exact_weight(conflicts, to_mask(clique[: counters.incumbent_size], 24))
        assert 0 < weight <= (best := optimum(conflicts))
        assert filling.compute_bound() >= best or is_optimal(filling.compute_bound(), best, weights)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_set_that_fills_every_group_is_found_and_proved(n_jobs):
    pairs, weights = reduce_formula(200, 820, seed=0), [3] * 400 + [2] * 2460
    result = ck.solve(conflict_graph(pairs, weights), time_limit=None, n_jobs=n_jobs)
    assert (result.weight, result.optimal) == (3 * 200 + 2 * 820, True)
    assert not np.isin(pairs, result.nodes).all(axis=1).any()
