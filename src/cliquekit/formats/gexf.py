"""GEXF, as Gephi writes it."""

import io
from xml.etree import ElementTree

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit.formats.attributes import NETWORKX_ERRORS, check_xml, listing_of_network
from cliquekit.formats.listing import Listing

# Every networkx knows this version, and the others do not differ in what is read here.
_NAMESPACE = "{http://www.gexf.net/1.2draft}"


def read(source: Source) -> Listing:
    try:
        root = ElementTree.fromstring(source.content.lstrip())
        check_xml(root)
        for element in root.iter():
            element.tag = _NAMESPACE + element.tag.rpartition("}")[2]
        for edge in root.findall(".//{*}edge"):
            edge.attrib.pop("type", None)  # or a mix of directions would be refused
        network = networkx.read_gexf(io.BytesIO(ElementTree.tostring(root)))
    except NETWORKX_ERRORS as error:
        raise InputError(f"not usable GEXF, or cut short: {error}") from error
    return listing_of_network(network, ["label"], ["weight"], default_weight=1)
