"""GraphML."""

import re
from xml.etree import ElementTree

import networkx

from cliquekit._io.errors import InputError
from cliquekit._io.source import Source
from cliquekit.formats.attributes import NETWORKX_ERRORS, check_xml, listing_of_network
from cliquekit.formats.listing import Listing


def read(source: Source) -> Listing:
    try:
        root = ElementTree.fromstring(source.content.lstrip())
        check_xml(root)
        _prepare(root)
        text = ElementTree.tostring(root, encoding="unicode")
        network = networkx.parse_graphml(text, force_multigraph=True)
    except NETWORKX_ERRORS as error:
        raise InputError(f"not usable GraphML, or cut short: {error}") from error
    shared = _shared_defaults(root)
    for name in ("node_default", "edge_default"):
        network.graph[name] = shared | network.graph[name]
    # igraph numbers its ids, and keeps the names apart.
    are_numbered = all(re.fullmatch(r"n\d+", node) for node in network)
    return listing_of_network(network, ["name"] if are_numbered else [], ["weight"])


def _shared_defaults(root: ElementTree.Element) -> dict[str | None, str]:
    """Those of keys for both nodes and edges, which networkx ignores."""
    keys = (key for key in root.findall("{*}key") if key.get("for", "all") == "all")
    return {key.get("attr.name"): text for key in keys if (text := key.findtext("{*}default"))}


def _prepare(root: ElementTree.Element) -> None:
    """Mend what networkx would refuse without need."""
    for edge in root.findall(".//{*}edge"):
        edge.attrib.pop("directed", None)
    for key in root.findall("{*}key"):
        key.set("attr.type", "string")  # weights are parsed later, and nothing else is needed
        key.attrib.setdefault("attr.name", key.get("id", ""))
        if key.get("attr.name") == "key":  # networkx would use it as the edge's id
            key.set("attr.name", "unused")
