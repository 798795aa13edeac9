"""include, exclude, initial, max_size, n_jobs and top_cliques, against brute force."""

import itertools
import signal

import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers import METHODS

from helpers import Problem, feature_problem, random_problem


def cliques_of(problem, clique=()):
    yield clique
    for node in range(clique[-1] + 1 if clique else 0, len(problem.node_weight)):
        if all((member, node) in problem.edge_weight for member in clique):
            yield from cliques_of(problem, (*clique, node))


def case(form, seed):
    rng = np.random.default_rng(seed)
    if form == "features":
        features, groups, weight = (
            rng.normal(size=(11, 3)),
            rng.integers(0, 5, 11),
            rng.normal(size=11),
        )
        return feature_problem(features, groups, weight), ck.Graph.from_features(
            features, groups, weight
        )
    edges = (-9, 9) if form == "signed" else (0, 0)
    problem = random_problem(11, rng.choice([0.2, 0.5, 0.85]), seed, nodes=(-4, 12), edges=edges)
    if form != "complement":
        return problem, problem.graph()
    absent = set(itertools.combinations(range(11), 2)) - set(problem.edge_weight)
    return Problem(problem.node_weight, dict.fromkeys(absent, 0)), problem.graph().complement()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", ["nodes", "signed", "complement", "features"])
def test_constraints_hold_and_claims_are_true(method, form):
    for seed in range(40 if method in ("auto", "exact") else 8):
        (problem, graph), rng = case(form, seed), np.random.default_rng(seed)
        cliques = list(cliques_of(problem))
        initial = cliques[rng.integers(len(cliques))]
        include = initial[: rng.integers(3)]
        exclude = [node for node in range(11) if node not in initial and rng.random() < 0.2]
        max_size = len(initial) + rng.integers(3) if seed % 2 else None
        allowed = {
            clique: problem.weigh(clique)
            for clique in cliques
            if set(include) <= set(clique) and not set(exclude) & set(clique)
            if max_size is None or len(clique) <= max_size
        }
        optimum = max(allowed.values())
        options = {"include": include, "exclude": exclude, "max_size": max_size, "initial": initial}
        for max_steps in (0, 3, 2000):
            result = ck.solve(
                graph, method=method, max_steps=max_steps, n_jobs=1 + seed % 3, **options
            )
            assert result.weight == pytest.approx(allowed[tuple(result.nodes)])
            assert problem.weigh(initial) - 1e-9 <= result.weight
            assert optimum - 1e-9 <= result.upper_bound < np.inf
            assert not result.optimal or result.weight == pytest.approx(optimum)
        assert method == "dynamics" or result.weight == pytest.approx(optimum)
        assert result.optimal or method != "exact"


def test_options_take_the_graphs_own_labels_and_name_them_in_errors():
    networkx = pytest.importorskip("networkx")
    graph = networkx.Graph([("a", "b"), ("b", "c"), ("a", "c"), ("c", "d")])
    assert ck.solve(graph, include={"d"}).nodes == ["c", "d"]
    assert ck.solve(graph, exclude=iter("cd")).nodes == ["a", "b"]
    for options, message in [
        ({"include": ["a", "c", "d"]}, "include is not a clique: 'a' and 'd'"),
        ({"include": ["d"], "initial": ["b"]}, "initial is not a clique: 'b' and 'd'"),
        ({"include": ["z"]}, "'z', which is not a node"),
        ({"include": "a"}, "a list of nodes"),
        ({"include": ["a"], "exclude": ["a"]}, "in both include and exclude"),
        ({"include": ["a", "b"], "max_size": 1}, "more than max_size=1"),
    ]:
        with pytest.raises(ck.InputError, match=message):
            ck.solve(graph, **options)


def test_tabu_goes_on_from_the_initial_clique():
    graph = random_problem(300, 0.1).graph()
    best = ck.solve(graph)
    resumed = ck.solve(graph, method="tabu", initial=best.nodes[1:], max_steps=len(best.nodes))
    assert resumed.nodes == best.nodes


def test_threads_repeat_exactly_and_share_a_proof():
    hard, easy = random_problem(300, 0.9).graph(), random_problem(150, 0.7).graph()
    first, again = (ck.solve(hard, n_jobs=3, max_steps=200_000, time_limit=None) for _ in "12")
    assert (first.nodes, first.steps, first.stopped_by) == (again.nodes, 200_000, "steps")
    alone, together = (ck.solve(easy, n_jobs=n_jobs, time_limit=None) for n_jobs in (1, 3))
    assert (together.weight, together.optimal) == (alone.weight, True)


def test_top_cliques_are_each_the_best_of_the_rest():
    for seed in range(10):
        problem, taken = random_problem(14, 0.5, seed, nodes=(-3, 1000)), {13}
        results = ck.top_cliques(problem.graph(), k=20, exclude=[13])
        for result in results:
            rest = [clique for clique in cliques_of(problem) if not taken & set(clique)]
            assert tuple(result.nodes) in rest
            assert (result.weight, result.optimal) == (max(map(problem.weigh, rest)), True)
            taken |= set(result.nodes)
        assert all(problem.node_weight[node] <= 0 for node in set(range(14)) - taken)


def test_top_cliques_cut_short_are_still_ranked_and_claim_nothing_false():
    problem = random_problem(40, 0.5)
    optimum = problem.optimum()
    for seed in range(20):
        results = ck.top_cliques(problem.graph(), 30, method="tabu", max_steps=2, seed=seed)
        assert [r.weight for r in results] == sorted((r.weight for r in results), reverse=True)
        assert results[0].upper_bound >= optimum


@pytest.mark.parametrize("form", ["listed", "complement", "sets", "edge weights"])
def test_top_cliques_with_no_time_left_are_greedy_and_set_no_search_up(form, monkeypatch):
    rng, searches = np.random.default_rng(0), []
    pairs, weight = rng.integers(5000, size=(40_000, 2)), rng.integers(-20, 200, 5000)
    graph = ck.Graph.from_edges(pairs, 5000, weight)
    others = {"complement": graph.complement(), "sets": ck.Graph.from_sets(pairs[:5000], weight)}
    others["edge weights"] = ck.Graph.from_edges(pairs, 5000, edge_weight=np.ones(len(pairs), int))
    graph, solve = others.get(form, graph), ck.solve
    monkeypatch.setattr(
        "cliquekit.solvers.api.solving.solve", lambda *a, **o: searches.append(a) or solve(*a, **o)
    )
    monkeypatch.setattr("cliquekit.solvers.api.top._GRACE_SECONDS", 1000)
    results = ck.top_cliques(graph, 6, time_limit=0, max_size=50, exclude=range(100))
    nodes = [node for result in results for node in result.nodes]
    assert (len(results), len(searches), len(nodes)) == (6, 1, len({*nodes} - {*range(100)}))
    for result in results:
        assert (
            result.weight == solve(graph, include=result.nodes, max_size=len(result.nodes)).weight
        )
        assert len(result.nodes) <= 50
        assert result.weight <= result.upper_bound


def test_ctrl_c_keeps_the_top_cliques_so_far():
    def interrupt_the_third(best):
        if best.weight == 2:
            signal.raise_signal(signal.SIGINT)

    graph = ck.Graph.from_edges([], node_weight=[1, 2, 3, 4])
    with pytest.raises(ck.Interrupted) as caught:
        ck.top_cliques(graph, callback=interrupt_the_third)
    assert [result.nodes for result in caught.value.results] == [[3], [2], [1]]
