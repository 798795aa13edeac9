"""GML. Nodes go by their labels if each has one of its own, and otherwise by their ids."""

import re

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.text import open_text
from cliquekit.formats.attributes import listing_of_network
from cliquekit.formats.listing import Listing

_FAULTS = (
    networkx.NetworkXError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def read(content: bytes) -> Listing:
    with open_text(content) as stream:
        # Or networkx would refuse an edge that is given twice.
        text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", stream.read(), count=1)
    try:
        network = networkx.parse_gml(text.split("\n"), label=None)
    except _FAULTS as error:
        cause = re.sub(r"at \((\d+), \d+\)", r"on line \1", str(error))
        raise InputError(f"not GML, or damaged or cut short: {cause}") from error
    labels = [str(label) for _, label in network.nodes(data="label") if label is not None]
    names = labels if len(set(labels)) == len(network) else [*map(str, network)]
    return listing_of_network(network, names, ["weight", "value"])
