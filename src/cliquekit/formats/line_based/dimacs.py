"""Read DIMACS: `p edge NODES EDGES`, then `n NODE WEIGHT` and `e NODE NODE [WEIGHT]` lines.

The PACE challenges name their problem in place of `edge`, and leave out the `e`.
"""

import warnings
from array import array
from dataclasses import dataclass, field, replace

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.line_based import dimacs_binary
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.parsing import check_edge_count, make_line_error, parse_number

_HEADER = "'p edge NODES EDGES'"
_PROBLEMS = ("edge", "edges", "col", "clq", "td", "tw", "tdp", "tww", "vc", "cep", "ds")


@dataclass
class _Contents:
    """The header, node weights and edges that have been parsed from a DIMACS file so far."""

    n_nodes: int
    n_declared_edges: int
    node_weight: dict[int, float] = field(default_factory=dict)
    edge_ends: "array[int]" = field(default_factory=lambda: array("i"))
    edge_lines: "array[int]" = field(default_factory=lambda: array("q"))
    edge_weight: list[float] = field(default_factory=list)
    line_with_zero: int = 0  # the first line that names a node 0, or 0 if none does

    @property
    def first_node(self) -> int:
        """The number of the first node: 0 if the file names a node 0, and otherwise 1."""
        return 0 if self.line_with_zero else 1


def read(source: Source) -> ParsedGraph:
    """Parse a DIMACS file, text or binary. If only some nodes have a weight, the others weigh 1."""
    if dimacs_binary.is_binary_dimacs(source.content):
        preamble, triangle = dimacs_binary.split_preamble(source.content)
        contents = _parse_lines(replace(source, content=preamble))
        if contents.edge_lines:
            raise InputError(
                f"line {contents.edge_lines[0]}: a binary file cannot list edges as text"
            )
        ends = dimacs_binary.decode_triangle(triangle, contents.n_nodes) + contents.first_node
    else:
        contents = _parse_lines(source)
        ends = np.array(contents.edge_ends, np.int64).reshape(-1, 2)
        _check_complete(contents.n_declared_edges, len(ends))
    first = contents.first_node
    labels = range(first, first + contents.n_nodes)
    if first == 0 and (
        contents.n_nodes in contents.node_weight or (ends == contents.n_nodes).any()
    ):
        raise InputError(
            f"line {contents.line_with_zero}: nodes are numbered 1 to {contents.n_nodes}, or "
            "from 0 to one less, but the file has both ends. Correct the node or the header"
        )
    node_weight = [contents.node_weight.get(v, 1) for v in labels] if contents.node_weight else None
    return ParsedGraph(
        labels, ends - first, node_weight, contents.edge_weight or None, contents.edge_lines
    )


def _check_complete(n_declared: int, n_listed: int) -> None:
    """Raise InputError if the file lists fewer edges than its header declares.

    Only warn if it lists exactly half, since some headers count both directions.
    """
    if n_listed and n_declared == 2 * n_listed:  # as in DSJC500.5 and other published files
        warnings.warn(
            "the header promises twice the edges that the file has: it counts both directions, "
            "or else the file is cut short",
            stacklevel=2,
        )
    else:
        check_edge_count(n_declared, n_listed)


def _parse_lines(source: Source) -> _Contents:
    """Parse the header, edges and node weights of DIMACS text. Errors name their line."""
    contents = None
    for number, line in enumerate(source.open_text("replace"), start=1):
        words = line.partition("#")[0].split()
        try:
            if not words or words[0][0] in "cC%":
                continue
            if contents is None:
                if words[0].lower() in ("p", "e", "n", "v"):  # anything else is a title
                    contents = _read_header(words)
            elif words[0] in ("e", "E"):
                _add_edge(contents, words, number)
            elif words[0].isdecimal() and len(words) == 2:
                _add_edge(contents, ["e", *words], number)
            elif words[0] in ("n", "v", "N", "V"):
                _add_node_weight(contents, words, number)
            elif words[0] not in ("d", "x", "D", "X"):  # these say how the graph was generated
                raise InputError("expected an edge (e), a node weight (n) or a comment (c)")
        except InputError as error:
            raise make_line_error(number, line, error) from None
    if contents is None:
        raise InputError(f"no graph here: a DIMACS file has a line {_HEADER}, in ASCII or UTF-8")
    return contents


def _read_header(words: list[str]) -> _Contents:
    """Parse the words of the `p` line, and return contents that have no edges yet."""
    if words[0] not in ("p", "P") or len(words) != 4 or not "".join(words[2:]).isdecimal():
        raise InputError(f"expected the DIMACS header {_HEADER}")
    if words[1].lower() not in _PROBLEMS:
        raise InputError(f"this is a DIMACS {words[1]!r} problem; a graph starts with {_HEADER}")
    n_nodes, n_edges = (int(parse_number(word)) for word in words[2:])
    check_node_count(n_nodes)
    return _Contents(n_nodes, n_edges)


def _add_edge(contents: _Contents, words: list[str], line_number: int) -> None:
    """Add the edge of an `e` line to `contents`. All edges must have a weight, or none."""
    if len(words) not in (3, 4):
        raise InputError("expected 'e NODE NODE' or 'e NODE NODE WEIGHT'")
    is_weighted = len(words) == 4
    if contents.edge_lines and is_weighted != bool(contents.edge_weight):
        raise InputError(
            f"give every edge a weight or none: the edge on line {contents.edge_lines[0]} "
            f"has {'none' if is_weighted else 'one'}"
        )
    contents.edge_ends.append(_parse_node_number(words[1], contents, line_number))
    contents.edge_ends.append(_parse_node_number(words[2], contents, line_number))
    contents.edge_lines.append(line_number)
    if is_weighted:
        contents.edge_weight.append(parse_number(words[3]))


def _add_node_weight(contents: _Contents, words: list[str], line_number: int) -> None:
    """Add the weight of an `n` line to `contents`. A node may not have two different weights."""
    if len(words) != 3:
        raise InputError(f"expected '{words[0]} NODE WEIGHT'")
    node, weight = _parse_node_number(words[1], contents, line_number), parse_number(words[2])
    if contents.node_weight.setdefault(node, weight) != weight:
        raise InputError(f"node {node} already has the weight {contents.node_weight[node]}")


def _parse_node_number(word: str, contents: _Contents, line_number: int) -> int:
    """Parse a node's number, and check it against the header's node count.

    If it is 0, note in `contents` that this file numbers its nodes from 0.
    """
    try:
        node = int(word)
    except ValueError:
        node = -1
    if node == 0:
        contents.line_with_zero = contents.line_with_zero or line_number
    elif not 1 <= node <= contents.n_nodes:
        raise InputError(
            f"by the header, nodes are numbered 1 to {contents.n_nodes}, so {word[:20]!r} is none"
        )
    return node
