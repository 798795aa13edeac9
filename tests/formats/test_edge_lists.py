import gzip
from contextlib import nullcontext

import numpy as np
import pytest

import cliquekit as ck

from helpers import edges_of

pytestmark = pytest.mark.filterwarnings("error")

PLAIN = "1,2\n2,3\n1,3\n3,40\n"
WEIGHTED = "1,2,0.5\n2,3,-2\n1,3,1.25\n3,40,7\n"
NAMED = "Zoë,New York\nNew York,NA\nZoë,NA\nNA,007\n007,7\n"
EDGES = {(1, 2): 0.5, (2, 3): -2, (1, 3): 1.25, (3, 40): 7}
HABITS = [
    lambda text: text,
    lambda text: text.replace(",", "\t"),
    lambda text: text.replace(",", ";").replace(".", ","),
    lambda text: text.replace(",", ", "),
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.rstrip(),
    lambda text: "\n" + text.replace("\n", "\n\n"),
    lambda text: text.replace("\n", ",\n") + ",,\n",
    lambda text: "# made by foo, v1\n% sym\n" + text.replace("\n", "\n#a note\n", 1),
    lambda text: "Who knows whom\n\n" + text,
    lambda text: text + text,
    lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    lambda text: gzip.compress(text.encode()),
]


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("has_header", [False, True])
def test_a_list_reads_the_same_however_it_was_saved(read, habit, has_header):
    two, three = "Source,Target\n" * has_header, "from,to,Weight\n" * has_header
    assert edges_of(read(habit(two + PLAIN))) == dict.fromkeys(EDGES)
    assert edges_of(read(habit(three + WEIGHTED))) == EDGES
    named = read(habit(two + NAMED))
    assert (list(named.labels), named.n_edges) == (["Zoë", "New York", "NA", "007", "7"], 5)


@pytest.mark.parametrize(
    "content",
    [
        "1 2 0.5\n2\t3 -2 \n  1   3\t1.25\n3 40 7 # the tail\n",
        "1 2 0,5\n2 3 -2,0\n1 3 1,25\n3 40 7,0\n",
        "My network of four\n" + WEIGHTED.replace(",", " "),
        "40 4\n" + WEIGHTED.replace(",", " "),
        "1 2 {'weight': 0.5}\n2 3 {'a': 1, 'weight': -2}\n1 3 {'weight': 1.25}\n3 40 {'weight': 7}",
        "1.0e+00 2.0e+00 5e-01\n2.0e+00 3.0e+00 -2\n1.0e+00 3.0e+00 1.25\n3.0e+00 4.0e+01 7\n",
        "Weight,Type,Target,Source\n0.5,x,2,1\n-2,x,3,2\n1.25,x,3,1\n7,x,40,3\n",
        ",a,b,weight\n" + "".join(f"{n},{row}\n" for n, row in enumerate(WEIGHTED.split())),
        "Von;Nach;Stärke\n" + WEIGHTED.replace(",", ";"),
        WEIGHTED + "2,1,0.5\n3,3,9\n",
        "job,source,target,value,weight\nx,1,2,9,0.5\nx,2,3,9,-2\nx,1,3,9,1.25\nx,3,40,9,7\n",
        "# weight,source,target\n0.5,1,2\n-2,2,3\n1.25,1,3\n7,3,40\n",
        '"V1" "V2" "V3"\n"1" 1 2 0.5\n"2" 2 3 -2\n"3" 1 3 1.25\n"4" 3 40 7\n',
        ",0,1,2\n" + "".join(f"{n},{row}\n" for n, row in enumerate(WEIGHTED.split())),
        "\ufeff" + WEIGHTED.replace("1,3", "\ufeff1,3"),
    ],
)
def test_what_programs_write(read, content):
    assert edges_of(read(content)) == EDGES


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("0 1\n1 2\n", [0, 1, 2]),
        ("9007199254740993 5\n\n5 9007199254740992\n", [5, 2**53, 2**53 + 1]),
        (f"{10**30} -1\n-1 0\n", [-1, 0, 10**30]),
        ("7 007\n007 8\n", ["7", "007", "8"]),
        ("1.5 1.50\n1.50 2\n", ["1.5", "1.50", "2"]),
        ("BRCA1,BRCA2,0.9\nTP53,MDM2,0.8\n", ["BRCA1", "BRCA2", "TP53", "MDM2"]),
        ("Source,Target\nWalmart,Target\nTarget,Costco\n", ["Walmart", "Target", "Costco"]),
        ("source,target,weight\nsource,a,1\na,sink,2\n", ["source", "a", "sink"]),
        ("id,person,friend\n1,5,6\n2,6,7\n", [5, 6, 7]),
        ("u v\nv w\nw u\n", ["u", "v", "w"]),
        ("#c,#go\n#go,null\nnull,True\n", ["#c", "#go", "null", "True"]),
        ("Ann Lee\tBo Ray\nBo Ray\tCy Do\n", ["Ann Lee", "Bo Ray", "Cy Do"]),
        ("a b\nb\tc\n", ["a", "b", "c"]),
        ('"Lee, Ann",Bo\nBo,Cy\n', ["Lee, Ann", "Bo", "Cy"]),
        ("3 3 {}\n3 4 {}\n", [3, 4]),
        ("4 6\n1 2\n2 3\n1 3\n3 4\n2 4\n1 4\n", [1, 2, 3, 4]),
        ("a,b\nc,d\nd,e\n", ["a", "b", "c", "d", "e"]),
        ("n1,n2\nn3,n4\nn4,n10\n", ["n1", "n2", "n3", "n4", "n10"]),
        ("v1,v2\nv2,v3\n", ["v1", "v2", "v3"]),
        ("user1 user2\nuser3 user4\n", ["user1", "user2", "user3", "user4"]),
        ("node1,node2,weight\nnode3,node4,5\n", ["node3", "node4"]),
        ("Al,Bo,0.5\nCy,Di,2\nDi,Ed,1\n", ["Al", "Bo", "Cy", "Di", "Ed"]),
        ("a,b\n", ["a", "b"]),
        ("BZhang,ALee\n", ["BZhang", "ALee"]),  # bzip2 starts with BZh
        ("Zoë B,c\nc,Zoe\u0308\xa0B\n", ["Zoë B", "c"]),
    ],
)
def test_labels_stay_as_written(read, content, labels):
    assert list(read(content).labels) == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 2\n0 1\n1 2\n", "the first line is read as counting 3 nodes and 2 edges"),
        ("1 2 1082040961\n2 3 1082155839\n2 1 1082414391\n", "column '3' holds time stamps"),
        ("3 9\n1 2\n1 3\n", "the first line is read as an edge"),
        ("hub,1\n" + PLAIN, "'hub' is read as a node"),
        ("a,b,4\nc,d\nd,e\nc,e\n", "row 1 is skipped"),
        ("1.23457E+11,5\n5,6\n", "rounded ids"),
        ("source,target,timestamp\n" + WEIGHTED, "no weights"),
    ],
)
def test_a_doubt_is_voiced(read, content, message):
    with pytest.warns(UserWarning, match=message):
        assert not read(content).has_edge_weights


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", "only comments"),
        (WEIGHTED + "\n2,1,3\n", "lines 1 and 6: .* two weights"),
        (WEIGHTED + "2,9,NaN\n", "row 5, column '3': 'NaN' is no number"),
        ("1,9,nan\n" + WEIGHTED, "row 1, column '3'"),
        (WEIGHTED + "2,9,inf\n", "row 5"),
        ("8,9,5kg\n" + WEIGHTED, "row 1, column '3'"),
        ("source,target,weight\n8,9,about 5\n" + WEIGHTED, "row 2, column 'weight'"),
        ("(1, 2)\n(2, 3)\n", "no brackets"),
        ("source,target\n", "no rows below"),
        ("source,weight\na,1\nb,2\n", "second column of nodes"),
        ("% sym unweighted\n% 8 4 4\n" + PLAIN, "promises 8 edges"),
        (WEIGHTED + "2,9,\n", "row 5"),
        (WEIGHTED + "2,9", "row 5 has 2 cells"),
        (PLAIN + "2,9,4\n" + PLAIN, "row 5 has 3 cells"),
        (PLAIN + ",9\n", "row 5, column '1': '' is empty"),
        ("1;2;1,234\n2;3;2,345\n", "row 1, .* decimal mark or a thousands separator"),
        ("# Nodes: 4 Edges: 9\n" + PLAIN, "promises 9 edges, but the file has 4"),
        ("40 9\n" + WEIGHTED.replace(",", " "), "promises 9 edges"),
        ("1 2 1 99\n2 3 1 98\n", "row 1: .* not 4 cells"),
        (NAMED.encode("latin-1"), "UTF-8"),
        ("graph {\na -- b\n}\n", "looks like DOT"),
    ],
)
def test_errors_name_file_row_and_cause(read, content, message):
    with pytest.raises(ck.InputError, match=f"edges.csv: .*{message}"):
        read(content, "edges.csv")


@pytest.mark.parametrize(
    "weights",
    [
        "1 5\n2 0.5\n3 1\n40 2\n",
        "\ufeffPrices\r\nNode;Weight\r\n40;2\r\n3;1\r\n2;0,5\r\n1;5\r\n1;5\r\n",
        "weight,colour,id\n5,red,1\n0.5,red,2\n1,red,3\n2,red,40\n",
        "1.0e+00 5\n2.0e+00 0.5\n3.0e+00 1\n4.0e+01 2\n",
        "5\n0.5\n1\n2\n",
        "Weights\n1,5\n2,0.5\n3,1\n40,2\n",
        "score,id\n5,1\n0.5,2\n1,3\n2,40\n",
    ],
)
def test_node_weights_in_a_second_file(read, weights):
    assert read(PLAIN, weights=weights).node_weight.tolist() == [5, 0.5, 1, 2]


def test_node_weights_match_names_and_bring_nodes_without_edges(read):
    with pytest.warns(UserWarning, match="no edge, such as 'hermit'"):
        graph = read(NAMED, weights="7,1\n007,2\nNA,3\nNew York,4\nZoë,5\nhermit,6\n")
    assert dict(zip(graph.labels, graph.node_weight, strict=True)) == {
        **{"7": 1, "007": 2, "NA": 3, "New York": 4, "Zoë": 5, "hermit": 6}
    }


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("1 5\n", "node 2 of the graph has no weight"),
        ("0 5\n1 5\n", "row 1: the graph has no node '0'"),
        ("1 5\n2 1\n1 6\n", "row 3: node '1' already has"),
        ("1 5\n2 nan\n", "row 2"),
        ("5\n6\n7\n", "3 weights alone"),
    ],
)
def test_bad_node_weights(read, weights, message):
    with pytest.raises(ck.InputError, match=f"weights.txt: .*{message}"):
        read("p edge 2 1\ne 1 2\n", weights=weights)


@pytest.mark.parametrize("top", ["4 5", "4 5 # nodes, edges", "% by hand\n4 5\n# the edges"])
def test_a_count_line_among_comments_is_no_edge(read, top):
    with pytest.warns(UserWarning, match="as counting 4 nodes and 5 edges.*--no-header"):
        graph = read(f"{top}\n1 2\n1 3 # a remark\n1 4\n2 3\n2 4\n")
    assert (graph.n_nodes, graph.n_edges) == (4, 5)


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("3 3\n10 20\n20 30\n10 30\n", [10, 20, 30]),
        ("3 3\n1 2\n2 3\n1 3\n", [1, 2, 3]),
        ("3 3\na b\nb c\na c\n", ["a", "b", "c"]),
        ("3 3\n1 2\n2 1\n2 3\n3 2\n1 3\n3 1\n", [1, 2, 3]),
        ("4 3\n1 2 7\n2 4 7\n1 4 7\n", [1, 2, 3, 4]),
    ],
)
def test_counts_that_fit_are_no_edge_and_bring_the_nodes_without_one(read, content, labels):
    graph = read(content)
    assert (list(graph.labels), graph.n_edges) == (labels, 3)
    assert len(ck.solve(graph).nodes) == 3


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("3 2\n1 2\n1 3\n", [1, 2, 3]),
        ("4 3\n1 2\n2 3\n1 3\n", [1, 2, 3, 4]),
        ("5 3\n0 1\n1 3\n0 3\n", [0, 1, 2, 3, 4]),
    ],
)
def test_counts_that_could_as_well_be_an_edge_need_the_option(read, content, labels):
    with pytest.raises(ck.InputError, match=r"could count .* or be an edge.*--no-header"):
        read(content)
    n_rows, counted = content.count("\n"), read(content, header=True)
    assert (list(counted.labels), counted.n_edges) == (labels, n_rows - 1)
    assert read(content, header=False).n_edges == n_rows


def test_counts_above_a_long_list_need_no_option(read):
    with pytest.warns(UserWarning, match="as counting"):
        graph = read("200 199\n" + "".join(f"1 {node}\n" for node in range(2, 201)))
    assert (graph.n_nodes, graph.n_edges) == (200, 199)


@pytest.mark.parametrize(
    ("content", "n_edges"),
    [
        ("person,friend\nAl,Bo\nBo,Cy\n", 2),
        ("person,friend\nAl,Bo\n", 1),
        ("Kunde;Partner\nAl;Bo\nKunde;Partner\nBo;Cy\n", 2),
        ("Hero1 Hero2\nn1 n2\nn2 n3\n", 2),
        ("start,end\nstart,a\na,end\n", 2),
        ("x,y\na,b\nb,c\n", 2),
        ("0,1\nAl,Bo\nBo,Cy\n", 2),
        ("0,1,2\nAl,Bo,0.5\nBo,Cy,2\n", 2),
    ],
)
def test_a_row_that_could_be_header_or_edge_needs_the_option(read, content, n_edges):
    with pytest.raises(ck.InputError, match=r"first row, .* could be a header.*--no-header"):
        read(content)
    assert read(content, header=True).n_edges == n_edges
    assert read(content, header=False).n_edges == n_edges + 1


@pytest.mark.parametrize("edge_header", ["", "person,friend\n"])
@pytest.mark.parametrize("weight_header", ["", "id,weight\n"])
def test_the_option_for_the_edges_header_suits_any_weights(read, edge_header, weight_header):
    weights = weight_header + "Al,5\nBo,6\nCy,7\n"
    graph = read(edge_header + "Al,Bo\nBo,Cy\n", weights=weights, header=bool(edge_header))
    assert graph.node_weight.tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    "content",
    ["A pp B\nB pp C\nA pd C\n", "1 pp 2\n2 pp 3\n1 pp 3\n", "x,kind,y\n1,pp,2\n2,pp,3\n1,pp,3\n"],
)
def test_a_third_column_of_nodes_is_not_dropped_or_taken_for_weights(read, content):
    with pytest.raises(ck.InputError, match=r"seems to hold nodes.*--columns 1,3"):
        read(content)
    assert read(content, columns=[1, 3]).n_edges == 3


TRIANGLE = {("a", "b"): 5, ("b", "c"): 6, ("a", "c"): 7}


@pytest.mark.parametrize(
    ("header", "row", "is_weighted"),
    [
        ('"","from","to","weight","year"', '"{n}","{0}","{1}",{2},201{n}', True),
        ('"from","to","weight","year"', '"{n}","{0}","{1}",{2},201{n}', True),
        ("source,target,paid", "{0},{1},{2}", True),
        ("source,target,valid,edgeId", "{0},{1},{2},{n}", True),
        ("source,target,created_at", "{0},{1},170000000{n}", False),
        ("source,target,startDate", "{0},{1},2024010{n}", False),
        ("source,target,price,count", "{0},{1},{2},{n}", False),
    ],
)
def test_which_column_holds_the_weights(read, header, row, is_weighted):
    rows = [row.format(*ends, w, n=n) for n, (ends, w) in enumerate(TRIANGLE.items(), start=1)]
    expected = TRIANGLE if is_weighted else dict.fromkeys(TRIANGLE)
    with nullcontext() if is_weighted else pytest.warns(UserWarning, match="no weights"):
        assert edges_of(read("\n".join([header, *rows]))) == expected


@pytest.mark.parametrize("top", ["", "source target x\n", "% sym positive\n"])
@pytest.mark.parametrize("time", [1700000001, 882040961, 1704067200000, 20240131])
def test_numbers_like_time_stamps_need_the_option(read, top, time):
    content = f"{top}1 2 {time}\n2 3 {time}\n"
    with pytest.raises(ck.InputError, match=r"weights or time stamps\. Give --columns"):
        read(content)
    assert not read(content, columns=[1, 2]).has_edge_weights
    assert edges_of(read(content, columns=[1, 2, 3]))[1, 2] == time


def test_an_arrays_time_stamps_are_no_weights(tmp_path):
    np.save(tmp_path / "edges.npy", [[node, node + 1, 1700000001 + node] for node in range(5)])
    with pytest.raises(ck.InputError, match="weights or time stamps"):
        ck.read_graph(tmp_path / "edges.npy")


@pytest.mark.parametrize(
    "weights", [np.random.default_rng(0).integers(2**31, size=200), [10**9, 2 * 10**9], [20001234]]
)
def test_large_weights_are_no_time_stamps(read, weights):
    graph = read("".join(f"{n},{n + 1},{weight}\n" for n, weight in enumerate(weights)))
    assert [*edges_of(graph).values()] == [*weights]


@pytest.mark.parametrize("columns", [["P", "q", "cost"], [4, 2, 1], "p,2,cost"])
def test_columns_by_name_or_by_number(read, columns):
    content = "cost,q,weight,p\n5,b,1,a\n6,c,1,b\n7,c,1,a\n"
    assert edges_of(read(content, columns=columns)) == TRIANGLE
    with pytest.raises(ck.InputError, match=r"no column 'r'\. The columns are cost, q"):
        read(content, columns=["p", "r"])


@pytest.mark.parametrize(
    ("content", "labels", "n_edges"),
    [
        ("source,target\nRoom # 1,Room # 2\nRoom # 2,Hall\n", ["Room # 1", "Room # 2", "Hall"], 2),
        ("Ann,{x}\n{x},Bo\nAnn,Bo\n", ["Ann", "{x}", "Bo"], 3),
        ("graph theory {},sets\nsets,logic\n", ["graph theory {}", "sets", "logic"], 2),
        ("3 6\n10 20\n20 10\n20 30\n30 20\n10 30\n30 10\n", [10, 20, 30], 3),
        (
            "% sym unweighted\n% 3 3 3\n1 2 1 1246255220\n2 3 1 1246255240\n1 2 1 1246255280\n",
            [1, 2, 3],
            2,
        ),
    ],
)
def test_lists_that_could_mislead(read, content, labels, n_edges):
    graph = read(content)
    assert (list(graph.labels), graph.n_edges, graph.has_edge_weights) == (labels, n_edges, False)


def test_another_column_has_no_say_in_the_ids(read):
    with pytest.warns(UserWarning, match="no weights"):
        assert list(read("source,target,at\n1,2.0,10:05\n2,3,10:06\n").labels) == [1, 2, 3]


def test_a_total_is_no_node(read):
    with pytest.warns(UserWarning, match="'Total', adds up"):
        graph = read("source,target\na,b\nb,c\n", weights="id,weight\na,1\nb,2\nc,3\nTotal,6\n")
    assert ck.solve(graph).nodes == ["b", "c"]


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        (",a,b,c\na,0,5,7\nb,5,0,6\nc,7,6,0\n", TRIANGLE),
        ("name;a;b;c\na;1;5;7\nb;5;1;6\nc;7;6;1\n", TRIANGLE),
        (",a,b,c\na,,5,7\nb,,,6\nc,,,\n", TRIANGLE),
        (",a,b,c,\na,0,5,7,\nb,5,0,6,\nc,7,6,0,\n", TRIANGLE),
        (",c,b,a\na,7,5,0\nb,6,0,5\nc,0,6,7\n", TRIANGLE),
        ('"a" "b" "c"\n"a" 0 5 7\n"b" 5 0 6\n"c" 7 6 0\n', TRIANGLE),
        ("a,b,c\n0,5,7\n5,0,6\n7,6,0\n", TRIANGLE),
        ("a,0,5,7\nb,5,0,6\nc,7,6,0\n", TRIANGLE),
        ("0 1 1\n1 0 1\n1 1 0\n", dict.fromkeys([(0, 1), (0, 2), (1, 2)])),
    ],
)
def test_an_adjacency_matrix(read, content, edges):
    assert edges_of(read(content)) == edges
