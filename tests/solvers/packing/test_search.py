"""The packing solver as `solve` runs it."""

import functools
import signal

import highspy
import networkx as nx
import numpy as np
import pytest
from scipy import optimize, sparse

import cliquekit as ck
from cliquekit.solvers.packing.search import PackingSolver
from cliquekit.solvers.presolve.fixing import fix_nodes

from conflict_graphs import conflict_graph, disc_pairs, grid_pairs, king_pairs, random_pairs

PAIRS = {
    "discs": lambda rng: disc_pairs(rng, 400, 14),
    "king grid": lambda _: king_pairs(20),
    "odd grid": lambda _: grid_pairs(19),
    "components": lambda rng: np.concatenate(
        [random_pairs(rng, 40, 7) + 40 * k for k in range(10)]
    ),
}


@functools.cache
def problem(family):
    """The graph, and its optimum by the integer program that a user would write."""
    rng = np.random.default_rng(0)
    pairs, weight = PAIRS[family](rng), rng.integers(1, 200, 400)
    cliques = list(nx.find_cliques(nx.Graph(pairs.tolist())))
    columns, starts = np.concatenate(cliques), np.cumsum([0, *map(len, cliques)])
    rows = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(cliques), 400))
    solution = optimize.milp(
        -weight,
        integrality=1,
        bounds=(0, 1),
        constraints=optimize.LinearConstraint(rows, ub=1),
        options={"mip_rel_gap": 0},
    )
    return conflict_graph(pairs, weight), round(-solution.fun)


def large_king_grid():
    return conflict_graph(king_pairs(101), np.random.default_rng(0).integers(50, 200, 101**2))


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"n_jobs": 2}], ids=str)
@pytest.mark.parametrize("family", PAIRS)
def test_it_proves_what_an_integer_program_does(family, options):
    graph, optimum = problem(family)
    result = ck.solve(graph, time_limit=None, **options)
    assert (result.weight, result.upper_bound, result.optimal) == (optimum, optimum, True)
    assert ck.solve(graph, include=result.nodes).weight == optimum


def test_a_dense_graph_with_listed_edges_is_proved_too():
    graph, optimum = problem("king grid")
    adjacency = nx.to_numpy_array(nx.complement(nx.Graph(king_pairs(20).tolist())), range(400))
    result = ck.solve(ck.Graph.from_adjacency(adjacency > 0, graph.node_weight), time_limit=None)
    assert (result.weight, result.optimal) == (optimum, True)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_run_repeats_and_its_bound_is_close_without_a_proof(n_jobs):
    first, second = (
        ck.solve(large_king_grid(), time_limit=None, max_steps=200_000, n_jobs=n_jobs) for _ in "12"
    )
    assert (first.nodes, first.upper_bound) == (second.nodes, second.upper_bound)
    assert first.weight < first.upper_bound < 1.05 * first.weight


def test_ctrl_c_in_a_linear_program_keeps_the_best_set(monkeypatch):
    run = highspy.Highs.run
    monkeypatch.setattr(
        highspy.Highs, "run", lambda highs: (signal.raise_signal(signal.SIGINT), run(highs))[1]
    )
    graph, optimum = problem("king grid")
    with pytest.raises(ck.Interrupted) as caught:
        ck.solve(graph, time_limit=None)
    result = caught.value.result
    assert 0.7 * optimum < result.weight <= optimum <= result.upper_bound


def test_a_callback_can_stop_the_reductions():
    result = ck.solve(large_king_grid(), callback=lambda _: True, time_limit=None)
    assert (result.stopped_by, result.optimal) == ("callback", False)


def test_the_hosts_own_use_of_highs_may_set_its_threads():
    """HiGHS refuses a count that differs from that of the first run on the same thread."""

    def own_run():
        highs = highspy.Highs()
        highs.silent()
        highs.setOptionValue("threads", 3)
        highs.addVar(0, 1)
        return highs.run()

    graph, _ = problem("king grid")
    assert ck.solve(graph, time_limit=None).optimal
    assert own_run() == highspy.HighsStatus.kOk
    assert ck.solve(graph, time_limit=None).optimal


def test_a_run_that_is_stopped_before_the_reductions_end_has_a_good_set():
    stopped = ck.solve(large_king_grid(), callback=lambda _: True)
    assert stopped.weight > 0.85 * ck.solve(large_king_grid(), max_steps=200_000).weight
    assert ck.solve(large_king_grid(), target=1000).nodes == stopped.nodes


def test_float_weights_lose_no_proof_to_rounding():
    parts = nx.disjoint_union_all(nx.gnp_random_graph(30, 0.3, 300 + i) for i in range(10))
    weight = np.random.default_rng(3).random(300)
    graph = ck.Graph.from_edges(list(nx.complement(parts).edges), node_weight=weight)
    assert ck.solve(graph, time_limit=None, max_steps=10**6).optimal


@pytest.mark.parametrize("limit", [{"min_size": 1}, {"max_size": 399}, {"min_size": 60}], ids=str)
@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_limit_on_size_that_is_never_met_costs_no_proof(limit, method):
    graph, optimum = problem("king grid")
    result = ck.solve(graph, method=method, time_limit=None, max_steps=10**6, **limit)
    assert (result.weight, result.optimal) == (optimum, True)


def test_a_limit_that_is_met_on_the_way_is_kept():
    graph, optimum = problem("king grid")
    most, sizes = len(ck.solve(graph).nodes) - 1, []
    result = ck.solve(
        graph, max_size=most, max_steps=50_000, callback=lambda r: sizes.append(len(r.nodes))
    )
    assert max(sizes) == len(result.nodes) == most
    assert 0.98 * optimum < result.weight <= result.upper_bound


def test_the_heaviest_of_overlapping_sets_needs_no_listing():
    graph, optimum = problem("king grid")
    [best] = ck.top_cliques(graph, k=1, disjoint=False, time_limit=None)
    assert (best.weight, best.stopped_by) == (optimum, "proof")


def test_giving_up_on_a_weak_relaxation_is_no_proof():
    pairs = np.argwhere(np.triu(np.random.default_rng(0).random((400, 400)) < 0.25, 1))
    graph = conflict_graph(pairs, np.random.default_rng(0).integers(1, 200, 400))
    packing = PackingSolver(fix_nodes(graph, None, None, None, graph.n_nodes), lambda: np.inf)
    counters = packing.search.monitor.counters
    counters.step_limit, counters.work_left = 10**4, 10**10
    packing.search.run_slice()
    assert packing.is_done
    assert packing.bound > 1.5 * counters.weight_to_beat > 0
