import io

import networkx as nx
import pytest

import cliquekit as ck

from helpers import edges_of

pytestmark = pytest.mark.filterwarnings("error")

EDGES = {("Ann Lee", "Zoë"): 2.5, ("Zoë", "c"): -1}
PAJEK = '*Vertices 4\n1 "Ann Lee"\n2 "Zoë" 0.1 0.2\n3 c\n4 "alone"\n'


def written(write, network):
    write(network, stream := io.BytesIO())
    return stream.getvalue()


def network():
    graph = nx.Graph((*ends, {"weight": weight}) for ends, weight in EDGES.items())
    graph.add_node("alone")
    return graph


@pytest.mark.parametrize(
    "content",
    [
        written(nx.write_pajek, network()),
        written(nx.write_gexf, network()),
        written(nx.write_gexf, network()).replace(b"www.gexf.net/1.2draft", b"gexf.net/1.3"),
        PAJEK + "*Arcs\n2 1 2.5\n*Edges\n% a note\n2 3 -1 c Red\n",
        "\ufeff*Network x\r\n"
        + PAJEK.lower().replace("ann lee", "Ann Lee").replace("zoë", "Zoë")
        + "*Matrix\n0 2.5 0 0\n2.5 0 -1 0\n0 -1 0 0\n0 0 0 0\n",
    ],
    ids=range(5),
)
def test_names_weights_and_nodes_without_edges(read, content):
    graph = read(content, "graph")
    assert (edges_of(graph), graph.n_nodes) == (EDGES, 4)


def test_pajek_lists_and_nodes_without_names(read):
    graph = read("*Vertices 5\n*Edgeslist\n1 2 3 4\n2 3\n")
    assert edges_of(graph) == dict.fromkeys([(1, 2), (1, 3), (1, 4), (2, 3)])
    assert graph.n_nodes == 5


def test_gexf_has_node_weights_and_edges_that_weigh_1_by_default(read):
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {0: 4, 1: 5, 2: 6}, "weight")
    assert not read(written(nx.write_gexf, graph)).has_edge_weights
    graph.edges[0, 1]["weight"] = 7
    found = read(written(nx.write_gexf, graph))
    assert (edges_of(found), found.node_weight.tolist()) == ({(0, 1): 7, (1, 2): 1}, [4, 5, 6])


@pytest.mark.parametrize("encode", [nx.to_graph6_bytes, nx.to_sparse6_bytes])
@pytest.mark.parametrize(("has_header", "name"), [(True, "graph"), (False, "a.g6"), (False, "a")])
def test_graph6(read, encode, has_header, name):
    graph = nx.gnp_random_graph(70, 0.2, seed=0)
    assert set(edges_of(read(encode(graph, header=has_header), name))) == set(graph.edges)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.net", PAJEK + "*Edges\n1 5\n", "line 7: the nodes are numbered 1 to 4"),
        ("a.net", PAJEK + "*Edges\n1 2 heavy\n", "line 7"),
        ("a.net", "*Vertices 1000000000000\n", "MAX_NODES"),
        ("a.gexf", written(nx.write_gexf, network())[:-40], "cut short"),
        ("a.g6", "Bw\nBw\n", "2 graphs"),
        ("a.g6", "Z~~\n", "cut short"),
        ("a.s6", ":~~~~~~~~\n", "MAX_NODES"),
    ],
    ids=range(7),
)
def test_faults_are_named(read, name, content, message):
    with pytest.raises(ck.InputError, match=message):
        read(content, name)
