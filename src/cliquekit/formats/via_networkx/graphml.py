"""Read GraphML."""

import re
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


def read(source: Source) -> ParsedGraph:
    """Parse a GraphML file, taking node and edge weights from the attribute "weight"."""
    try:
        root = ElementTree.fromstring(source.content.lstrip())
        check_and_repair_xml(root)
        _adapt_for_networkx(root)
        text = ElementTree.tostring(root, encoding="unicode")
        network = networkx.parse_graphml(text, force_multigraph=True)
    except NETWORKX_ERRORS as error:
        raise InputError(f"not usable GraphML, or cut short: {error}") from error
    shared = _find_shared_defaults(root)
    for name in ("node_default", "edge_default"):
        network.graph[name] = shared | network.graph[name]
    # igraph gives the nodes the ids n0, n1, ..., and stores their names in an attribute.
    are_numbered = all(re.fullmatch(r"n\d+", node) for node in network)
    return convert_network(network, ["name"] if are_numbered else [], ["weight"])


def _find_shared_defaults(root: ElementTree.Element) -> dict[str | None, str]:
    """Return the default of each attribute that is declared for nodes and edges alike.

    networkx ignores these defaults.
    """
    keys = (key for key in root.findall("{*}key") if key.get("for", "all") == "all")
    return {key.get("attr.name"): text for key in keys if (text := key.findtext("{*}default"))}


def _adapt_for_networkx(root: ElementTree.Element) -> None:
    """Remove from the XML the edge directions and attribute types that networkx may refuse."""
    for edge in root.findall(".//{*}edge"):
        edge.attrib.pop("directed", None)
    for key in root.findall("{*}key"):
        key.set("attr.type", "string")  # weights are parsed later, and nothing else is needed
        key.attrib.setdefault("attr.name", key.get("id", ""))
        if key.get("attr.name") == "key":  # networkx would use it as the edge's id
            key.set("attr.name", "unused")
