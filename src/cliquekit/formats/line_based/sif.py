"""Read Cytoscape's SIF: a node, a kind of edge, and one or more other nodes on each line."""

from cliquekit._io.source import Source
from cliquekit.formats.line_based.adjacency_list import convert_neighbour_rows, split_lines
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.parsing import make_line_error


def read(source: Source) -> ParsedGraph:
    """Parse a SIF file, ignoring the kinds of its edges."""
    text, rows = source.read_text(), []
    separator = "\t" if "\t" in text else " "  # with any tab, names may hold spaces
    for number, row in enumerate(split_lines(text, separator), start=1):
        if row and row[0].split()[0] == "#":
            continue
        if len(row) == 2:
            raise make_line_error(
                number, " ".join(row), "expected a node, a kind of edge and a node"
            )
        rows.append(row[:1] + row[2:])
    return convert_neighbour_rows(rows)
