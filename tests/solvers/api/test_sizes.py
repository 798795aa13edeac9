"""min_size and max_size, against brute force."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers.bounds import colour_graph, compute_colouring_bound
from cliquekit.solvers.exact import BranchAndBound
from cliquekit.solvers.presolve.fixing import fix_nodes
from cliquekit.solvers.running.portfolio import Portfolio

from helpers import Problem, feature_problem, network, random_problem

WEIGHTS = {
    "nodes": {},
    "ties": {"nodes": (0, 1)},
    "losses": {"nodes": (-20, -1)},
    "edges": {"nodes": (0, 0), "edges": (1, 50)},
    "signed": {"nodes": (-20, 20), "edges": (-20, 20)},
    "huge": {"nodes": (0, 1), "edges": (2**46, 2**46 + 3)},
}
SIZES = [(0, 2), (1, 1), (1, 99), (2, 4), (3, 3), (4, 99), (5, 5), (6, 7), (14, 99)]


def optima(problem):
    """For each pair of sizes, the heaviest weight, or None."""
    cliques = [[], *nx.enumerate_all_cliques(network(problem))]
    weighed = [(len(clique), problem.weigh(clique)) for clique in cliques]
    for least, most in SIZES:
        yield least, most, max((w for n, w in weighed if least <= n <= most), default=None)


def check(result, problem, least, most, optimum):
    assert result.optimal
    assert result.feasible == (optimum is not None)
    if result.feasible:
        assert least <= len(result.nodes) <= most
        assert result.weight == pytest.approx(problem.weigh(result.nodes), rel=0, abs=1e-9)
        assert result.weight == pytest.approx(optimum, rel=0, abs=1e-9)
    else:
        assert (result.nodes, result.weight, result.upper_bound) == ([], 0, 0)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_the_optimum_is_found_and_proved(weights):
    for seed in range(12):
        problem = random_problem(13, 0.4 + seed / 20, seed, **WEIGHTS[weights])
        for least, most, optimum in optima(problem):
            result = ck.solve(problem.graph(), min_size=least, max_size=most)
            check(result, problem, least, most, optimum)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_no_bound_cuts_off_the_optimum(weights):
    for seed in range(12):
        graph = (problem := random_problem(13, 0.8, seed, **WEIGHTS[weights])).graph()
        for least, most, optimum in optima(problem):
            if optimum is None or not (least or optimum):
                continue
            assert compute_colouring_bound(graph, colour_graph(graph), least, most) >= optimum
            tree = BranchAndBound(graph, colour_graph(graph), 1, is_sized=True)
            [(monitor, run_slice, _)], counters = tree.searches, tree.searches[0].monitor.counters
            counters.min_size, counters.max_size, counters.weight_to_beat = least, most, optimum - 1
            counters.step_limit = counters.work_left = 10**9
            run_slice()
            assert problem.weigh(monitor.incumbent[: counters.incumbent_size].tolist()) == optimum


def test_complements_features_threads_and_executors():
    problem = random_problem(13, 0.7, nodes=(-20, 50))
    missing = set(itertools.combinations(range(13), 2)) - set(problem.edge_weight)
    complement = ck.Graph.from_edges(missing, node_weight=problem.node_weight).complement()
    rows, groups = np.random.default_rng(0).normal(size=(12, 3)), np.arange(12) // 2
    with ThreadPoolExecutor(2) as executor:
        for graph, same, options in (
            (complement, problem, {}),
            (problem.graph(), problem, {"n_jobs": 2}),
            (problem.graph(), problem, {"n_jobs": 2, "executor": executor}),
            (
                ck.Graph.from_features(rows, groups),
                feature_problem(rows, groups, [0] * 12),
                {"method": "exact"},
            ),
        ):
            for least, most, optimum in optima(same):
                result = ck.solve(graph, min_size=least, max_size=most, **options)
                check(result, same, least, most, optimum)


def test_included_nodes_count_and_a_small_start_is_no_answer():
    graph = ck.Graph.from_edges([(0, 1), (1, 2), (0, 2), (2, 3)], node_weight=[-1, -2, 1, 5])
    assert ck.solve(graph, min_size=2, include=[0]).nodes == [0, 2]
    assert ck.solve(graph, min_size=1, include=[0, 1], max_size=2).nodes == [0, 1]
    assert ck.solve(graph, min_size=3, initial=[2, 3]).weight == -2
    assert not ck.solve(graph, min_size=3, include=[3]).feasible
    assert not ck.solve(graph, min_size=10**30).feasible
    assert [result.nodes for result in ck.top_cliques(graph, min_size=2)] == [[2, 3], [0, 1]]
    with pytest.raises(ck.InputError, match="more than max_size"):
        ck.solve(graph, min_size=3, max_size=2)


def test_local_search_gives_up_weight_for_size():
    problem = random_problem(60, 0.6, nodes=(-50, 50))
    largest = len(ck.solve(Problem([1] * 60, problem.edge_weight).graph()).nodes)
    best = ck.solve(problem.graph(), min_size=largest)
    assert best.weight < ck.solve(problem.graph()).weight
    assert ck.solve(problem.graph(), min_size=largest, method="tabu").weight == best.weight
    short = ck.solve(problem.graph(), min_size=largest + 1, method="tabu")
    assert (short.feasible, short.optimal, short.stopped_by) == (False, False, "stalled")


@pytest.mark.parametrize("density", [0.5, 0.92, 0.995])
def test_the_whole_portfolio_keeps_to_the_size(density):
    problem = random_problem(300, density, nodes=(-50, 50))
    least = len(ck.solve(problem.graph(), max_steps=20_000).nodes) + 1
    result = ck.solve(problem.graph(), min_size=least, max_steps=300_000, time_limit=None)
    assert len(result.nodes) >= least
    assert result.weight == problem.weigh(result.nodes) <= result.upper_bound


@pytest.mark.parametrize("density", [0.05, 0.5, 0.92, 0.995])
@pytest.mark.parametrize("method", ["auto", "lsmwc", "dynamics"])
def test_every_search_runs_without_an_incumbent(density, method):
    graph = random_problem(300, density, nodes=(1, 1)).graph()
    least = len(ck.solve(graph, max_steps=50_000).nodes) + 3
    result = ck.solve(graph, method=method, min_size=least, max_steps=300_000, time_limit=0.5)
    assert (result.feasible, result.nodes, result.weight) == (False, [], 0)


def test_an_interrupted_search_without_a_clique_does_not_outrank_a_light_one():
    problem = random_problem(150, 0.5, nodes=(-1, -1))
    problem.edge_weight |= dict.fromkeys(itertools.combinations(range(13), 2), 0)
    weights = []

    def interrupt_the_second(best):
        weights.append(best.weight)
        if not best.feasible and -13 in weights:
            raise KeyboardInterrupt

    with pytest.raises(ck.Interrupted) as caught:
        ck.top_cliques(problem.graph(), 2, min_size=13, callback=interrupt_the_second)
    first, second = caught.value.results
    assert (first.weight, second.feasible, second.optimal) == (-13, False, False)


@pytest.mark.parametrize("disjoint", [True, False])
def test_the_first_of_several_cliques_gets_all_the_time_if_it_needs_it(disjoint, monkeypatch):
    def solve(graph, **options):
        limits.append(options["time_limit"])
        return real_solve(graph, **options | {"time_limit": 0})

    limits, real_solve = [], ck.solve
    monkeypatch.setattr("cliquekit.solvers.api.solving.solve", solve)
    graph = random_problem(200, 0.9).graph()
    assert not ck.top_cliques(graph, 2, disjoint=disjoint, min_size=50, time_limit=1000)
    assert limits == pytest.approx([500, 1000], abs=50)


def test_feature_graphs_keep_coordinate_ascent():
    rows = np.random.default_rng(0).normal(size=(2000, 16))
    graph = ck.Graph.from_features(rows, np.arange(2000) // 40)
    problem = fix_nodes(graph, None, None, None, None, min_size=1)
    first = next(Portfolio(problem, "auto", 0).yield_searches(0))
    assert first.run_slice.func.__module__.endswith("coordinate_ascent")


def test_the_bound_respects_the_size():
    problem = random_problem(100, 1, nodes=(0, 0), edges=(1, 10))
    result = ck.solve(problem.graph(), min_size=10, max_size=10, max_steps=5000)
    assert result.weight <= result.upper_bound <= 45 * 10
