"""Define the Graph type, and the functions on it that the solvers and readers share."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_node_count
from cliquekit.graph import conversions
from cliquekit.graph.adjacency import Adjacency, Complement
from cliquekit.graph.features import GroupedFeatures
from cliquekit.graph.sets import SetFamily, convert_sets, order_weights
from cliquekit.graph.weights import Weights, check_total_weight, convert_weights, sum_exactly


class Graph:
    """An undirected graph with node weights, edge weights, both or neither.

    A clique weighs the sum of its node weights and its edge weights, each edge once. With no
    weights at all every node weighs 1; if only one kind is given, the other kind is 0. Weights
    are integers, which stay exact, or floats. They may be negative.

    Build one with a `from_*` constructor or `read_graph`. They copy their input. `labels`,
    `n_nodes` and `n_edges` are public; the other attributes serve the solvers and may change.

    Parameters
    ----------
    labels : sequence of hashable
        The name of each node.
    edges : Adjacency, Complement, GroupedFeatures or SetFamily
        The edges, in one of the forms that the constructors make.
    node_weight : array-like of shape (n_nodes,), optional
        The weight of each node.

    Attributes
    ----------
    labels : sequence of hashable
        The nodes' names, in the graph's order. Results and options name nodes by these.

    Examples
    --------
    >>> import cliquekit as ck
    >>> graph = ck.Graph.from_edges([(0, 1), (1, 2)], node_weight=[4, 1, 2])
    >>> graph
    <Graph: 3 nodes, 2 edges, node weights>
    >>> list(graph.labels)
    [0, 1, 2]
    """

    def __init__(
        self,
        labels: Sequence[Hashable],
        edges: Adjacency | Complement | GroupedFeatures | SetFamily,
        node_weight: ArrayLike | None = None,
    ) -> None:
        """Store the labels and edges, and check the node weights or fill in their default."""
        listed_edge_weight = edges.weight if isinstance(edges, Adjacency) else None
        self.labels = labels
        self.edges = edges
        self.has_node_weights = node_weight is not None
        self.has_edge_weights = listed_edge_weight is not None or isinstance(edges, GroupedFeatures)
        self.node_weight: Weights = (
            np.full(len(labels), 0 if self.has_edge_weights else 1, np.int64)
            if node_weight is None
            else convert_weights(node_weight, len(labels), "node")
        )
        if listed_edge_weight is not None and listed_edge_weight.dtype.kind == "f":
            self.node_weight = self.node_weight.astype(np.float64)
        if self.has_node_weights or self.has_edge_weights:
            check_total_weight(self.node_weight, listed_edge_weight)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Any],
        n_nodes: int | None = None,
        node_weight: ArrayLike | None = None,
        edge_weight: ArrayLike | None = None,
    ) -> "Graph":
        """Build from pairs of node indices. Self-loops and repeated edges are ignored.

        Parameters
        ----------
        edges : iterable of pairs, or array of shape (n_pairs, 2)
            The two nodes of each edge, counted from 0.
        n_nodes : int, optional
            Defaults to the length of `node_weight`, or else to the largest index plus 1.
        node_weight : array-like of shape (n_nodes,), optional
            The weight of each node.
        edge_weight : array-like of shape (n_pairs,), optional
            One weight for each pair.

        Returns
        -------
        Graph
            Its labels are the indices.

        Raises
        ------
        InputError
            If an index or a weight cannot be used, or an edge has two weights.

        Examples
        --------
        >>> import cliquekit as ck
        >>> graph = ck.Graph.from_edges([(0, 1), (1, 2)], edge_weight=[3, 5])
        >>> ck.solve(graph).nodes
        [1, 2]
        """
        pairs = conversions.convert_to_pairs(edges)
        min_n_nodes = int(pairs.max(initial=-1)) + 1
        if n_nodes is None:
            n_nodes = min_n_nodes if node_weight is None else max(min_n_nodes, np.size(node_weight))
        if not isinstance(n_nodes, Integral):
            raise InputError(f"n_nodes must be a whole number, not {n_nodes!r}")
        check_node_count(n_nodes)
        if min_n_nodes > n_nodes:
            raise InputError(
                f"an edge names node {min_n_nodes - 1}, but n_nodes is {n_nodes} "
                "and indices start at 0"
            )
        return build_graph(range(n_nodes), pairs, node_weight, edge_weight)

    @classmethod
    def from_adjacency(
        cls,
        matrix: Any,
        node_weight: ArrayLike | None = None,
        edge_weight: Any = None,
    ) -> "Graph":
        """Build from a square matrix, in which a non-zero entry is an edge.

        Parameters
        ----------
        matrix : NumPy or SciPy matrix of shape (n_nodes, n_nodes)
            The diagonal is ignored, and one triangle is enough.
        node_weight : array-like of shape (n_nodes,), optional
            The weight of each node.
        edge_weight : matrix or bool, optional
            A second matrix, or True for the values of `matrix`.

        Returns
        -------
        Graph
            Its labels are the row indices.

        Raises
        ------
        InputError
            If a matrix is not square, its triangles disagree, or a weight cannot be used.

        Examples
        --------
        >>> import cliquekit as ck
        >>> ck.Graph.from_adjacency([[0, 2, 0], [2, 0, 7], [0, 7, 0]], edge_weight=True)
        <Graph: 3 nodes, 2 edges, edge weights>
        """
        n_nodes, pairs, weights = conversions.extract_matrix_edges(matrix, edge_weight)
        return build_graph(range(n_nodes), pairs, node_weight, weights)

    @classmethod
    def from_networkx(
        cls, G: Any, node_weight: str | None = "weight", edge_weight: str | None = None
    ) -> "Graph":
        """Build from a networkx graph, given the names of its weight attributes.

        Parameters
        ----------
        G : networkx.Graph
            An undirected graph.
        node_weight : str or None, default "weight"
            The attribute that holds the node weights, which every node must have. With the default,
            a graph in which no node has a "weight" is read without node weights.
        edge_weight : str, optional
            The attribute that holds the edge weights, which every edge must have.

        Returns
        -------
        Graph
            Its labels are the nodes of `G`.

        Raises
        ------
        InputError
            If `G` is directed, or a named attribute is missing somewhere or is not a number.

        Examples
        --------
        >>> import cliquekit as ck
        >>> import networkx as nx
        >>> G = nx.Graph([("a", "b", {"trust": 2}), ("b", "c", {"trust": 9})])
        >>> ck.solve(ck.Graph.from_networkx(G, edge_weight="trust")).nodes
        ['b', 'c']
        """
        labels, pairs = conversions.extract_networkx_edges(G)
        if node_weight == "weight" and not any("weight" in data for data in G.nodes.values()):
            node_weight = None
        node_values = edge_values = None
        if node_weight is not None:
            node_values = conversions.collect_networkx_attribute(G.nodes, node_weight, "node")
        if edge_weight is not None:
            edge_values = conversions.collect_networkx_attribute(G.edges, edge_weight, "edge")
        return build_graph(labels, pairs, node_values, edge_values)

    @classmethod
    def from_features(
        cls, features: ArrayLike, groups: ArrayLike, node_weight: ArrayLike | None = None
    ) -> "Graph":
        """Build the graph in which a clique picks similar rows, at most one from each group.

        Rows of different groups are joined by an edge that weighs their cosine. No n x n matrix is
        stored.

        Parameters
        ----------
        features : array-like of shape (n_nodes, n_features)
            Each row is a node.
        groups : array-like of shape (n_nodes,)
            The label of each row's group.
        node_weight : array-like of shape (n_nodes,), optional
            The weight of each row.

        Returns
        -------
        Graph
            Its labels are the row indices.

        Raises
        ------
        InputError
            If a row is all zeros or not finite, has no group, or has a weight that cannot be used.

        Examples
        --------
        >>> import cliquekit as ck
        >>> rows = [[1, 0], [0, 1], [-1, 1], [1, 9]]
        >>> ck.solve(ck.Graph.from_features(rows, groups=["a", "a", "b", "b"])).nodes
        [1, 3]
        """
        edges = GroupedFeatures.from_rows(features, groups)
        return cls(range(len(edges.vectors)), edges, node_weight)

    @classmethod
    def from_sets(cls, sets: Any, node_weight: Any = None) -> "Graph":
        """Build the graph whose cliques are packings: choices of sets that share no item.

        Each set is a node. Only the sets are stored, so memory does not grow with their conflicts.

        Parameters
        ----------
        sets : sequence of iterables, mapping or sparse matrix
            Each set's hashable items, or a mapping from labels to those. A matrix has a row for
            each set and a column for each item.
        node_weight : array-like of shape (n_sets,) or mapping, optional
            The weight of each set, in their order or by their labels.

        Returns
        -------
        Graph
            Its labels are the mapping's keys, or else the indices.

        Raises
        ------
        InputError
            If a set is a string or no iterable, or an item or a weight cannot be used.

        Examples
        --------
        >>> import cliquekit as ck
        >>> bids = {"Ada": ["lamp", "desk"], "Bo": ["desk"], "Cy": ["lamp", "rug"]}
        >>> ck.solve(ck.Graph.from_sets(bids, node_weight=[90, 60, 50])).nodes
        ['Bo', 'Cy']
        """
        labels, family = convert_sets(sets)
        return cls(labels, family, order_weights(node_weight, labels))

    def complement(self) -> "Graph":
        """Return the graph whose cliques are this graph's independent sets, without listing edges.

        Returns
        -------
        Graph
            Labels and node weights carry over (1 where none were given). Edge weights cannot, and
            are dropped with a warning.

        Raises
        ------
        InputError
            For a feature graph, whose independent sets are its groups, or for a graph of sets.

        Examples
        --------
        >>> import cliquekit as ck
        >>> path = ck.Graph.from_edges([(0, 1), (1, 2)])
        >>> ck.solve(path.complement()).nodes
        [0, 2]
        """
        edges = self.edges
        if isinstance(edges, GroupedFeatures):
            raise InputError(
                "a feature graph has no complement: its independent sets are its groups"
            )
        if isinstance(edges, SetFamily):
            raise InputError("a graph of sets has no complement: solve finds its heaviest packing")
        if self.has_edge_weights:
            warnings.warn("an independent set has no edges: edge weights are dropped", stacklevel=2)
        node_weight = self.node_weight if self.has_node_weights else None
        if isinstance(edges, Complement):
            return Graph(self.labels, edges.missing, node_weight)
        return Graph(self.labels, Complement(replace(edges, weight=None)), node_weight)

    @property
    def n_nodes(self) -> int:
        """The number of nodes.

        Returns
        -------
        int
            Nodes without an edge count too.

        Examples
        --------
        >>> import cliquekit as ck
        >>> ck.Graph.from_edges([(0, 3)]).n_nodes
        4
        """
        return len(self.labels)

    @property
    def n_edges(self) -> int:
        """The number of edges.

        Returns
        -------
        int
            Each edge counts once, also where the graph does not store its edges one by one.

        Examples
        --------
        >>> import cliquekit as ck
        >>> graph = ck.Graph.from_edges([(0, 3), (3, 0)])
        >>> graph.n_edges, graph.complement().n_edges
        (1, 5)
        """
        return self.edges.n_edges

    def __repr__(self) -> str:
        return f"<Graph: {describe_size(self)}, {describe_weights(self)}>"


def build_graph(
    labels: Sequence[Hashable],
    pairs: conversions.Pairs,
    node_weight: ArrayLike | None,
    edge_weight: ArrayLike | None,
) -> Graph:
    """Build a graph from `pairs`, which the caller has checked to be indices into `labels`."""
    weights = None if edge_weight is None else convert_weights(edge_weight, len(pairs), "edge")
    return Graph(labels, Adjacency.from_pairs(pairs, weights, labels), node_weight)


def convert_to_graph(graph: Graph | Any) -> Graph:
    """Convert a networkx or igraph graph to a Graph, and return a Graph as it is.

    The other libraries' graphs are recognised by their methods, so that neither library has to be
    imported.
    """
    if isinstance(graph, Graph):
        return graph
    if hasattr(graph, "get_edgelist"):
        if graph.is_directed():
            raise InputError("cliques need an undirected graph: pass graph.as_undirected()")
        weights = graph.vs["weight"] if "weight" in graph.vs.attributes() else None
        return Graph.from_edges(graph.get_edgelist(), graph.vcount(), weights)
    if not hasattr(graph, "is_directed"):
        raise InputError(
            f"expected a Graph, or one of networkx or igraph, not {type(graph).__name__}: "
            "build one with read_graph, Graph.from_edges or Graph.from_adjacency"
        )
    return Graph.from_networkx(graph)


def select_nodes(graph: Graph, nodes: NDArray[np.int64]) -> Graph:
    """Return the subgraph induced by the sorted `nodes`, which are renumbered from 0."""
    return Graph(range(len(nodes)), graph.edges.induce_subgraph(nodes), graph.node_weight[nodes])


def convert_sets_to_complement(graph: Graph) -> Graph:
    """Convert a graph of sets to an equal Complement graph, which lists the pairs that overlap.

    Return any other graph as it is.
    """
    if not isinstance(graph.edges, SetFamily):
        return graph
    return Graph(graph.labels, Complement(graph.edges.list_conflicts()), graph.node_weight)


def compute_clique_weight(graph: Graph, clique: NDArray[np.int64]) -> float:
    """Sum the node and edge weights of a clique, given as sorted node indices.

    Integer weights give an int.
    """
    return sum_exactly(graph.node_weight[clique]) + graph.edges.sum_edge_weights(clique)


def has_integer_weights(graph: Graph) -> bool:
    """Return whether all node and edge weights are integers.

    Listed edge weights need no check: if they are floats, Graph makes the node weights floats too.
    """
    return graph.node_weight.dtype.kind == "i" and not isinstance(graph.edges, GroupedFeatures)


def compute_density(graph: Graph) -> float:
    """Return the share of the adjacency matrix's entries that are edges."""
    return 2 * graph.n_edges / max(1, graph.n_nodes**2)


def describe_size(graph: Graph) -> str:
    """Return the graph's size in words, such as "5 nodes, 7 edges" or "3 sets of 4 items"."""
    if isinstance(graph.edges, SetFamily):
        return f"{graph.n_nodes:,} sets of {graph.edges.n_items:,} items"
    return f"{graph.n_nodes:,} nodes, {graph.n_edges:,} edges"


def describe_weights(graph: Graph) -> str:
    """Return which weights the graph has, in words such as "node weights" or "unweighted"."""
    if graph.has_node_weights:
        return "node and edge weights" if graph.has_edge_weights else "node weights"
    return "edge weights" if graph.has_edge_weights else "unweighted"
