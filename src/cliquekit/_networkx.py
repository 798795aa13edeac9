"""networkx's `max_weight_clique`, as a function and as the backend "cliquekit".

networkx imports this module when it is itself imported, so nothing heavy may load here.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple


def max_weight_clique(G: Any, weight: str | None = "weight") -> tuple[list[Hashable], float]:
    """Return a maximum weight clique of a networkx graph, and its weight, however long it takes.

    Parameters
    ----------
    G : networkx.Graph
        An undirected graph. As in networkx, only nodes have weights.
    weight : str or None, default "weight"
        The node attribute that holds them; floats are allowed too. None gives each the weight 1.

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


class _Reference(NamedTuple):
    """Stands for a converted graph. It copies nothing, so networkx cannot cache stale weights."""

    graph: Any


class Backend:
    @staticmethod
    def convert_from_nx(G: Any, *_: Any, **__: Any) -> _Reference:
        return _Reference(G)

    @staticmethod
    def convert_to_nx(result: Any, *_: Any, **__: Any) -> Any:
        return result.graph if isinstance(result, _Reference) else result

    @staticmethod
    def max_weight_clique(G: _Reference, weight: str | None = "weight") -> Any:
        # Or the next call would warn of a cached graph, which here can do no harm.
        cached = getattr(G.graph, "__networkx_cache__", None) or {}
        cached.get("backends", {}).pop("cliquekit", None)
        return max_weight_clique(G.graph, weight)
