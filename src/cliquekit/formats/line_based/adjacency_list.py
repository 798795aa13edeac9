"""Read adjacency lists: a node and then its neighbours on each line, as networkx writes them."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables import dialect
from cliquekit._io.tables.cells import normalise_cell_text
from cliquekit.formats.parsed_graph import ParsedGraph, convert_id_pairs, convert_integer_labels

_COMMENT = re.compile(r"(?m)(?:^|(?<=[ \t]))#.*|^%.*")
_COLON = re.compile(r"(?m)^([^:\n]+):(?:[ \t]|$)")  # after the line's node, as in "1: 2 3"


def read(source: Source) -> ParsedGraph:
    """Parse an adjacency list, guessing what separates the nodes on a line."""
    text = _COMMENT.sub("", source.read_text())
    if re.search(r"(?m)\s\{.*\}\s*$", text):
        raise InputError(
            "this looks like a multiline adjacency list. Save the graph as an edge list or GraphML"
        )
    if not re.search(r"[^\d\s,;:]", text):  # all nodes are numbers, so all else separates them
        return convert_neighbour_rows(re.findall(r"\d+", line) for line in text.split("\n"))
    # Names may hold spaces, so prefer a tab, semicolon or comma as the separator. But one that
    # occurs on only a few of the lines is part of a name.
    lines = text.split("\n")
    n_lines = {mark: sum(mark in line for line in lines) for mark in "\t;, "}
    separator = next((mark for mark, n in n_lines.items() if 2 * n > n_lines[" "]), " ")
    return convert_neighbour_rows(split_lines(_COLON.sub(rf"\1{separator}", text), separator))


def split_lines(text: str, separator: str) -> Iterator[list[str]]:
    """Yield the list of names on each line, which is empty for an empty line."""
    text = re.sub("[\ufeff\0]", "", text).replace("\xa0", " ")
    for row in dialect.split_rows(text.split("\n"), separator):
        yield [normalise_cell_text(cell) for cell in row if cell]


def convert_neighbour_rows(rows: Iterable[list[str]]) -> ParsedGraph:
    """Build a ParsedGraph with an edge from the first node of each row to each of the others."""
    index_of: dict[str, int] = {}
    ends = []
    for row in filter(None, rows):
        node, *neighbours = (index_of.setdefault(name, len(index_of)) for name in row)
        ends += [end for neighbour in neighbours for end in (node, neighbour)]
    if not index_of:
        raise InputError("the file is empty, or has only comments")
    labels, pairs = convert_integer_labels([*index_of]), np.array(ends, np.int64).reshape(-1, 2)
    if isinstance(labels[0], str):
        return ParsedGraph(labels, pairs, lists_all_nodes=False)
    # Sort integer nodes, as in an edge list. Only nodes that occur in a pair survive that step, so
    # give each a self-loop, which the Graph drops later.
    loops = np.arange(len(labels)).repeat(2).reshape(-1, 2)
    return convert_id_pairs(np.array(labels, object)[np.vstack([pairs, loops])])
