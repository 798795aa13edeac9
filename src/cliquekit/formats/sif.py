"""Cytoscape's SIF: a node, a kind of edge, and one or more other nodes on each line."""

from cliquekit._io.source import Source
from cliquekit.formats.adjacency_list import list_neighbours, split_lines
from cliquekit.formats.conventions import line_error
from cliquekit.formats.listing import Listing


def read(source: Source) -> Listing:
    text, rows = source.text(), []
    separator = "\t" if "\t" in text else " "  # with any tab, names may hold spaces
    for number, row in enumerate(split_lines(text, separator), start=1):
        if row and row[0].split()[0] == "#":
            continue
        if len(row) == 2:
            raise line_error(number, " ".join(row), "expected a node, a kind of edge and a node")
        rows.append(row[:1] + row[2:])
    return list_neighbours(rows)
