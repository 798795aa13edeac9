"""maximal_cliques and overlapping top_cliques, against networkx and brute force."""

import itertools

import igraph
import networkx as nx
import numpy as np
import pytest

import cliquekit as ck

from helpers import Problem, feature_problem, network, random_problem

pytestmark = pytest.mark.slow

WEIGHTS = {
    "unit": {"nodes": (1, 1)},
    "nodes": {},
    "signed nodes": {"nodes": (-20, 20)},
    "edges": {"nodes": (0, 0), "edges": (1, 50)},
    "signed edges": {"nodes": (-20, 20), "edges": (-20, 20)},
}


def maximal_in(problem):
    return sorted(map(sorted, nx.find_cliques(network(problem))))


def unextendable(problem, max_size, include, exclude):
    """By brute force."""
    graph = network(problem)
    graph.remove_nodes_from(exclude)
    return [
        sorted(clique)
        for clique in nx.enumerate_all_cliques(graph)
        if len(clique) <= max_size and set(include) <= set(clique)
        if len(clique) == max_size or not set(graph).intersection(*map(graph.__getitem__, clique))
    ]


@pytest.mark.parametrize(
    ("n_nodes", "density"), [(0, 0), (1, 0), (9, 0), (9, 1), (25, 0.7), (60, 0.1), (150, 0.45)]
)
def test_each_maximal_clique_is_listed_once(n_nodes, density):
    problem = random_problem(n_nodes, density)
    assert sorted(ck.maximal_cliques(problem.graph())) == maximal_in(problem)


def test_subproblems_of_several_words():
    missing = [(0, 1), (63, 64), (64, 65), (127, 128), (5, 139), (70, 130), (70, 131)]
    graph = ck.Graph.from_edges(missing, 140).complement()
    expected = nx.complete_graph(140)
    expected.remove_edges_from(missing)
    assert sorted(ck.maximal_cliques(graph)) == sorted(map(sorted, nx.find_cliques(expected)))


@pytest.mark.parametrize("weights", WEIGHTS)
def test_the_limits_leave_out_only_what_is_below_them(weights):
    for seed in range(10):
        problem = random_problem(22, 0.6, seed, **WEIGHTS[weights])
        every = maximal_in(problem)
        sums = sorted(map(problem.weigh, every))
        limits = (None, -np.inf, sums[0], sums[len(sums) // 2] + 0.5, sums[-1], np.inf)
        for size, weight in itertools.product((None, 4, 6), limits):
            least = -np.inf if weight is None else weight
            wanted = [c for c in every if len(c) >= (size or 0) and problem.weigh(c) >= least]
            assert sorted(ck.maximal_cliques(problem.graph(), size, weight)) == wanted


def test_a_float_weight_at_the_limit_counts_as_solve_reports_it():
    rng = np.random.default_rng(0)
    problem = Problem(rng.random(20).tolist(), random_problem(20, 0.6).edge_weight)
    best = ck.solve(graph := problem.graph())
    assert list(ck.maximal_cliques(graph, min_weight=best.weight)) == [best.nodes]
    assert not list(ck.maximal_cliques(graph, min_weight=np.nextafter(best.weight, np.inf)))
    zeros = ck.Graph.from_edges([(0, 1)], node_weight=[0.0, 0.0])
    assert list(ck.maximal_cliques(zeros, min_weight=0)) == [[0, 1]]


def test_listing_is_lazy():
    """There are 3^100 of them."""
    triangles = [(n, n - n % 3 + (n + 1) % 3) for n in range(300)]
    cliques = ck.maximal_cliques(ck.Graph.from_edges(triangles).complement())
    first = [*map(tuple, itertools.islice(cliques, 1000))]
    assert (len(set(first)), set(map(len, first))) == (1000, {100})


def test_feature_graphs_and_other_libraries():
    rows, groups = np.random.default_rng(0).normal(size=(9, 4)), np.arange(9) // 3
    problem, graph = feature_problem(rows, groups, [0] * 9), ck.Graph.from_features(rows, groups)
    wanted = [clique for clique in maximal_in(problem) if problem.weigh(clique) >= 0.1]
    assert sorted(ck.maximal_cliques(graph, min_weight=0.1)) == wanted
    best = ck.top_cliques(graph, 3, disjoint=False)
    assert [each.nodes for each in best] == sorted(wanted, key=problem.weigh, reverse=True)[:3]
    assert [(0, 0), (0, 1)] in list(ck.maximal_cliques(nx.grid_2d_graph(2, 2)))

    theirs = igraph.Graph(5, [(0, 1), (1, 2), (0, 2), (2, 3), (3, 2), (3, 3)])
    assert sorted(ck.maximal_cliques(theirs)) == [[0, 1, 2], [2, 3], [4]]
    assert ck.solve(theirs).nodes == [0, 1, 2]
    theirs.vs["weight"] = [1, 1, 1, 5, 2]
    assert ck.solve(theirs).nodes == [2, 3]
    with pytest.raises(ck.InputError, match="as_undirected"):
        ck.solve(theirs.as_directed())


def test_bad_arguments_are_refused_before_the_first_clique():
    graph = ck.Graph.from_edges([(0, 1)], 6000)
    for options in ({"min_size": -1}, {"min_size": 1.5}, {"min_weight": np.nan}):
        with pytest.raises(ck.InputError, match=next(iter(options))):
            ck.maximal_cliques(graph, **options)
    with pytest.raises(ck.InputError, match="at most 5,000"):
        ck.maximal_cliques(graph.complement())


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize(
    ("sizes", "include", "exclude"),
    [((0, 99), [], []), ((0, 3), [], [1]), ((4, 4), [0], [2]), ((1, 1), [0], []), ((5, 9), [], [])],
)
def test_overlapping_cliques_are_the_heaviest_maximal_ones(weights, sizes, include, exclude):
    min_size, max_size = sizes
    for seed, k in itertools.product(range(6), (1, 7, 500)):
        problem = random_problem(15, 0.6, seed, **WEIGHTS[weights])
        wanted = [
            c for c in unextendable(problem, max_size, include, exclude) if len(c) >= min_size
        ]
        options = {"max_size": max_size, "include": iter(include), "exclude": iter(exclude)}
        results = ck.top_cliques(problem.graph(), k, disjoint=False, min_size=min_size, **options)
        assert [r.weight for r in results] == sorted(map(problem.weigh, wanted), reverse=True)[:k]
        assert len({tuple(r.nodes) for r in results}) == len(results)
        assert all(r.nodes in wanted and r.weight == problem.weigh(r.nodes) for r in results)
        assert all(r.optimal and r.upper_bound == r.weight for r in results)


def test_a_listing_of_many_slices_finds_the_heaviest():
    problem = random_problem(130, 0.7)
    results = ck.top_cliques(graph := problem.graph(), 20, disjoint=False, time_limit=None)
    heavy = ck.maximal_cliques(graph, min_weight=results[-1].weight)
    assert [r.weight for r in results] == sorted(map(problem.weigh, heavy), reverse=True)[:20]


@pytest.mark.parametrize("options", [{}, {"max_size": 10, "include": [0], "exclude": [1]}])
def test_without_a_proof_they_are_maximal_repeatable_and_claim_nothing(options):
    problem = random_problem(300, 0.9)
    options = options | {"disjoint": False, "time_limit": None, "max_steps": 20_000}
    results, again = (ck.top_cliques(problem.graph(), 5, **options) for _ in range(2))
    assert [r.nodes for r in results] == [r.nodes for r in again]
    assert len({tuple(r.nodes) for r in results}) == 5
    graph = network(problem)
    for result in results:
        assert result.weight == problem.weigh(result.nodes) < result.upper_bound
        assert (result.optimal, result.stopped_by) == (False, "steps")
        is_full = len(result.nodes) == options.get("max_size")
        assert is_full or not set(graph).intersection(*map(graph.__getitem__, result.nodes))


def test_independent_sets_beyond_the_reach_of_listing():
    ring = ck.Graph.from_edges([(n, (n + 1) % 5001) for n in range(5001)]).complement()
    results = ck.top_cliques(ring, 3, disjoint=False, max_steps=20_000)
    assert len({tuple(r.nodes) for r in results}) == 3
    assert all(len(ck.solve(ring, include=r.nodes).nodes) == r.weight for r in results)


@pytest.mark.parametrize("is_late", [False, True])
def test_ctrl_c_keeps_the_overlapping_cliques_so_far(is_late):
    def interrupt(best):
        if best.steps > 50_000 or not is_late:
            raise KeyboardInterrupt

    problem = random_problem(300, 0.9)
    with pytest.raises(ck.Interrupted) as caught:
        ck.top_cliques(problem.graph(), disjoint=False, max_steps=50_000, callback=interrupt)
    results = caught.value.results
    assert (len(results) > 1) == is_late
    assert all(r.weight == problem.weigh(r.nodes) and r.stopped_by == "interrupt" for r in results)
