"""From what networkx has read to a listing. Directions are dropped."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.formats.conventions import parse_number
from cliquekit.formats.listing import Listing, typed_labels


def listing_of_network(network: Any, name_keys: Sequence[str], edge_keys: Sequence[str]) -> Listing:
    """Of each list of attributes, the first that is in use counts."""
    names = _names(network, name_keys)
    index_of = {node: index for index, node in enumerate(network)}
    edges = [(index_of[u], index_of[v], data) for u, v, data in network.edges(data=True) if u != v]
    node_default, edge_default = (network.graph.get(f"{k}_default", {}) for k in ("node", "edge"))
    nodes = [node_default | data for data in network.nodes.values()]
    edge_names = (f"the edge between {names[u]!r} and {names[v]!r}" for u, v, _ in edges)
    return Listing(
        labels=typed_labels(names),
        pairs=np.array([edge[:2] for edge in edges], np.int64).reshape(-1, 2),
        node_weight=_weights(nodes, ["weight"], (f"node {name!r}" for name in names)),
        edge_weight=_weights([edge_default | data for *_, data in edges], edge_keys, edge_names),
    )


def _names(network: Any, keys: Sequence[str]) -> list[str]:
    """The ids stand in, unless an attribute gives every node a name of its own."""
    for key in keys:
        names = [str(name) for _, name in network.nodes(data=key) if name is not None]
        if len(set(names)) == len(network):
            return names
    return [*map(str, network)]


def _weights(
    items: list[dict[str, Any]], keys: Sequence[str], owners: Iterable[str]
) -> list[float] | None:
    used = {str(key).lower(): key for item in items for key in item}
    key = next((used[key] for key in keys if key in used), None)
    if key is None:
        return None
    weights = []
    for owner, item in zip(owners, items, strict=True):
        if key not in item:
            raise InputError(f"{owner} has no {key!r}, though others have. Give it one")
        try:
            weights.append(parse_number(str(item[key]).strip()))
        except InputError as error:
            raise InputError(f"the weight of {owner}: {error}") from None
    return weights
