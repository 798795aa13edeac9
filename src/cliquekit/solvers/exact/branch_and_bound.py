"""The main branch and bound, for node and edge weights of either sign, on one or more threads."""

import math
from functools import partial
from typing import cast

import numpy as np

from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.solvers.bounds import Colours, colour_graph
from cliquekit.solvers.exact import branching
from cliquekit.solvers.exact.covering import new_cover
from cliquekit.solvers.exact.roots import Roots, build_roots
from cliquekit.solvers.exact.sizing import new_sizing
from cliquekit.solvers.exact.subproblem import new_subproblem
from cliquekit.solvers.kernels.lists import list_non_neighbours
from cliquekit.solvers.kernels.monitor import Search, new_monitor
from cliquekit.solvers.params.searches import BranchAndBoundParams

MAX_UNLISTED_NODES = BranchAndBoundParams().max_unlisted_nodes


def can_list_edges(graph: Graph) -> bool:
    """Return whether the edges are listed already, or the graph is small enough to list them."""
    return isinstance(graph.edges, Adjacency) or graph.n_nodes <= MAX_UNLISTED_NODES


def list_edges(graph: Graph) -> Adjacency:
    """Return the edges as neighbour lists, building those for a complement or a feature graph."""
    edges = graph.edges
    if isinstance(edges, Complement):
        return list_non_neighbours(edges.missing)
    return edges.to_adjacency() if isinstance(edges, GroupedFeatures) else cast(Adjacency, edges)


def list_edges_and_roots(graph: Graph, colours: Colours) -> tuple[Adjacency, Roots]:
    """Return a graph's neighbour lists, and its split into one subproblem for each node."""
    edges = list_edges(graph)
    if isinstance(graph.edges, GroupedFeatures):
        colours = colour_graph(Graph(graph.labels, edges, graph.node_weight))
    return edges, build_roots(edges, graph.node_weight.astype(np.float64), colours)


class BranchAndBound:
    """A branch and bound with a `Search` for each worker. The workers take the roots in turn."""

    def __init__(
        self, graph: Graph, colours: Colours, n_workers: int, *, is_sized: bool = False
    ) -> None:
        """Set up the workers' searches.

        `is_sized` adds the pruning for limits on a clique's size.
        """
        self._roots = roots = list_edges_and_roots(graph, colours)[1]
        capacity = int((roots.offsets[1:] - roots.offsets[:-1]).max(initial=0))
        self._rising_bounds = roots.bound[roots.queue[::-1]]
        self.searches: list[Search] = []
        self._positions = []
        for worker in range(n_workers):
            sub, monitor = new_subproblem(roots, capacity), new_monitor(capacity + 1)
            stack = branching.new_stack(sub, capacity, worker, n_workers)
            scratch = new_cover(capacity), new_sizing(capacity) if is_sized else None
            run_slice = partial(branching.run_slice, roots, sub, stack, *scratch, monitor)
            self.searches.append(Search(monitor, run_slice, math.inf))
            self._positions.append(stack.position)

    def compute_bound(self) -> float:
        """Return an upper bound on the cliques still to be searched, or -inf if none are."""
        queue = self._roots.queue
        ranks = [position.rank for position in self._positions if not position.is_done]
        rank = min(ranks, default=len(queue))
        return float(self._roots.bound[queue[rank]]) if rank < len(queue) else -math.inf

    def is_done(self, worker: int) -> bool:
        """Return whether this worker has no root left that could beat the incumbent."""
        return bool(self._positions[worker].is_done)

    def measure_progress(self, weight_to_beat: float) -> float:
        """Return the finished share of the roots whose bound is above `weight_to_beat`."""
        n_beaten = int(self._rising_bounds.searchsorted(weight_to_beat, "right"))
        n_open = len(self._rising_bounds) - n_beaten
        return float(min(position.rank for position in self._positions) / max(n_open, 1))
