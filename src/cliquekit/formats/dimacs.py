"""DIMACS: `p edge NODES EDGES`, then `n NODE WEIGHT` and `e NODE NODE [WEIGHT]` lines.

The PACE challenges name their problem in place of `edge`, and leave out the `e`.
"""

import warnings
from array import array
from dataclasses import dataclass, field, replace

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats import dimacs_binary
from cliquekit.formats.conventions import check_edge_count, line_error, parse_number
from cliquekit.formats.listing import Listing

_HEADER = "'p edge NODES EDGES'"
_PROBLEMS = ("edge", "edges", "col", "clq", "td", "tw", "tdp", "tww", "vc", "cep", "ds")


@dataclass
class _Lines:
    """What the lines of a file say."""

    n_nodes: int
    n_declared_edges: int
    node_weight: dict[int, float] = field(default_factory=dict)
    edge_ends: "array[int]" = field(default_factory=lambda: array("i"))
    edge_lines: "array[int]" = field(default_factory=lambda: array("q"))
    edge_weight: list[float] = field(default_factory=list)
    line_with_zero: int = 0

    @property
    def first_node(self) -> int:
        return 0 if self.line_with_zero else 1


def read(source: Source) -> Listing:
    if dimacs_binary.recognises(source.content):
        preamble, triangle = dimacs_binary.split(source.content)
        lines = _parse(replace(source, content=preamble))
        if lines.edge_lines:
            raise InputError(f"line {lines.edge_lines[0]}: a binary file cannot list edges as text")
        ends = dimacs_binary.pairs_in(triangle, lines.n_nodes) + lines.first_node
    else:
        lines = _parse(source)
        ends = np.array(lines.edge_ends, np.int64).reshape(-1, 2)
        _check_whole(lines.n_declared_edges, len(ends))
    first = lines.first_node
    labels = range(first, first + lines.n_nodes)
    if first == 0 and (lines.n_nodes in lines.node_weight or (ends == lines.n_nodes).any()):
        raise InputError(
            f"line {lines.line_with_zero}: nodes are numbered 1 to {lines.n_nodes}, or from 0 to "
            "one less, but the file has both ends. Correct the node or the header"
        )
    node_weight = [lines.node_weight.get(v, 1) for v in labels] if lines.node_weight else None
    return Listing(labels, ends - first, node_weight, lines.edge_weight or None, lines.edge_lines)


def _check_whole(n_declared: int, n_found: int) -> None:
    if n_found and n_declared == 2 * n_found:  # as in DSJC500.5 and other published files
        warnings.warn(
            "the header promises twice the edges that the file has: it counts both directions, "
            "or else the file is cut short",
            stacklevel=2,
        )
    else:
        check_edge_count(n_declared, n_found)


def _parse(source: Source) -> _Lines:
    lines = None
    for number, line in enumerate(source.lines("replace"), start=1):
        words = line.partition("#")[0].split()
        try:
            if not words or words[0][0] in "cC%":
                continue
            if lines is None:
                if words[0].lower() in ("p", "e", "n", "v"):  # anything else is a title
                    lines = _read_header(words)
            elif words[0] in ("e", "E"):
                _read_edge(lines, words, number)
            elif words[0].isdecimal() and len(words) == 2:
                _read_edge(lines, ["e", *words], number)
            elif words[0] in ("n", "v", "N", "V"):
                _read_node(lines, words, number)
            elif words[0] not in ("d", "x", "D", "X"):  # these say how the graph was generated
                raise InputError("expected an edge (e), a node weight (n) or a comment (c)")
        except InputError as error:
            raise line_error(number, line, error) from None
    if lines is None:
        raise InputError(f"no graph here: a DIMACS file has a line {_HEADER}, in ASCII or UTF-8")
    return lines


def _read_header(words: list[str]) -> _Lines:
    if words[0] not in ("p", "P") or len(words) != 4 or not "".join(words[2:]).isdecimal():
        raise InputError(f"expected the DIMACS header {_HEADER}")
    if words[1].lower() not in _PROBLEMS:
        raise InputError(f"this is a DIMACS {words[1]!r} problem; a graph starts with {_HEADER}")
    n_nodes, n_edges = (int(parse_number(word)) for word in words[2:])
    check_node_count(n_nodes)
    return _Lines(n_nodes, n_edges)


def _read_edge(lines: _Lines, words: list[str], number: int) -> None:
    if len(words) not in (3, 4):
        raise InputError("expected 'e NODE NODE' or 'e NODE NODE WEIGHT'")
    is_weighted = len(words) == 4
    if lines.edge_lines and is_weighted != bool(lines.edge_weight):
        raise InputError(
            f"give every edge a weight or none: the edge on line {lines.edge_lines[0]} "
            f"has {'none' if is_weighted else 'one'}"
        )
    lines.edge_ends.append(_node(words[1], lines, number))
    lines.edge_ends.append(_node(words[2], lines, number))
    lines.edge_lines.append(number)
    if is_weighted:
        lines.edge_weight.append(parse_number(words[3]))


def _read_node(lines: _Lines, words: list[str], number: int) -> None:
    if len(words) != 3:
        raise InputError(f"expected '{words[0]} NODE WEIGHT'")
    node, weight = _node(words[1], lines, number), parse_number(words[2])
    if lines.node_weight.setdefault(node, weight) != weight:
        raise InputError(f"node {node} already has the weight {lines.node_weight[node]}")


def _node(word: str, lines: _Lines, number: int) -> int:
    try:
        node = int(word)
    except ValueError:
        node = -1
    if node == 0:
        lines.line_with_zero = lines.line_with_zero or number
    elif not 1 <= node <= lines.n_nodes:
        raise InputError(
            f"by the header, nodes are numbered 1 to {lines.n_nodes}, so {word[:20]!r} is none"
        )
    return node
