"""Read GML, the Graph Modelling Language."""

import re

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.via_networkx.conversion import NETWORKX_ERRORS, convert_network

_STRING_OR_BARE_EXPONENT = re.compile(r'("[^"]*")|(?<![\w.])(\d+)([eE][-+]?\d+)')


def read(source: Source) -> ParsedGraph:
    """Parse a GML file, taking the edge weights from the attribute "weight" or "value"."""
    # Declare a multigraph, because otherwise networkx refuses an edge that is listed twice.
    text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", source.read_text(), count=1)
    # Rewrite 1e-05 as 1.0e-05. networkx would read the first as 1, followed by a key "e-05".
    text = _STRING_OR_BARE_EXPONENT.sub(lambda match: match[1] or f"{match[2]}.0{match[3]}", text)
    try:
        network = networkx.parse_gml(text.split("\n"), label=None)
    except NETWORKX_ERRORS as error:
        cause = re.sub(r"at \((\d+), \d+\)", r"on line \1", str(error))
        raise InputError(f"not GML, or damaged or cut short: {cause}") from error
    return convert_network(network, ["label", "name"], ["weight", "value"])
