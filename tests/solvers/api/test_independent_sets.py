from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import cliquekit as ck


@pytest.mark.parametrize("seed", range(40))
def test_a_cover_is_the_lightest_that_meets_the_options(seed):
    random, network = np.random.default_rng(seed), nx.gnm_random_graph(8, 9, seed=seed)
    weights = random.integers(-2, 9, 8).tolist()
    nx.set_node_attributes(network, dict(enumerate(weights)), "weight")
    inside, outside = random.choice(8, 2, replace=False).tolist()
    least, most = sorted(random.integers(1, 8, 2).tolist())
    covers = [
        [*nodes]
        for size in range(least, most + 1)
        for nodes in combinations(range(8), size)
        if inside in nodes and outside not in nodes
        if all(u in nodes or v in nodes for u, v in network.edges)
    ]
    options = {"include": [inside], "exclude": [outside], "min_size": least, "max_size": most}
    result = ck.min_weight_vertex_cover(network, **options)
    lightest = min((sum(weights[node] for node in nodes) for nodes in covers), default=0)
    assert (result.feasible, result.optimal) == (bool(covers), True)
    assert result.weight == result.lower_bound == lightest
    assert result.nodes in (covers or [[]])
    free = ck.max_weight_independent_set(network).weight
    assert ck.min_weight_vertex_cover(network).weight == sum(weights) - free


def test_target_initial_callback_and_ctrl_c_speak_of_the_cover():
    network, seen = nx.gnm_random_graph(300, 3000, seed=0), []
    result = ck.min_weight_vertex_cover(network, target=270, callback=seen.append)
    assert result.stopped_by == "target"
    assert result.lower_bound < len(result.nodes) == result.weight == seen[-1].weight <= 270
    again = ck.min_weight_vertex_cover(network, initial=result.nodes, method="tabu", max_steps=1)
    assert again.weight <= result.weight

    def press_ctrl_c(_):
        raise KeyboardInterrupt

    with pytest.raises(ck.Interrupted) as caught:
        ck.min_weight_vertex_cover(network, callback=press_ctrl_c)
    assert not network.subgraph({*network} - {*caught.value.result.nodes}).edges


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": [0, 1]}, "exclude leaves the edge between 0 and 1 uncovered"),
        ({"initial": [0]}, "initial leaves the edge between 1 and 2 uncovered"),
        ({"include": [9]}, "include names 9"),
        ({"min_size": 4}, "more than the 3 usable nodes"),
    ],
)
def test_errors_name_the_covers_option(options, message):
    with pytest.raises(ck.InputError, match=message):
        ck.min_weight_vertex_cover(nx.path_graph(3), **options)
