"""Adjacency lists: a node and then its neighbours on each line, as networkx writes them."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit._io.tables import dialect
from cliquekit._io.tables.cells import canonical
from cliquekit.formats.listing import Listing, listing_of_ids, typed_labels

_COMMENT = re.compile(r"(?m)(?:^|(?<=[ \t]))#.*|^%.*")
_COLON = re.compile(r"(?m)^([^:\n]+):(?:[ \t]|$)")  # after the line's node, as in "1: 2 3"


def read(source: Source) -> Listing:
    text = _COMMENT.sub("", source.text())
    if re.search(r"(?m)\s\{.*\}\s*$", text):
        raise InputError(
            "this looks like a multiline adjacency list. Save the graph as an edge list or GraphML"
        )
    if not re.search(r"[^\d\s,;:]", text):  # no mark can be part of a number's name
        return list_neighbours(re.findall(r"\d+", line) for line in text.split("\n"))
    # Names may hold spaces, but a mark on only a few of the lines is part of a name.
    lines = text.split("\n")
    n_lines = {mark: sum(mark in line for line in lines) for mark in "\t;, "}
    separator = next((mark for mark, n in n_lines.items() if 2 * n > n_lines[" "]), " ")
    return list_neighbours(split_lines(_COLON.sub(rf"\1{separator}", text), separator))


def split_lines(text: str, separator: str) -> Iterator[list[str]]:
    """Yield the names on each line, and an empty list for an empty line."""
    text = re.sub("[\ufeff\0]", "", text).replace("\xa0", " ")
    for row in dialect.split(text.split("\n"), separator):
        yield [canonical(cell) for cell in row if cell]


def list_neighbours(rows: Iterable[list[str]]) -> Listing:
    """Join the first node of each row to the others."""
    index_of: dict[str, int] = {}
    ends = []
    for row in filter(None, rows):
        node, *neighbours = (index_of.setdefault(name, len(index_of)) for name in row)
        ends += [end for neighbour in neighbours for end in (node, neighbour)]
    if not index_of:
        raise InputError("the file is empty, or has only comments")
    labels, pairs = typed_labels([*index_of]), np.array(ends, np.int64).reshape(-1, 2)
    if isinstance(labels[0], str):
        return Listing(labels, pairs, lists_all_nodes=False)
    # As in an edge list, integers are put in order. A loop at each keeps those that have no edge.
    loops = np.arange(len(labels)).repeat(2).reshape(-1, 2)
    return listing_of_ids(np.array(labels, object)[np.vstack([pairs, loops])])
