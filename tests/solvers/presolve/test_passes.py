import numpy as np
import pytest
from scipy import optimize, sparse

import cliquekit as ck
from cliquekit.solvers.conflicts import restrict_to_nodes
from cliquekit.solvers.params.presolve import StructionLimits
from cliquekit.solvers.presolve.critical_sets import reduce_by_min_cut
from cliquekit.solvers.presolve.passes import presolve_conflicts
from cliquekit.solvers.presolve.reductions import apply_reductions
from cliquekit.solvers.tasks import run_to_end

from conflict_graphs import (
    WEIGHTS,
    conflict_graph,
    conflicts_of,
    disc_pairs,
    exact_weight,
    grid_pairs,
    is_optimal,
    optimum,
    random_pairs,
)


def never():
    return False


def whole(conflicts):
    return restrict_to_nodes(conflicts, conflicts.weight > 0)


def check(conflicts, reduced, weights):
    """It keeps the optimum, and any set of the rest lifts to one that gains the offset."""
    rest, best = reduced.rest, optimum(conflicts)
    assert (rest.weight > 0).all()
    assert is_optimal(reduced.offset + optimum(rest), best, weights)
    for n_offered in (0, rest.n_nodes // 3, rest.n_nodes):
        chosen = rest.find_greedy_set(
            np.random.default_rng(0).permutation(rest.n_nodes)[:n_offered]
        )
        lifted, promised = (
            exact_weight(conflicts, reduced.lift(chosen)),
            reduced.offset + exact_weight(rest, chosen),
        )
        assert lifted >= promised or abs(lifted - promised) < best / 10**11


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("limits", [(0, 0), (1, 0), (16, 0), (60, 1)])
def test_the_local_rules_keep_an_optimum(kind, limits):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        pairs, weights = (
            (random_pairs, disc_pairs)[seed % 2](rng, 26, 3 + seed // 2),
            WEIGHTS[kind](rng, 26),
        )
        conflicts = conflicts_of(pairs, weights)
        check(
            conflicts,
            run_to_end(apply_reductions(conflicts, StructionLimits(*limits), never))[0],
            weights,
        )


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("n_waves", [1, 2, 100])
def test_a_cut_keeps_an_optimum_even_if_it_is_stopped(kind, n_waves):
    for seed in range(12):
        rng, waves = np.random.default_rng(seed), iter(range(1, n_waves))
        pairs, weights = random_pairs(rng, 24, 2 + seed % 4), WEIGHTS[kind](rng, 24)
        conflicts = conflicts_of(pairs[(pairs.sum(axis=1) % 2 == 1) | (seed % 3 == 0)], weights)
        reduced = run_to_end(
            reduce_by_min_cut(whole(conflicts), lambda waves=waves: not next(waves, 0))
        )
        check(conflicts, reduced, weights)
        assert reduced.rest.n_nodes == 0 or n_waves < 100 or seed % 3 == 0


def test_a_critical_set_is_taken_beside_an_odd_cycle():
    # Nodes 0 to 2 outweigh their neighbours 3 to 5, though none does so alone.
    pairs = [(0, 3), (0, 4), (1, 4), (1, 5), (2, 5), (2, 3), (3, 6), (6, 7), (7, 8), (8, 6)]
    reduced = run_to_end(
        reduce_by_min_cut(whole(conflicts_of(pairs, [3, 3, 3, 2, 2, 2, 1, 1, 1])), never)
    )
    assert (sorted(reduced.origin), reduced.offset) == ([6, 7, 8], 9)


def test_twins_are_merged():
    rng = np.random.default_rng(0)
    pairs = random_pairs(rng, 20, 14)
    doubled = np.concatenate([pairs + shift for shift in ((0, 0), (0, 20), (20, 0), (20, 20))])
    conflicts, weights = (
        conflicts_of(doubled[doubled[:, 0] % 20 != doubled[:, 1] % 20], [1] * 40),
        np.ones(40, int),
    )
    reduced, _ = run_to_end(apply_reductions(conflicts, StructionLimits(0, 0), never))
    assert reduced.rest.n_nodes <= 20
    check(conflicts, reduced, weights)


def test_presolve_may_be_stopped_at_any_pause():
    rng = np.random.default_rng(0)
    weights = rng.integers(-20, 100, 34)
    conflicts = conflicts_of(random_pairs(rng, 34, 7), weights)
    for n_calls in range(12):
        calls = iter(range(1, n_calls))
        check(
            conflicts,
            run_to_end(presolve_conflicts(conflicts, lambda calls=calls: not next(calls, 0))),
            weights,
        )


def test_a_grid_is_solved_by_its_minimum_cut():
    pairs, weight = grid_pairs(40), np.random.default_rng(0).integers(100, 120, 1600)
    rows = sparse.csr_array((np.ones(pairs.size), pairs.ravel(), np.arange(0, pairs.size + 1, 2)))
    expected = optimize.linprog(-weight, rows, np.ones(len(pairs)))  # which is integral
    result = ck.solve(conflict_graph(pairs, weight))
    assert (result.weight, result.optimal, result.steps) == (round(-expected.fun), True, 0)


def test_many_odd_cycles_are_folded_away():
    weight = np.random.default_rng(0).integers(1, 200, (5000, 5))
    nodes = np.arange(weight.size).reshape(-1, 5)
    result = ck.solve(
        conflict_graph(np.dstack([nodes, np.roll(nodes, 1, 1)]).reshape(-1, 2), weight.ravel())
    )
    expected = (weight + np.roll(weight, 2, 1)).max(axis=1).sum()
    assert (result.weight, result.optimal, result.steps) == (expected, True, 0)


@pytest.mark.parametrize("hub_weight", [1, 10**5, 10**9])
def test_hubs_do_not_mislead_the_rules(hub_weight):
    """Two hubs are joined to each other and to every node of a long cycle."""
    ring = np.arange(3000)
    spokes = [np.column_stack([ring, np.full(3000, hub)]) for hub in (3000, 3001)]
    pairs = np.concatenate([np.column_stack([ring, np.roll(ring, 1)]), *spokes, [(3000, 3001)]])
    result = ck.solve(conflict_graph(pairs, [3] * 3000 + [hub_weight] * 2))
    assert (result.weight, result.optimal) == (max(4500, hub_weight), True)
