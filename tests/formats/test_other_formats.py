import contextlib
import io
import lzma
import warnings

import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import cliquekit as ck

from helpers import edges_of

ROWS = np.array([[0, 1, 5], [0, 2, 3], [1, 2, 4], [2, 3, 7]])
MATRIX = sparse.coo_array((ROWS[:, 2], ROWS[:, :2].T), shape=(5, 5))
DENSE = (MATRIX + MATRIX.T).toarray()
NETWORK = nx.from_numpy_array(DENSE)
METIS = "% a comment\n5 4 1\n2 5 3 3\n1 5 3 4\n1 3 2 4 4 7\n3 7\n\n"
MARKET = "%%MatrixMarket matrix coordinate real general\n5 5 4\n1 2 5\n1 3 3\n2 3 4\n3 4 7\n"


def saved(save, *arguments, **arrays):
    save(stream := io.BytesIO(), *arguments, **arrays)
    return stream.getvalue()


GRAPHML = saved(lambda stream: nx.write_graphml(NETWORK, stream))
GML = saved(lambda stream: nx.write_gml(NETWORK, stream))
SAMPLES = [
    (1, METIS.encode()),
    (1, METIS.rstrip().replace("\n", " \r\n").encode()),
    (1, MARKET.encode()),
    (1, ("\ufeff" + MARKET[1:].replace("7\n", "7,0\n\n% end").replace("\n", "\r\n")).encode()),
    (1, saved(scipy.io.mmwrite, sparse.coo_array(DENSE), symmetry="symmetric")),
    (1, saved(scipy.io.mmwrite, sparse.coo_array(DENSE), symmetry="general")),
    (1, saved(scipy.io.mmwrite, DENSE)),
    (0, GRAPHML),
    (0, saved(lambda stream: nx.write_graphml(NETWORK.to_directed(), stream))),
    (0, GML),
    (0, GML.replace(b"weight 7", b"weight 70e-1")),
    (0, GML.replace(b"weight", b"value").replace(b"label", b"note")),
    (0, GML.replace(b"  edge [", b"  edge [ source 1 target 0 weight 5 ]\n  edge [", 1)),
    (0, saved(np.save, DENSE.astype(float))),
    (0, saved(np.savez_compressed, DENSE)),
    (0, saved(sparse.save_npz, MATRIX.tocsr())),
]


@pytest.mark.parametrize("pack", [bytes, lzma.compress])
@pytest.mark.parametrize(("first", "content"), SAMPLES, ids=range(len(SAMPLES)))
def test_each_format_is_known_by_its_content(read, first, content, pack):
    graph = read(pack(content), "download")
    assert list(graph.labels) == list(range(first, first + 5))
    assert edges_of(graph) == {(u + first, v + first): weight for u, v, weight in ROWS.tolist()}


def test_arrays_of_edges(read):
    weighted = {(u, v): weight for u, v, weight in ROWS.tolist()}
    assert edges_of(read(saved(np.save, ROWS))) == weighted
    assert edges_of(read(saved(np.save, ROWS[:, :2].T))) == dict.fromkeys(weighted)
    arrays = {"edges": ROWS[:, :2], "edge_weight": ROWS[:, 2], "node_weight": np.arange(5)}
    graph = read(saved(np.savez, **arrays))
    assert (edges_of(graph), graph.node_weight.tolist()) == (weighted, [0, 1, 2, 3, 4])


def test_a_matrix_of_ones_is_unweighted(read):
    pattern = "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"
    for content in (saved(np.save, DENSE > 0), saved(scipy.io.mmwrite, 1.0 * (DENSE > 0)), pattern):
        assert not read(content).has_edge_weights


def test_names_and_node_weights(read):
    network = nx.Graph([("Zoë b", "007"), ("007", "7")])
    nx.set_node_attributes(network, {"Zoë b": 2.5, "007": 1.0, "7": -1.0}, "weight")
    for write in (nx.write_graphml, nx.write_gml):
        graph = read(saved(lambda stream, write=write: write(network, stream)))
        assert (graph.labels, graph.node_weight.tolist()) == (list(network), [2.5, 1, -1])
    assert read("2 1 10\n8 2\n9 1\n").node_weight.tolist() == [8, 9]


def graphml(key="", edge="", namespace=' xmlns="http://graphml.graphdrawing.org/xmlns"'):
    nodes = '<node id="a"/><node id="b"/><node id="c"/>'
    edges = f'<edge source="a" target="b"/>{edge}'
    return f"<graphml{namespace}>{key}<graph>{nodes}{edges}</graph></graphml>"


@pytest.mark.parametrize(("scope", "node_weight"), [('for="all"', 2), ("", 2), ('for="edge"', 0)])
@pytest.mark.parametrize(("data", "edge_weight"), [("", 2), ('<data key="w">5</data>', 5)])
def test_graphml_defaults(read, scope, node_weight, data, edge_weight):
    key = f'<key id="w" {scope} attr.name="weight"><default>2</default></key>'
    graph = read(graphml(key, f'<edge source="b" target="c">{data}</edge>'))
    assert edges_of(graph) == {("a", "b"): 2, ("b", "c"): edge_weight}
    assert graph.node_weight.tolist() == [node_weight] * 3


def test_graphml_may_mix_directed_and_undirected_edges(read):
    assert read(graphml(edge='<edge source="b" target="c" directed="true"/>')).n_edges == 2


def test_graphml_may_lack_its_namespace(read):
    assert edges_of(read(graphml(namespace=""))) == {("a", "b"): None}


def out_of_range():
    broken = MATRIX.tocsr()
    broken.indices += 1000
    return saved(sparse.save_npz, broken)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.graph", METIS[:-14], "cut short"),
        ("a.graph", METIS.replace("\n3 7", "\n\n3 7"), "line 5: node 3 lists 4, but not the"),
        ("a.graph", METIS.replace("3 7", "3 8"), "lines 5 and 6: .* two weights"),
        ("a.graph", METIS.replace("3 7", "0 7"), "line 6: the nodes are numbered 1 to 5"),
        ("a.graph", "1 2\n2 3\n", "line 2"),
        ("a.mtx", MARKET[:-6], "line 2 promises 4 entries, but the file has 3"),
        ("a.mtx", MARKET.replace("3 4 7", "3 6 7"), "Line 6: .* 1 to 5"),
        ("a.mtx", MARKET.replace("3 4 7", "3 4 nan"), "line 6: expected 'ROW COLUMN VALUE'"),
        ("a.mtx", MARKET.replace("3 4 7", "3 4 7kg"), "line 6: expected"),
        ("a.mtx", MARKET.replace("3 4 7", "\n2 1 7"), "lines 3 and 7: .* two weights"),
        ("a.mtx", MARKET.replace("5 5", "5 6"), "square"),
        ("a.graphml", GRAPHML[:-40], "cut short: .* line"),
        ("a.graphml", GRAPHML.replace(b'id="4"', b'id="3"'), "two nodes have the id '3'"),
        ("a.gml", GML[:-40], "cut short: .* line"),
        ("a.gml", GML.replace(b"weight 7", b""), "between '2' and '3' has no 'weight'"),
        ("a.gml", GML.replace(b"weight 7", b"weight NAN"), "between '2' and '3': .* finite"),
        ("a.npy", saved(np.save, DENSE)[:-9], "damaged"),
        ("a.npy", saved(np.save, np.array([object()])), "Object arrays"),
        ("a.npy", saved(np.save, ROWS[:3]), "could be a matrix or a list of edges"),
        ("a.npy", saved(np.save, np.where(DENSE == 7, np.nan, DENSE)), "finite"),
        ("a.npz", saved(np.savez, a=ROWS, b=ROWS), "has 'a', 'b'"),
        ("a.npz", out_of_range(), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_file_place_and_cause(read, name, content, message):
    with pytest.raises(ck.InputError, match=f"{name}: .*{message}"):
        read(content, name)


FUZZED = [
    *(content for _, content in SAMPLES),
    b"c note\np edge 3 2\nn 1 2\nn 2 1\nn 3 4\ne 1 2 5\ne 2 3 1\n",
    b"11\np edge 4 4\n" + bytes([0, 0b10000000, 0b11000000, 0b00100000]),
    b"# Nodes: 3 Edges: 2\n1 2\n2 3\n",
    b"Title\nsource;target;weight\na;b;1,5\nb;c;2\n",
    b"3 2\n1 2 {'weight': 1}\n2 3 {'weight': 2}\n",
]
JUNK = st.binary(max_size=3) | st.text(' \t\n,;"#%-.e0129[]{}²', max_size=5).map(str.encode)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), JUNK), min_size=1, max_size=3)


def edited(content, edits):
    for share, n_cut, junk in edits:
        place = int(share * len(content))
        content = content[:place] + junk + content[place + n_cut :]
    return content


@settings(max_examples=600)
@given(st.sampled_from(FUZZED), EDITS, st.sampled_from(["a", "a.graph"]), st.none() | EDITS)
def test_damage_gives_a_graph_or_a_clear_error(read, content, edits, name, weight_edits):
    weights = weight_edits and edited(b"id,weight\n1,2\n2,0.5\n3,1\n", weight_edits)
    with contextlib.suppress(ck.InputError), warnings.catch_warnings(action="ignore"):
        graph = read(edited(content, edits), name, weights)
        assert (graph.edges.neighbours < graph.n_nodes).all()
        assert len(graph.node_weight) == len(set(graph.labels)) == graph.n_nodes


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_edges"),
    [
        ("sparse/MIT8.edgelist", 6440, 251_252),
        ("sparse/wiki-Vote.txt", 7115, 100_762),
        ("sparse/hep-th.graph", 8361, 15_751),
        ("sparse/ca-GrQc.mtx", 4158, 13_422),
        ("uai_mis/Grids_26.mwvc", 1605, 2005),
        ("bhoslib_mis/frb30-15-1.mis", 450, 17_827),
    ],
)
def test_published_files(data, name, n_nodes, n_edges):
    graph = ck.read_graph(data / f"graphs/{name}.xz")
    assert (graph.n_nodes, graph.n_edges) == (n_nodes, n_edges)


def test_graphml_edges_with_one_key_do_not_overwrite_each_other(read):
    keys = (
        '<key id="k" for="edge" attr.name="key"/>'
        '<key id="w" for="edge" attr.name="weight"><default>2</default></key>'
    )
    edge = '<edge source="b" target="c"><data key="k">0</data><data key="w">{}</data></edge>'
    with pytest.raises(ck.InputError, match="two weights"):
        read(graphml(keys, edge.format(1) + edge.format(9)))


def test_a_graphml_key_without_a_name_goes_by_its_id(read):
    content = """<graphml><key id="weight" for="edge"/><key id="d1" for="node"/><graph>
        <node id="a"><data key="d1">x</data></node><node id="b"/>
        <edge source="a" target="b"><data key="weight">2.5</data></edge></graph></graphml>"""
    assert edges_of(read(content)) == {("a", "b"): 2.5}


def test_matrix_market_takes_any_exponent_that_fits(read):
    content = "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 1.0e+100\n"
    assert edges_of(read(content)) == {(1, 2): 1e100}
    with pytest.raises(ck.InputError, match="line 3: the value is too large"):
        read(content.replace("100", "400"))


def test_options_for_tables_are_not_ignored_in_silence(read):
    with pytest.raises(ck.InputError, match="read as dimacs, which takes no options for tables"):
        read("p edge 2 1\ne 1 2\n", decimal=",")
