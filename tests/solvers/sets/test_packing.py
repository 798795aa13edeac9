"""Graphs of sets against brute force, with their conflicts listed at once, late or never."""

import dataclasses
import itertools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cliquekit as ck
from cliquekit.graph import SetFamily
from cliquekit.solvers.running import driver
from cliquekit.solvers.sets import schedule

pytestmark = pytest.mark.slow


def draw_bids(n_sets, n_items, seed, sizes=(0, 4), prices=(-3, 30)):
    rng = np.random.default_rng(seed)
    bids = [{*rng.choice(n_items, size).tolist()} for size in rng.integers(*sizes, n_sets)]
    return bids, [int(rng.integers(*prices)) * max(len(bid), 1) for bid in bids]


def list_packings(bids):
    packings = [([], set())]
    for number, bid in enumerate(bids):
        packings += [([*chosen, number], used | bid) for chosen, used in packings if not used & bid]
    return [chosen for chosen, _ in packings]


def weigh(result, bids, weights):
    items = [item for number in result.nodes for item in bids[number]]
    assert len(items) == len(set(items))
    assert result.weight == pytest.approx(sum(weights[number] for number in result.nodes))
    return result.weight


@pytest.fixture(params=["listed at once", "priced first"])
def way(request, monkeypatch):
    if request.param == "priced first":
        monkeypatch.setattr(driver, "_SMALL", dataclasses.replace(driver._SMALL, max_nodes=0))


@pytest.fixture
def never_listed(monkeypatch):
    def list_few(family):
        assert family.n_sets < 1000
        return list_conflicts(family)

    list_conflicts = SetFamily.list_conflicts
    monkeypatch.setattr(SetFamily, "list_conflicts", list_few)
    monkeypatch.setattr(schedule, "has_few_conflicts", lambda family: False)
    monkeypatch.setattr(schedule, "MAX_UNLISTED_NODES", 0)


@pytest.mark.parametrize("unit", [1, 0.37])
def test_the_heaviest_packing_of_each_size_is_proved(way, unit):
    for seed in range(4):
        bids, weights = draw_bids(16, 9, seed)
        weights = [unit * weight for weight in weights]
        graph, packings = ck.Graph.from_sets(bids, weights), list_packings(bids)
        for least, most in [(0, 99), (0, 2), (4, 4), (max(map(len, packings)), 99), (15, 99)]:
            allowed = [sum(weights[n] for n in p) for p in packings if least <= len(p) <= most]
            result = ck.solve(graph, min_size=least, max_size=most)
            assert (result.optimal, result.feasible) == (True, bool(allowed))
            assert weigh(result, bids, weights) == pytest.approx(max(allowed, default=0))
            assert not allowed or least <= len(result.nodes) <= most


def test_every_option_gives_what_the_listed_graph_gives(way):
    bids, weights = draw_bids(30, 12, seed=5, prices=(1, 10**6))
    pairs = [(a, b) for a, b in itertools.combinations(range(30), 2) if not bids[a] & bids[b]]
    graphs = ck.Graph.from_sets(bids, weights), ck.Graph.from_edges(pairs, 30, weights)
    with ThreadPoolExecutor(2) as executor:
        for call in (
            lambda graph: graph.n_edges,
            lambda graph: ck.solve(graph, include=[3], exclude=range(10, 15)).nodes,
            lambda graph: ck.solve(graph, method="tabu").nodes,
            lambda graph: ck.solve(graph, method="exact", n_jobs=2, initial=[4]).nodes,
            lambda graph: ck.solve(graph, executor=executor, n_jobs=2).nodes,
            lambda graph: [best.nodes for best in ck.top_cliques(graph, 4, max_size=5)],
            lambda graph: [best.nodes for best in ck.top_cliques(graph, 4, disjoint=False)],
            lambda graph: sorted(ck.maximal_cliques(graph)),
        ):
            assert call(graphs[0]) == call(graphs[1])


def test_prices_drop_no_set_of_the_optimum():
    for seed in range(5):
        bids, weights = draw_bids(400, 25, seed, sizes=(2, 7), prices=(70, 130))
        graph = ck.Graph.from_sets(bids, weights)
        listed = ck.Graph(graph.labels, graph.edges.list_conflicts(), weights).complement()
        result = ck.solve(graph)
        assert result.optimal
        assert weigh(result, bids, weights) == ck.solve(listed).weight
        assert min(bound for _, _, bound in result.trace) >= result.weight


def test_a_large_family_is_packed_and_bounded_in_little_memory(never_listed):
    bids, weights = draw_bids(10_000, 400, seed=0, sizes=(3, 13), prices=(70, 130))
    graph = ck.Graph.from_sets(bids, weights)
    options = {"max_steps": 500_000, "time_limit": None}
    result, greedy = ck.solve(graph, **options), ck.solve(graph, time_limit=0)
    assert 1.03 * greedy.weight < weigh(result, bids, weights) > result.upper_bound / 1.25
    tracemalloc.start()
    assert ck.solve(graph, **options).nodes == result.nodes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < graph.edges.estimate_conflict_entries()  # a quarter of what a list would take


def test_size_limits_and_several_packings_need_no_list(never_listed):
    bids, weights = draw_bids(6000, 300, seed=1, sizes=(3, 13), prices=(70, 130))
    graph, options = ck.Graph.from_sets(bids, weights), {"max_steps": 2_000_000}
    free = ck.solve(graph, max_steps=200_000)
    few = ck.solve(graph, max_size=30, **options)
    assert len(few.nodes) <= 30
    assert weigh(few, bids, weights) > sum(sorted(weights[n] for n in free.nodes)[-30:])
    many = ck.solve(graph, min_size=len(free.nodes) + 3, **options)
    assert len(many.nodes) >= len(free.nodes) + 3
    assert weigh(many, bids, weights) <= many.upper_bound
    for disjoint in (True, False):
        first, second = ck.top_cliques(graph, 2, disjoint=disjoint, max_steps=20_000)
        assert weigh(first, bids, weights) >= weigh(second, bids, weights) > 0
        assert bool({*first.nodes} & {*second.nodes}) != disjoint
    with pytest.raises(ck.InputError, match="these sets have too many"):
        ck.solve(graph, method="tabu")


def test_a_few_thousand_sets_that_nearly_all_conflict_are_proved():
    bids, _ = draw_bids(2100, 100, seed=0, sizes=(35, 36))
    assert ck.solve(ck.Graph.from_sets(bids), time_limit=None).optimal


def test_sets_that_share_an_item_cannot_both_be_included():
    graph = ck.Graph.from_sets({"a": [1, 2], "b": [2, 3]})
    with pytest.raises(ck.InputError, match="'a' and 'b' share an item"):
        ck.solve(graph, include=["a", "b"])
    with pytest.raises(ck.InputError, match="no complement"):
        ck.max_weight_independent_set(graph)
