"""The weights that the literature puts on unweighted benchmark graphs."""

from dataclasses import replace

import numpy as np

from cliquekit.graph.adjacency import Adjacency
from cliquekit.graph.graph import Graph


def reweighted(graph: Graph, scheme: str) -> Graph:
    """Replace the weights of a graph read from a file. Nodes are numbered from 1.

    file: keep them. unit: every node weighs 1. node-mod200: node i weighs (i mod 200) + 1.
    edge-mod200: edge ij weighs ((i + j) mod 200) + 1.
    """
    if scheme == "file":
        return graph
    edges = graph.edges
    assert isinstance(edges, Adjacency)
    numbers = np.arange(1, graph.n_nodes + 1)
    node_weight = numbers % 200 + 1 if scheme == "node-mod200" else None
    edge_weight = None
    if scheme == "edge-mod200":
        edge_weight = (numbers[edges.owners()] + numbers[edges.neighbours]) % 200 + 1
    return Graph(graph.labels, replace(edges, weight=edge_weight), node_weight)
