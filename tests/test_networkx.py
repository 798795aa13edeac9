import networkx as nx
import pytest

import cliquekit as ck

from helpers import python


def through_backend(graph, *arguments, **options):
    return nx.max_weight_clique(graph, *arguments, **options, backend="cliquekit")


BOTH = pytest.mark.parametrize("find", [ck.max_weight_clique, through_backend])
pytestmark = pytest.mark.filterwarnings("error")


@BOTH
@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
def test_it_agrees_with_networkx(find, kind):
    graph = kind(nx.les_miserables_graph())
    graph.add_edge("Valjean", "Valjean")
    nx.set_node_attributes(graph, {name: len(name) for name in graph}, "letters")
    for weight in (None, "letters"):
        nodes, total = find(graph, weight=weight)
        assert total == nx.max_weight_clique(graph, weight)[1]
        assert all(graph.has_edge(u, v) for u in nodes for v in nodes if u != v)
    assert find(kind()) == nx.max_weight_clique(kind()) == ([], 0)


@BOTH
def test_it_raises_what_networkx_does(find):
    graph = nx.path_graph(2)
    with pytest.raises(KeyError, match="does not have the requested weight"):
        find(graph)
    with pytest.raises(nx.NetworkXNotImplemented):
        find(nx.DiGraph(graph), None)
    nx.set_node_attributes(graph, "heavy", "weight")
    with pytest.raises(ValueError, match="integers or floats"):
        find(graph)


@BOTH
def test_a_changed_weight_is_seen_and_may_be_a_float(find):
    graph = nx.empty_graph(2)
    nx.set_node_attributes(graph, {0: 2, 1: 1}, "weight")
    assert find(graph) == ([0], 2)
    graph.nodes[1]["weight"] = 2.5  # which does not clear networkx's cache
    assert find(graph) == ([1], 2.5)


def test_importing_networkx_does_not_load_the_engine():
    assert python("-c", "import sys, networkx; print('numba' in sys.modules)").stdout == "False\n"


def test_the_backend_takes_a_graph_that_caches_nothing():
    graph = nx.complete_graph(3)
    graph.__networkx_cache__ = None
    assert nx.max_weight_clique(graph, None, backend="cliquekit")[1] == 3
