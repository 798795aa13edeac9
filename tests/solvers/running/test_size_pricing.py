"""Limits on the size of an independent set, which a price on each node meets."""

import numpy as np
import pytest

import cliquekit as ck

from conflict_graphs import random_pairs


def list_independent_sets(n_nodes, pairs):
    conflicts, independent_sets = {frozenset(pair) for pair in pairs.tolist()}, [[]]
    for node in range(n_nodes):
        independent_sets += [
            [*s, node] for s in independent_sets if all({node, v} not in conflicts for v in s)
        ]
    return independent_sets


@pytest.mark.parametrize(("low", "high", "unit"), [(1, 4, 1), (-20, 60, 1), (-5, 90, 0.013)])
def test_every_size_is_proved_and_no_bound_cuts_it_off(low, high, unit):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        pairs, weights = random_pairs(rng, 15, 3), unit * rng.integers(low, high, 15)
        graph, sets = ck.Graph.from_edges(pairs, 15, weights), list_independent_sets(15, pairs)
        for size in range(1, max(map(len, sets)) + 2):
            for least, most in ((0, size), (size, size), (size, 99)):
                allowed = [weights[each].sum() for each in sets if least <= len(each) <= most]
                result = ck.max_weight_independent_set(graph, min_size=least, max_size=most)
                assert (result.optimal, result.feasible) == (True, bool(allowed))
                assert result.weight == pytest.approx(max(allowed, default=0))
                assert not allowed or (result.nodes in sets and least <= len(result.nodes) <= most)


@pytest.mark.parametrize("share", [0.1, 0.6, 0.98])
def test_a_binding_max_size_beats_the_heaviest_nodes_of_a_free_answer(share):
    rng = np.random.default_rng(0)
    pairs, weights = random_pairs(rng, 6000, 10), rng.integers(1, 201, 6000)
    graph = ck.Graph.from_edges(pairs, 6000, weights)
    free = ck.max_weight_independent_set(graph, max_steps=50_000, time_limit=None)
    size = int(share * len(free.nodes))
    result = ck.max_weight_independent_set(graph, max_size=size, max_steps=500_000, time_limit=None)
    assert len(result.nodes) <= size
    assert not np.isin(pairs[pairs[:, 0] != pairs[:, 1]], result.nodes).all(axis=1).any()
    assert result.weight >= np.sort(weights[free.nodes])[-size:].sum()


@pytest.mark.parametrize(("leaf", "limit", "gain"), [(2, "max_size", 1), (1, "min_size", -1)])
def test_a_size_that_no_price_gives_is_mixed_from_two_sets(leaf, limit, gain):
    """In each of 3,000 paths, the middle node gives way to the two ends at the same price."""
    pairs = [(3 * path, 3 * path + end) for path in range(3000) for end in (1, 2)]
    graph = ck.Graph.from_edges(pairs, node_weight=[3, leaf, leaf] * 3000)
    result = ck.max_weight_independent_set(graph, **{limit: 4500})
    assert (len(result.nodes), result.weight, result.optimal) == (4500, 9000 + 1500 * gain, True)


def test_a_size_that_no_price_rules_out_is_still_proved_impossible():
    triangles = [(3 * n + a, 3 * n + b) for n in range(3000) for a, b in ((0, 1), (0, 2), (1, 2))]
    graph = ck.Graph.from_edges(triangles, node_weight=np.arange(9000) * 7 % 200 + 1)
    result = ck.max_weight_independent_set(graph, min_size=3001)
    assert (result.feasible, result.optimal) == (False, True)
