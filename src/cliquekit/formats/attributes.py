"""From what networkx has read to a listing. Directions are dropped."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any
from xml.etree import ElementTree

import networkx
import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.formats.conventions import parse_number
from cliquekit.formats.listing import Listing, typed_labels

NETWORKX_ERRORS = (
    *(networkx.NetworkXError, AttributeError, LookupError, RecursionError, SyntaxError),
    *(TypeError, ValueError),
)


def listing_of_network(
    network: Any,
    name_keys: Sequence[str],
    edge_keys: Sequence[str],
    default_weight: int | None = None,
) -> Listing:
    """Of each list of attributes, the first that is in use counts.

    In a format with a `default_weight` for edges, a graph that has no other is unweighted.
    """
    names = _names(network, name_keys)
    index_of = {node: index for index, node in enumerate(network)}
    edges = [(index_of[u], index_of[v], data) for u, v, data in network.edges(data=True) if u != v]
    node_default, edge_default = (network.graph.get(f"{k}_default", {}) for k in ("node", "edge"))
    if default_weight is not None:
        edge_default = {"weight": default_weight} | edge_default
    node_data = [node_default | data for data in network.nodes.values()]
    edge_data = [edge_default | data for *_, data in edges]
    node_names = (f"node {name!r}" for name in names)
    edge_names = (f"the edge between {names[u]!r} and {names[v]!r}" for u, v, _ in edges)
    is_weighted = any(data.get("weight", "") != default_weight for data in edge_data)
    return Listing(
        labels=typed_labels(names),
        pairs=np.array([edge[:2] for edge in edges], np.int64).reshape(-1, 2),
        node_weight=_weights(node_data, ["weight"], node_names),
        edge_weight=_weights(edge_data, edge_keys if is_weighted else [], edge_names),
    )


def check_xml(root: ElementTree.Element) -> None:
    """Refuse or mend what networkx would drop in silence."""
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


def _names(network: Any, keys: Sequence[str]) -> list[str]:
    """The ids stand in, unless an attribute gives every node a name of its own."""
    for key in keys:
        names = [str(name) for _, name in network.nodes(data=key) if name is not None]
        if len(set(names)) == len(network):
            return names
    return [*map(str, network)]


def _weights(
    items: list[dict[str, Any]], keys: Sequence[str], owners: Iterable[str]
) -> Callable[[], list[float]] | None:
    used = {str(key).lower(): key for item in items for key in item}
    key = next((used[key] for key in keys if key in used), None)
    return None if key is None else partial(_parsed, items, key, owners)


def _parsed(items: list[dict[str, Any]], key: str, owners: Iterable[str]) -> list[float]:
    weights = []
    for owner, item in zip(owners, items, strict=True):
        if key not in item:
            raise InputError(f"{owner} has no {key!r}, though others have. Give it one")
        try:
            weights.append(parse_number(str(item[key]).strip()))
        except InputError as error:
            raise InputError(f"the weight of {owner}: {error}") from None
    return weights
