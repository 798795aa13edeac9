"""Read METIS: `NODES EDGES [FORMAT]`, then a line of neighbours for each node, counted from 1.

FORMAT's three digits say whether lines start with a node's size, then its weight, and whether an
edge weight follows each neighbour.
"""

import re
from array import array
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.parsing import make_line_error, parse_node, parse_number

_ADVICE = "If this is an edge list, give the format 'edgelist'"


class _Header(NamedTuple):
    """The counts and the format flags on the first line of a METIS file."""

    n_nodes: int
    n_edges: int
    has_sizes: bool
    has_node_weights: bool
    has_edge_weights: bool


def is_metis(source: Source) -> bool:
    """Return whether a file is METIS, by trying to parse it if it has about a line for each node.

    The format has no signature, but an edge list does not pass its checks by chance.
    """
    content = source.content
    counts = re.match(rb"(\xef\xbb\xbf)?(\s|%.*\n)*(\d{1,10})[ \t]+[1-9]", content)
    if not counts or abs(content.count(b"\n") - int(counts[3])) > content.count(b"%") + 100:
        return False
    try:
        read(source)
    except InputError:
        return False
    return True


def read(source: Source) -> ParsedGraph:
    """Parse a METIS file, with any node and edge weights. Errors name their line."""
    numbered_lines = enumerate(source.open_text("replace").read().split("\n"), start=1)
    lines = (
        (number, line)
        for number, line in numbered_lines
        if not line.lstrip().startswith(("%", "#"))
    )
    header, node = None, 0
    ends, edge_lines = array("q"), array("q")
    node_weight: list[float] = []
    edge_weight: list[float] = []
    for number, line in lines:
        words = line.split()
        try:
            if header is None:
                header = _read_header(words) if words else None
            elif node < header.n_nodes:
                line_node_weight, neighbours, weights = _parse_node_line(words, header)
                node_weight += line_node_weight
                edge_weight += weights
                for neighbour in neighbours:
                    ends.extend((node, neighbour - 1))
                    edge_lines.append(number)
                node += 1
            elif words:
                raise InputError(f"the METIS header has only {header.n_nodes:,} nodes. {_ADVICE}")
        except InputError as error:
            raise make_line_error(number, line, error) from None
    if header is None:
        raise InputError("no graph here: a METIS file starts with 'NODES EDGES'")
    parsed_graph = ParsedGraph(
        labels=range(1, header.n_nodes + 1),
        pairs=np.array(ends, np.int64).reshape(-1, 2),
        node_weight=node_weight if header.has_node_weights else None,
        edge_weight=edge_weight if header.has_edge_weights else None,
        edge_lines=edge_lines,
    )
    _check_complete(parsed_graph, header, node)
    return parsed_graph


def _read_header(words: list[str]) -> _Header:
    """Parse the words of the first line, `NODES EDGES [FORMAT]`."""
    if not re.fullmatch(r"\d{1,20} \d{1,20}( [01]{1,3}( \d+)?)?", " ".join(words), re.ASCII):
        raise InputError(f"expected the METIS header 'NODES EDGES [FORMAT]'. {_ADVICE}")
    if words[3:] not in ([], ["0"], ["1"]):
        raise InputError("a node can have only one weight")
    check_node_count(int(words[0]))
    flags = (digit == "1" for digit in "".join(words[2:3]).zfill(3))
    return _Header(int(words[0]), int(words[1]), *flags)


def _parse_node_line(
    words: list[str], header: _Header
) -> tuple[list[float], list[int], list[float]]:
    """Parse a node's line into three lists: its weight, its neighbours, and their edges' weights.

    The first and the last list are empty if the header declares no such weights.
    """
    node_weight, edge_weights = [], []
    if header.has_sizes:
        words = words[1:]
    if header.has_node_weights:
        node_weight, words = [parse_number(words[0] if words else "")], words[1:]
    if header.has_edge_weights:
        if len(words) % 2:
            raise InputError("by the header, each neighbour is followed by a weight")
        edge_weights, words = [*map(parse_number, words[1::2])], words[::2]
    return node_weight, [parse_node(word, header.n_nodes) for word in words], edge_weights


def _check_complete(parsed_graph: ParsedGraph, header: _Header, n_node_lines: int) -> None:
    """Raise InputError if nodes or edges are missing, or an edge is listed at only one end."""
    # Editors drop the empty lines of nodes at the end, which have no edges.
    lacks_nodes = n_node_lines < header.n_nodes and header.has_node_weights
    tails, heads = parsed_graph.pairs.T
    if lacks_nodes or len(tails) + (tails == heads).sum() < 2 * header.n_edges:
        raise InputError(
            f"the METIS header promises {header.n_nodes:,} nodes and {header.n_edges:,} edges, "
            f"each listed twice, but the file has {len(tails):,} entries: it may be cut short. "
            + _ADVICE
        )
    # An empty line too many or too few would shift every later node.
    is_mutual = np.isin(heads * header.n_nodes + tails, tails * header.n_nodes + heads)
    if not is_mutual.all():
        row = int(is_mutual.argmin())
        raise InputError(
            f"line {parsed_graph.edge_lines[row]}: node {tails[row] + 1} lists {heads[row] + 1}, "
            "but not the reverse. In METIS every line counts, and an empty one is a node without "
            "edges"
        )
