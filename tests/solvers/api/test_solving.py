import signal
import tracemalloc

import numpy as np
import pytest

import cliquekit as ck
from cliquekit.graph.reweighting import apply_weight_scheme
from cliquekit.solvers.params.running import SliceParams
from cliquekit.solvers.running import driver

from helpers import random_problem

HARD = random_problem(400, 0.8)


@pytest.fixture(params=["tabu", "lsmwc", "dynamics", "features"])
def solve(request):
    """`solve` on a graph that keeps each of the kernels busy."""
    if request.param == "features":
        features = np.random.default_rng(0).normal(size=(6000, 128)).astype(np.float32)
        graph, method = ck.Graph.from_features(features, np.arange(6000) // 10), "auto"
    else:
        graph, method = HARD.graph(), request.param
    return lambda **options: ck.solve(graph, method=method, **options)


def test_step_limit_and_seed(solve):
    first, again, other = (solve(max_steps=30, seed=seed) for seed in (1, 1, 2))
    assert (first.stopped_by, first.steps) == ("steps", 30)
    assert first.nodes == again.nodes != other.nodes


def test_slice_length_does_not_change_the_search(solve, monkeypatch):
    expected = solve(max_steps=5000, time_limit=None)
    monkeypatch.setattr(driver, "_SLICES", SliceParams(work=777, first_work=777))
    assert solve(max_steps=5000, time_limit=None).nodes == expected.nodes


def test_time_limit(solve):
    result = solve(time_limit=0.02)
    assert result.stopped_by == "time"
    assert 0 < result.seconds_to_best <= result.seconds >= 0.02
    assert result.nodes


def test_target(solve):
    target = solve(max_steps=2000).weight
    result = solve(target=target)
    assert result.stopped_by == "target"
    assert result.weight >= target


def test_callback_follows_the_trace_and_can_stop(solve):
    seen = []
    result = solve(callback=lambda best: seen.append(best) or len(seen) == 3)
    assert (result.stopped_by, len(seen)) == ("callback", 3)
    assert result.nodes == seen[-1].nodes
    weights = [weight for _, weight, _ in result.trace]
    assert weights == sorted({best.weight for best in seen})
    assert result.trace[-1] == (result.seconds_to_best, result.weight, result.upper_bound)


def test_ctrl_c_keeps_the_best_clique(solve):
    seen = []
    with pytest.raises(KeyboardInterrupt) as caught:
        solve(callback=lambda best: seen.append(best) or signal.raise_signal(signal.SIGINT))
    result = caught.value.result
    assert result.stopped_by == "interrupt"
    assert result.nodes == seen[0].nodes != []


def test_a_bound_that_is_met_is_a_proof():
    result = ck.solve(random_problem(60, 1.0).graph())
    assert (result.stopped_by, result.optimal, len(result.nodes)) == ("proof", True, 60)


def test_a_small_graph_stalls_without_claiming_a_proof():
    five_cycle = ck.Graph.from_edges([(v, (v + 1) % 5) for v in range(5)])
    result = ck.solve(five_cycle, method="tabu", time_limit=None)
    assert (result.weight, result.stopped_by, result.optimal) == (2, "stalled", False)


@pytest.mark.parametrize("form", ["features", "sparse", "complement"])
def test_large_graphs_take_no_square_matrix(form):
    rng, n_nodes = np.random.default_rng(0), 50_000
    if form == "features":
        graph = ck.Graph.from_features(rng.normal(size=(n_nodes, 4)), np.arange(n_nodes) // 20)
    else:
        graph = ck.Graph.from_edges(rng.integers(0, n_nodes, (4 * n_nodes, 2)))
        graph = graph.complement() if form == "complement" else graph
    ck.solve(graph, max_steps=1)  # compiles
    tracemalloc.start()
    result = ck.solve(graph, max_steps=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.nodes) >= 2
    assert peak < 2000 * n_nodes


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"time_limit": -1},
        {"time_limit": np.nan},
        {"max_steps": 1.5},
        {"target": "9"},
        {"seed": -1},
        {"max_size": -1},
        {"n_jobs": 0},
    ],
)
def test_bad_options(options):
    with pytest.raises(ck.InputError, match=next(iter(options))):
        ck.solve(ck.Graph.from_edges([]), **options)


def test_a_path_is_no_graph():
    with pytest.raises(ck.InputError, match="read_graph"):
        ck.solve("brock200_2.clq")


@pytest.mark.parametrize(
    ("file", "weights", "method", "best_known"),
    [
        ("dimacs/brock400_4.clq.b.xz", "node-mod200", "auto", 3626),
        ("dimacs/keller5.clq.b.xz", "node-mod200", "auto", 3317),
        ("dimacs/p_hat1000-2.clq.b.xz", "node-mod200", "auto", 5777),
        ("dimacs/brock200_2.clq.xz", "edge-mod200", "auto", 6542),
        ("dimacs/brock200_2.clq.b.xz", "edge-mod200", "lsmwc", 6542),
        ("kidney/065.wclq.xz", "file", "auto", 756400816142),
    ],
)
def test_best_known_values(data, file, weights, method, best_known):
    graph = apply_weight_scheme(ck.read_graph(data / "graphs" / file), weights)
    result = ck.solve(graph, method=method, target=best_known, max_steps=3_000_000, time_limit=None)
    assert result.weight == best_known
