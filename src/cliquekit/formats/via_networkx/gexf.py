"""Read GEXF, as Gephi writes it."""

import io
from xml.etree import ElementTree

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit.formats.parsed_graph import ParsedGraph
from cliquekit.formats.via_networkx.conversion import (
    NETWORKX_ERRORS,
    check_and_repair_xml,
    convert_network,
)

# Every file is read as this version of GEXF, which all releases of networkx know. The other
# versions do not differ in the parts that are read here.
_NAMESPACE = "{http://www.gexf.net/1.2draft}"


def read(source: Source) -> ParsedGraph:
    """Parse a GEXF file of any version, naming the nodes by their labels if those are unique."""
    try:
        root = ElementTree.fromstring(source.content.lstrip())
        check_and_repair_xml(root)
        for element in root.iter():
            element.tag = _NAMESPACE + element.tag.rpartition("}")[2]
        for edge in root.findall(".//{*}edge"):
            edge.attrib.pop("type", None)  # networkx refuses a mix of directed and undirected edges
        network = networkx.read_gexf(io.BytesIO(ElementTree.tostring(root)))
    except NETWORKX_ERRORS as error:
        raise InputError(f"not usable GEXF, or cut short: {error}") from error
    return convert_network(network, ["label"], ["weight"], default_weight=1)
