"""Convert a graph that networkx has read to a ParsedGraph. Directions are dropped."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any
from xml.etree import ElementTree

import networkx
import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.formats.parsed_graph import ParsedGraph, convert_integer_labels
from cliquekit.formats.parsing import parse_number

NETWORKX_ERRORS = (
    *(networkx.NetworkXError, AttributeError, LookupError, RecursionError, SyntaxError),
    *(TypeError, ValueError),
)


def convert_network(
    network: Any,
    name_keys: Sequence[str],
    edge_keys: Sequence[str],
    default_weight: int | None = None,
) -> ParsedGraph:
    """Convert a networkx graph to a ParsedGraph, with names and weights from its attributes.

    `name_keys` and `edge_keys` are the attributes to try, in order, for the nodes' names and the
    edges' weights. Node weights are in "weight". If the format has a `default_weight` for edges and
    every edge has just that weight, the edges count as unweighted.
    """
    names = _choose_node_names(network, name_keys)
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
    return ParsedGraph(
        labels=convert_integer_labels(names),
        pairs=np.array([edge[:2] for edge in edges], np.int64).reshape(-1, 2),
        node_weight=_make_weight_reader(node_data, ["weight"], node_names),
        edge_weight=_make_weight_reader(edge_data, edge_keys if is_weighted else [], edge_names),
    )


def check_and_repair_xml(root: ElementTree.Element) -> None:
    """Keep networkx from silently dropping parts of a GraphML or GEXF document.

    Raise ValueError unless it has one graph, unique node ids and both ends for each edge. Remove
    the edges' ids, in place.
    """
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
        edge.attrib.pop("id", None)  # networkx would keep only the last edge of each id


def _choose_node_names(network: Any, keys: Sequence[str]) -> list[str]:
    """Return the nodes' names: the first of the attributes `keys` that is unique to each node.

    If no attribute is, use the nodes' ids.
    """
    for key in keys:
        names = [str(name) for _, name in network.nodes(data=key) if name is not None]
        if len(set(names)) == len(network):
            return names
    return [*map(str, network)]


def _make_weight_reader(
    items: list[dict[str, Any]], keys: Sequence[str], descriptions: Iterable[str]
) -> Callable[[], list[float]] | None:
    """Return a function that parses the first of the attributes `keys` that any item has.

    Return None if no item has one. `items` are the attributes of each node or edge, and
    `descriptions` name those in error messages.
    """
    key_by_lower_case = {str(key).lower(): key for item in items for key in item}
    key = next((key_by_lower_case[key] for key in keys if key in key_by_lower_case), None)
    return None if key is None else partial(_parse_weights, items, key, descriptions)


def _parse_weights(
    items: list[dict[str, Any]], key: str, descriptions: Iterable[str]
) -> list[float]:
    """Parse the attribute `key` of every node or edge as a number, or raise InputError."""
    weights = []
    for description, item in zip(descriptions, items, strict=True):
        if key not in item:
            raise InputError(f"{description} has no {key!r}, though others have. Give it one")
        try:
            weights.append(parse_number(str(item[key]).strip()))
        except InputError as error:
            raise InputError(f"the weight of {description}: {error}") from None
    return weights
