"""Provide networkx's `max_weight_clique`, as a function and as the backend "cliquekit".

networkx imports this module when it is itself imported, so nothing heavy may load here.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple


def max_weight_clique(G: Any, weight: str | None = "weight") -> tuple[list[Hashable], float]:
    """Return a maximum weight clique of a networkx graph and its weight, with no time limit.

    Parameters
    ----------
    G : networkx.Graph
        An undirected graph. As in networkx, only nodes have weights.
    weight : str or None, default "weight"
        The node attribute that holds the weights, which may be floats. None weighs each node 1.

    Returns
    -------
    clique : list
        Its nodes.
    weight : int or float
        Their total weight.

    Raises
    ------
    NetworkXNotImplemented
        If the graph is directed.
    KeyError
        If a node lacks the attribute.
    ValueError
        If a weight is not a number.

    Examples
    --------
    >>> import cliquekit as ck
    >>> import networkx as nx
    >>> ck.max_weight_clique(nx.lollipop_graph(3, 2), weight=None)
    ([0, 1, 2], 3)
    """
    import networkx

    from cliquekit.graph import Graph
    from cliquekit.solvers import solve

    if G.is_directed():
        raise networkx.NetworkXNotImplemented("not implemented for directed type")
    for node, attributes in G.nodes.items() if weight is not None else ():
        if weight not in attributes:
            raise KeyError(f"Node {node!r} does not have the requested weight field.")
    result = solve(Graph.from_networkx(G, node_weight=weight), method="exact", time_limit=None)
    return result.nodes, result.weight


class _GraphReference(NamedTuple):
    """A wrapper that networkx treats as the backend's converted graph.

    It copies nothing, so networkx cannot cache weights that the user changes later.
    """

    graph: Any


class Backend:
    """The entry points through which networkx runs `max_weight_clique` on cliquekit."""

    @staticmethod
    def convert_from_nx(G: Any, *_: Any, **__: Any) -> _GraphReference:
        """Wrap a networkx graph for this backend, without copying it."""
        return _GraphReference(G)

    @staticmethod
    def convert_to_nx(result: Any, *_: Any, **__: Any) -> Any:
        """Unwrap a wrapped graph, and return any other result unchanged."""
        return result.graph if isinstance(result, _GraphReference) else result

    @staticmethod
    def max_weight_clique(G: _GraphReference, weight: str | None = "weight") -> Any:
        """Return a maximum weight clique of the wrapped graph, and its weight."""
        # Remove the wrapper from networkx's cache. Otherwise the next call would warn that a
        # cached graph may be out of date, which a mere reference never is.
        cache = getattr(G.graph, "__networkx_cache__", None) or {}
        cache.get("backends", {}).pop("cliquekit", None)
        return max_weight_clique(G.graph, weight)
