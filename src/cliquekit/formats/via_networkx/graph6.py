"""Read graph6 and sparse6, as nauty writes them: a graph on one line. Nodes count from 0."""

import re

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit._io.source import Source
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.via_networkx.conversion import NETWORKX_ERRORS, convert_network

# The number of nodes comes first, in one, three or six characters of six bits each.
_GRAPH = re.compile(r"(?:>>(?:graph|sparse)6<<)?(:)?(?:~~([?-~]{6})|~([?-~]{3})|([?-}]))[?-~]*")


def read(source: Source) -> ParsedGraph:
    """Parse a file that holds a single graph6 or sparse6 graph, checking its size first."""
    lines = source.read_text().split()
    if len(lines) > 1:
        raise InputError(f"this holds {len(lines):,} graphs, not one. Give one line at a time")
    if not (match := _GRAPH.fullmatch("".join(lines))):
        raise InputError("this is not graph6 or sparse6")
    digits = reversed(match[2] or match[3] or match[4])
    check_node_count(sum((ord(digit) - ord("?")) << 6 * p for p, digit in enumerate(digits)))
    parse = networkx.from_sparse6_bytes if match[1] else networkx.from_graph6_bytes
    try:
        return convert_network(parse(match[0].encode()), [], [])
    except NETWORKX_ERRORS as error:
        raise InputError(f"not usable graph6, or cut short: {error}") from error
