import networkx as nx
import pytest

import cliquekit as ck

from helpers import edges_of

pytestmark = pytest.mark.filterwarnings("error")

EDGES = dict.fromkeys([(1, 2), (1, 3), (2, 3), (3, 10)])


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("name", [int, "node-{}".format])
def test_what_networkx_writes_is_known_by_its_comment(tmp_path, delimiter, name):
    network = nx.relabel_nodes(nx.gnm_random_graph(20, 25, seed=0), name)
    nx.write_adjlist(network, tmp_path / "graph.txt", delimiter=delimiter)
    graph = ck.read_graph(tmp_path / "graph.txt")
    assert {*graph.labels} == {*network}
    assert {*map(frozenset, edges_of(graph))} == {*map(frozenset, network.edges)}
    nx.write_multiline_adjlist(network, tmp_path / "graph.txt")
    with pytest.raises(ck.InputError, match="multiline"):
        ck.read_graph(tmp_path / "graph.txt")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("3 10 1\n1 2\n2 3\n7\n", "g.adjlist"),
        ("\ufeff1: 2, 3\r\n2: 3 # a remark\r\n\r\n3:\t10\r\n7:", "g.adjlist"),
        ("1\tpp\t2\t3\n2\tbinds to\t3\n3\tpd\t10\n7\n", "g.sif"),
        ("# genes\n1 pp 2\n1  pp 3 \n2 pp 3\n10 pd 3\n7\n", "g.sif"),
        ("c PACE\np td 10 4\n1 2\n1 3\n2 3\n3 10\n", "g.gr"),
    ],
)
def test_every_neighbour_and_every_node_without_one_is_read(read, content, name):
    graph = read(content, name)
    assert edges_of(graph) == EDGES
    assert list(graph.labels) == ([*range(1, 11)] if name == "g.gr" else [1, 2, 3, 7, 10])


def test_the_separator_is_the_mark_that_most_lines_have(read):
    assert read("Al Bo,jr\nBo,jr Cy\xa0Al\nCy Al\nDi Al\n", "g.adjlist").n_edges == 4
    assert read("Al Li,Bo\nBo,Cy Do\nEd Fu\n", "g.adjlist").labels[::3] == ["Al Li", "Ed Fu"]


def test_names_in_sif_may_hold_spaces_and_two_cells_are_refused(read):
    assert read("New York\tnear\tSt. Paul\n", "g.sif").labels == ["New York", "St. Paul"]
    with pytest.raises(ck.InputError, match="line 2: expected a node, a kind of edge and a node"):
        read("a pp b\nb c\n", "g.sif")
