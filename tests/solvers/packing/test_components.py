"""Each way to a proof, alone, against brute force. A local search would hide too low a bound."""

import dataclasses
import math
from fractions import Fraction

import highspy
import numpy as np
import pytest

from cliquekit.solvers.conflicts import restrict_to_nodes
from cliquekit.solvers.packing import branch_and_cut, components, windows
from cliquekit.solvers.packing.components import Components

from conflict_graphs import (
    WEIGHTS,
    conflicts_of,
    disc_pairs,
    exact_weight,
    is_optimal,
    king_pairs,
    optimum,
    random_pairs,
)

NOT_SMALL, UNGATED = {"max_small_nodes": 0}, {"max_uniform_ratio": math.inf}
NO_CUTS = {"min_fixed_share": 2, "root_stall": (0, 1), "branch_stall": (0, 1)}
WAYS = {
    "branch and bound": {},
    "cuts and restarts": {components: NOT_SMALL, branch_and_cut: UNGATED},
    "branching": {components: NOT_SMALL, branch_and_cut: UNGATED | NO_CUTS},
    "smoothing and windows": {
        components: NOT_SMALL | {"max_medium_nodes": 15, "head_start_per_node": 0},
        branch_and_cut: UNGATED,
        windows: {"first_window": 8, "min_window": 4},
    },
}


def set_way(monkeypatch, way):
    for module, changes in WAYS[way].items():
        monkeypatch.setattr(module, "_PARAMS", dataclasses.replace(module._PARAMS, **changes))


def unreduced(conflicts):
    return Components(restrict_to_nodes(conflicts, conflicts.weight > 0), lambda: math.inf)


def check(conflicts, weights, cutoff=-math.inf):
    solver, best = unreduced(conflicts), optimum(conflicts)
    solver.cutoff = cutoff
    for _ in solver.solve():
        assert solver.bound >= best or is_optimal(solver.bound, best, weights)
    assert is_optimal(exact_weight(conflicts, solver.lift_best_set()), best, weights)
    assert is_optimal(solver.bound, best, weights)


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("way", WAYS)
def test_the_optimum_is_proved_and_no_bound_is_below_it(monkeypatch, way, kind):
    set_way(monkeypatch, way)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        pairs, weights = (random_pairs, disc_pairs)[seed % 2](rng, 25, 7), WEIGHTS[kind](rng, 25)
        check(conflicts_of(pairs, weights), weights)


@pytest.mark.parametrize("way", WAYS)
def test_a_cutoff_just_under_the_optimum_loses_nothing(monkeypatch, way):
    set_way(monkeypatch, way)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        pairs = np.concatenate([random_pairs(rng, 20, 6) + first for first in (0, 20, 40)])
        weights = 3 * rng.integers(5, 9, 60)
        conflicts = conflicts_of(pairs, weights)
        check(conflicts, weights, cutoff=float(optimum(conflicts) - 1))


def test_a_linear_solver_that_returns_nonsense_makes_no_false_proof(monkeypatch):
    set_way(monkeypatch, "cuts and restarts")
    rng, get_solution = np.random.default_rng(0), highspy.Highs.getSolution

    def garbled(highs):
        solution = get_solution(highs)
        solution.row_dual = solution.row_dual * rng.choice(
            [1, 0.5, 2, -1, np.nan], highs.getNumRow()
        )
        solution.col_value = solution.col_value + rng.choice([0, 0, 0.3, -2], highs.getNumCol())
        return solution

    monkeypatch.setattr(highspy.Highs, "getSolution", garbled)
    for _ in range(5):
        weights = rng.integers(90, 100, 14)
        check(conflicts_of(random_pairs(rng, 14, 5), weights), weights)


def test_windows_alone_come_close_to_the_optimum():
    conflicts = conflicts_of(king_pairs(50), np.random.default_rng(0).integers(1, 200, 2500))
    solver = unreduced(conflicts)
    greedy = solver.lift_best_set()
    for _ in solver.solve():
        pass
    best_set = components.BestSet(conflicts, greedy, math.inf)
    sweep = windows.sweep_windows(
        best_set, components._ComponentSolver(best_set, lambda: math.inf).search_part
    )
    assert best_set.weight < 0.99 * solver.weight
    for _ in zip(range(600), sweep, strict=False):
        pass
    assert (
        Fraction(999, 1000) * solver.weight
        < exact_weight(conflicts, best_set.chosen)
        <= solver.bound
    )
