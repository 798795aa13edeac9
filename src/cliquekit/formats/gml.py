"""GML."""

import re

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit.formats.attributes import NETWORKX_ERRORS, listing_of_network
from cliquekit.formats.listing import Listing

_STRING_OR_BARE_EXPONENT = re.compile(r'("[^"]*")|(?<![\w.])(\d+)([eE][-+]?\d+)')


def read(source: Source) -> Listing:
    # Or networkx would refuse an edge that is given twice.
    text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", source.text(), count=1)
    # networkx would read 1e-05 as 1, and a key "e-05".
    text = _STRING_OR_BARE_EXPONENT.sub(lambda found: found[1] or f"{found[2]}.0{found[3]}", text)
    try:
        network = networkx.parse_gml(text.split("\n"), label=None)
    except NETWORKX_ERRORS as error:
        cause = re.sub(r"at \((\d+), \d+\)", r"on line \1", str(error))
        raise InputError(f"not GML, or damaged or cut short: {cause}") from error
    return listing_of_network(network, ["label", "name"], ["weight", "value"])
