"""Every result is a clique with the stated weight, and small graphs are solved to the optimum."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cliquekit as ck
from cliquekit.solvers.local.neighbourhoods import layout
from cliquekit.solvers.params.searches import LayoutParams

from helpers import Problem, feature_problem, random_problem

METHODS = ["auto", "tabu", "lsmwc", "exact"]


@st.composite
def small_problems(draw):
    weight = draw(st.sampled_from([st.integers(-9, 9), st.integers(0, 1), st.floats(-10, 10)]))
    n_nodes = draw(st.integers(0, 10))
    pairs = [p for p in itertools.combinations(range(n_nodes), 2) if draw(st.booleans())]
    node, edge = draw(
        st.sampled_from([(weight, weight), (weight, st.just(0)), (st.just(0), weight)])
    )
    return Problem([draw(node) for _ in range(n_nodes)], {pair: draw(edge) for pair in pairs})


def check(result, problem, optimum=None):
    assert result.nodes == sorted(set(result.nodes))
    assert result.weight == pytest.approx(problem.weigh(result.nodes), rel=1e-12, abs=1e-9)
    assert result.weight <= result.upper_bound < np.inf
    if optimum is not None:
        assert result.weight == pytest.approx(optimum, abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=200)
@given(small_problems())
def test_small_graphs_match_brute_force(method, problem):
    result = ck.solve(problem.graph(), method=method)
    check(result, problem, problem.optimum())
    assert result.stopped_by in (
        ("proof",) if method in ("auto", "exact") else ("proof", "stalled")
    )


@pytest.mark.parametrize("method", ["tabu", "lsmwc", "exact"])
@pytest.mark.parametrize(("n_nodes", "density"), [(11, 1.0), (14, 0.8), (30, 0.2), (40, 0.05)])
def test_signed_graphs_of_any_density_match_brute_force(method, n_nodes, density):
    for seed in range(25):
        problem = random_problem(n_nodes, density, seed, nodes=(-20, 20), edges=(-20, 20))
        check(ck.solve(problem.graph(), method=method, seed=seed), problem, problem.optimum())


@settings(max_examples=200)
@given(small_problems())
def test_the_bound_holds_however_early_the_search_stops(problem):
    result, optimum = ck.solve(problem.graph(), max_steps=1), problem.optimum()
    assert result.upper_bound >= optimum - 1e-9
    assert not result.optimal or result.weight == pytest.approx(optimum)


@pytest.mark.parametrize("density", [0.1, 0.5, 0.9])
def test_dynamics_round_to_cliques_and_find_node_weighted_optima(density):
    for seed in range(4):
        problem = random_problem(18, density, seed, nodes=(-10, 100))
        result = ck.solve(problem.graph(), method="dynamics", max_steps=3000)
        check(result, problem, problem.optimum())
        signed = random_problem(18, density, seed, nodes=(-20, 20), edges=(-20, 20))
        check(ck.solve(signed.graph(), method="dynamics", max_steps=300), signed)


@pytest.mark.parametrize("method", ["tabu", "lsmwc", "exact"])
def test_independent_sets_match_brute_force(method):
    for seed in range(30):
        problem = random_problem(13, 0.3, seed, nodes=(-5, 20))
        absent = set(itertools.combinations(range(13), 2)) - set(problem.edge_weight)
        flipped = Problem(problem.node_weight, dict.fromkeys(absent, 0))
        graph, optimum = problem.graph().complement(), flipped.optimum()
        check(ck.solve(graph, method=method), flipped, optimum)
        assert ck.solve(graph, max_steps=0).upper_bound >= optimum


@pytest.mark.parametrize(
    ("method", "max_tabulated"),
    [("auto", 0), ("tabu", 99), ("tabu", 0), ("lsmwc", 99), ("exact", 0)],
)
def test_feature_graphs_match_brute_force(method, max_tabulated, monkeypatch):
    monkeypatch.setattr(layout, "_PARAMS", LayoutParams(max_tabulated_rows=max_tabulated))
    for seed in range(60):
        rng = np.random.default_rng(seed)
        features, groups = rng.normal(size=(13, 3)), rng.integers(0, 1 + seed % 8, 13)
        node_weight = rng.normal(size=13) * (seed % 3)
        problem = feature_problem(features, groups, node_weight)
        graph = ck.Graph.from_features(features, groups, node_weight)
        check(ck.solve(graph, method=method, seed=seed), problem, problem.optimum())
        assert ck.solve(graph, method=method, max_steps=0).upper_bound >= problem.optimum()
