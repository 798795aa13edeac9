"""The packing solver as `solve` runs it."""

import functools
import signal

import highspy
import networkx as nx
import numpy as np
import pytest
from scipy import optimize, sparse

import cliquekit as ck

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
    found = optimize.milp(
        -weight,
        integrality=1,
        bounds=(0, 1),
        constraints=optimize.LinearConstraint(rows, ub=1),
        options={"mip_rel_gap": 0},
    )
    return conflict_graph(pairs, weight), round(-found.fun)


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
