"""GraphML."""

import re
from collections import Counter
from xml.etree import ElementTree

import networkx

from cliquekit._io.errors import InputError
from cliquekit.formats.attributes import listing_of_network
from cliquekit.formats.listing import Listing

_FAULTS = (networkx.NetworkXError, SyntaxError, AttributeError, LookupError, TypeError, ValueError)


def read(content: bytes) -> Listing:
    try:
        root = ElementTree.fromstring(content.lstrip())
        _prepare(root)
        text = ElementTree.tostring(root, encoding="unicode")
        network = networkx.parse_graphml(text, force_multigraph=True)
    except _FAULTS as error:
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
    """Refuse or mend what networkx would drop in silence, or refuse without need."""
    if (n_graphs := len(root.findall(".//{*}graph"))) != 1:
        raise ValueError(f"it holds {n_graphs} graphs, not one")
    ids = Counter(node.get("id") for node in root.findall(".//{*}node"))
    if None in ids:
        raise ValueError("a node has no id")
    if repeated := [name for name, count in ids.items() if count > 1]:
        raise ValueError(f"two nodes have the id {repeated[0]!r}")
    for edge in root.findall(".//{*}edge"):
        if None in (edge.get("source"), edge.get("target")):
            raise ValueError("an edge lacks its source or its target")
        edge.attrib.pop("id", None)  # of two edges with one id, only the last would count
        edge.attrib.pop("directed", None)
    for key in root.findall("{*}key"):
        key.set("attr.type", "string")  # weights are parsed later, and nothing else is needed
        if key.get("attr.name") == "key":  # networkx would use it as the edge's id
            key.set("attr.name", "unused")
