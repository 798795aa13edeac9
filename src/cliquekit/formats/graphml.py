"""GraphML. Nodes go by their ids."""

import io
from xml.etree.ElementTree import ParseError

import networkx

from cliquekit._io.errors import InputError
from cliquekit.formats.attributes import listing_of_network
from cliquekit.formats.listing import Listing

_FAULTS = (networkx.NetworkXError, ParseError, AttributeError, LookupError, TypeError, ValueError)


def read(content: bytes) -> Listing:
    try:
        network = networkx.read_graphml(io.BytesIO(content.lstrip()), force_multigraph=True)
    except _FAULTS as error:
        raise InputError(f"not GraphML, or damaged or cut short: {error}") from error
    return listing_of_network(network, list(network), ["weight"])
