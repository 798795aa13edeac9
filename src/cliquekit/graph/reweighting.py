"""Give benchmark graphs the weights that the literature uses for them."""

from dataclasses import replace

import numpy as np

from cliquekit.graph.adjacency import Adjacency
from cliquekit.graph.graph import Graph


def apply_weight_scheme(graph: Graph, scheme: str) -> Graph:
    """Return a graph that was read from a file, with the weights that `scheme` prescribes.

    "file" keeps the weights, and "unit" weighs every node 1. With nodes numbered from 1,
    "node-mod200" weighs node i (i mod 200) + 1, and "edge-mod200" weighs edge ij ((i + j) mod 200)
    + 1.
    """
    if scheme == "file":
        return graph
    edges = graph.edges
    assert isinstance(edges, Adjacency)
    numbers = np.arange(1, graph.n_nodes + 1)
    node_weight = numbers % 200 + 1 if scheme == "node-mod200" else None
    edge_weight = None
    if scheme == "edge-mod200":
        edge_weight = (numbers[edges.list_tails()] + numbers[edges.neighbours]) % 200 + 1
    return Graph(graph.labels, replace(edges, weight=edge_weight), node_weight)
