import bz2
import gzip
import lzma

import numpy as np
import pytest

import cliquekit as ck

TEXT = b"c a triangle with a tail\np edge 4 4\ne 1 2\ne 2 3\ne 1 3\ne 3 4\n"
BINARY = b"11\np edge 4 4\n" + bytes([0, 0b10000000, 0b11000000, 0b00100000])


def best(graph):
    result = ck.solve(graph)
    return result.nodes, result.weight


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("content", [TEXT, BINARY])
def test_text_and_binary_plain_and_compressed(read, content, pack):
    graph = read(pack(content))
    assert (graph.n_nodes, graph.n_edges, best(graph)) == (4, 4, ([1, 2, 3], 3))


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace(b"\n", b"\r\n"),
        TEXT.replace(b"\n", b"\r"),
        TEXT.replace(b"\n", b" \n\n  "),
        TEXT.replace(b" ", b"\t"),
        TEXT.replace(b"edge", b"col"),
        TEXT.replace(b"edge", b"edges"),
        TEXT.replace(b"4 4", b"4 4 # nodes, edges"),
        b"2024\n" + TEXT,
        TEXT.replace(b"tail", "Östergård".encode("latin-1")),
        TEXT.upper(),
        b"A small graph\n" + TEXT,
        TEXT.rstrip(),
        TEXT + b"e 2 1\ne 4 4\nc the end\n",
        b"\xef\xbb\xbf" + TEXT,
    ],
)
def test_files_as_people_save_them(read, content):
    graph = read(content)
    assert (graph.n_edges, best(graph)) == (4, ([1, 2, 3], 3))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"n 1 1\nn 2 1\nn 3 68753039360\ne 1 2\ne 2 3", ([2, 3], 68753039361)),
        (b"e 1 2\ne 2 3\nv 1 2.5\nv 2 -1e-1\nv 3 1", ([1], 2.5)),
        (b"n 1 5\ne 1 2\ne 2 3", ([1, 2], 6)),
        (b"d 2 L2\nx seed 7\nn 3 2\ne 1 2\ne 2 3", ([2, 3], 3)),
        (b"e 1 2 7\ne 2 3 -4", ([1, 2], 7)),
        (b"e 0 1 7,5\ne 1 2 0,125", ([0, 1], 7.5)),
        (b"n 1 1\nn 2 1\nn 3 9\ne 1 2 7\ne 2 3 1", ([2, 3], 11)),
    ],
)
def test_weights(read, body, expected):
    assert best(read(b"p edge 3 2\n" + body)) == expected


def test_a_header_may_count_both_directions(read):
    with pytest.warns(UserWarning, match="both directions, or else the file is cut short"):
        assert read(TEXT.replace(b"4 4", b"4 8")).n_edges == 4


def test_node_weights_in_a_binary_preamble(read):
    assert best(read(b"23\np edge 2 0\nn 1 3\nn 2 8\n\0\0")) == ([2], 8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty|no graph here"),
        (b"e 1 2\ne 2 3\ne 1 3\n", "line 1: expected the DIMACS header"),
        (TEXT.decode().encode("utf-16"), "UTF-8"),
        (b"p cnf 3 1\n", "'cnf' problem"),
        (b"p edge 1000000000000 1\n", "line 1: .* over the limit"),
        (TEXT + b"e 0 1", "line 7: .* numbered 1 to 4"),
        (TEXT + b"e 1 5", "line 7: .* numbered 1 to 4"),
        (TEXT + b"e 1", "line 7: expected 'e NODE NODE'"),
        (TEXT + b"e 1 4 2", "line 7: give every edge a weight or none"),
        (TEXT + b"n 1 nan", "line 7: expected a finite number"),
        (TEXT + b"n 1 2,500", "line 7: .*not '2,500'"),
        (TEXT + b"n 1 2\nn 1 3", "line 8: node 1 already has"),
        (TEXT + TEXT, "line 8: expected an edge"),
        (b"p edge 2 1\ne 1 2 5\n\ne 2 1 6", "lines 2 and 4: .* two weights"),
        (TEXT[:-6], "promises 4 edges, but the file has 3"),
        (BINARY[:-1], "cut short"),
        (gzip.compress(TEXT, mtime=0)[:-12], "cut short"),
        (lzma.compress(TEXT)[:40] + bytes(60), "damaged"),
    ],
)
def test_errors_name_file_line_and_cause(read, content, message):
    with pytest.raises(ck.InputError, match=f"graph.clq: .*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["brock200_2", "keller4", "MANN_a27", "p_hat300-1"])
def test_published_text_and_binary_files_agree(data, name):
    text, binary = (ck.read_graph(data / f"graphs/dimacs/{name}.{e}.xz") for e in ("clq", "clq.b"))
    assert np.array_equal(text.edges.offsets, binary.edges.offsets)
    assert np.array_equal(text.edges.neighbours, binary.edges.neighbours)


def test_a_node_without_a_line_weighs_1_and_generator_lines_are_skipped(read):
    graph = read("p edge 3 2\nd 2 L2\nx SEED 7\nn 1 5\ne 1 2\ne 2 3\n")
    assert (graph.node_weight.tolist(), graph.n_edges) == ([5, 1, 1], 2)
