"""Listing the maximal cliques of a graph."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cliquekit._io.arguments import check_count, check_number
from cliquekit._io.errors import InputError
from cliquekit.graph import Graph
from cliquekit.graph.graph import (
    compute_clique_weight,
    convert_sets_to_complement,
    convert_to_graph,
    has_integer_weights,
)
from cliquekit.solvers import exact
from cliquekit.solvers.bounds import compute_trivial_bound
from cliquekit.solvers.kernels.monitor import NO_LIMIT
from cliquekit.solvers.running.incumbent import FLOAT_DRIFT


def maximal_cliques(
    graph: Graph | Any, min_size: int | None = None, min_weight: float | None = None
) -> Iterator[list[Hashable]]:
    """Iterate over the cliques that no node can be added to.

    They are found as they are asked for, in an order that is the same at every run. Either limit
    prunes the search, which is far faster than filtering afterwards.

    Parameters
    ----------
    graph : Graph, networkx.Graph or igraph.Graph
        As for `solve`. Its complement gives the maximal independent sets.
    min_size : int, optional
        Leave out the cliques of fewer nodes.
    min_weight : float, optional
        Leave out the lighter ones.

    Returns
    -------
    iterator of list
        Each clique once, as the graph's own labels, in the graph's order.

    Raises
    ------
    InputError
        If an argument cannot be used.

    Examples
    --------
    >>> import cliquekit as ck
    >>> graph = ck.Graph.from_edges([(0, 1), (1, 2), (0, 2), (2, 3)], node_weight=[1, 1, 1, 5])
    >>> sorted(ck.maximal_cliques(graph))
    [[0, 1, 2], [2, 3]]
    >>> list(ck.maximal_cliques(graph, min_weight=4))
    [[2, 3]]
    """
    if min_size is not None:
        check_count("min_size", min_size, least=0)
    check_number("min_weight", min_weight)
    graph, min_size = convert_to_graph(graph), min(min_size or 0, NO_LIMIT)
    if not exact.can_list_edges(graph):
        raise InputError(
            f"maximal_cliques takes a complement, a feature graph or a graph of sets of at most "
            f"{exact.MAX_UNLISTED_NODES:,} nodes, not {graph.n_nodes:,}"
        )
    graph = convert_sets_to_complement(graph)
    if min_weight is None or min_weight == -math.inf:
        # With unit weights, `min_size` can be passed as the least weight. Its bound then dismisses
        # most roots before their subproblems are built.
        unweighted = Graph(graph.labels, replace(exact.list_edges(graph), weight=None))
        return _yield_cliques(unweighted, 0, min_size)
    return _yield_cliques(graph, min_size, min_weight)


def _yield_cliques(graph: Graph, min_size: int, min_weight: float) -> Iterator[list[Hashable]]:
    """Yield the labels of each maximal clique of at least `min_size` nodes and `min_weight`."""
    if min_weight > (max_weight := compute_trivial_bound(graph)) * (1 + FLOAT_DRIFT):
        return
    if has_integer_weights(graph):
        too_light = heavy_enough = math.ceil(min_weight) - 1.0
    else:  # float sums drift, so cliques between these two weights are weighed from scratch
        drift = FLOAT_DRIFT * (max_weight + abs(min_weight))
        too_light, heavy_enough = math.nextafter(min_weight - drift, -math.inf), min_weight + drift
    lister, labels = exact.Lister(graph, min_size), np.fromiter(graph.labels, object, graph.n_nodes)
    while not lister.is_done:
        nodes, offsets, weights = lister.list_next_batch(too_light)
        is_wanted = weights > heavy_enough
        for number in np.flatnonzero(~is_wanted):
            clique = nodes[offsets[number] : offsets[number + 1]].astype(np.int64)
            is_wanted[number] = compute_clique_weight(graph, clique) >= min_weight
        # Making the lists takes longer than finding the cliques, so it uses no Python loop.
        spans = map(slice, offsets[:-1][is_wanted].tolist(), offsets[1:][is_wanted].tolist())
        yield from map(labels[nodes].tolist().__getitem__, spans)
