"""A branch and bound that several workers share, and the upper bound that it has reached."""

import math
from functools import partial
from typing import cast

import numpy as np

from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.solvers.bounds import Colours, colours_of
from cliquekit.solvers.exact import branching
from cliquekit.solvers.exact.covering import new_cover
from cliquekit.solvers.exact.roots import Roots, roots_of
from cliquekit.solvers.exact.sizing import new_sizing
from cliquekit.solvers.exact.subproblem import new_subproblem
from cliquekit.solvers.kernels.lists import list_non_neighbours
from cliquekit.solvers.kernels.monitor import Search, new_monitor
from cliquekit.solvers.params import BranchAndBoundParams

MAX_UNLISTED_NODES = BranchAndBoundParams().max_unlisted_nodes


def is_within_reach(graph: Graph) -> bool:
    return isinstance(graph.edges, Adjacency) or graph.n_nodes <= MAX_UNLISTED_NODES


def listed_edges(graph: Graph) -> Adjacency:
    edges = graph.edges
    if isinstance(edges, Complement):
        return list_non_neighbours(edges.missing)
    return edges.listed() if isinstance(edges, GroupedFeatures) else cast(Adjacency, edges)


def listed_roots(graph: Graph, colours: Colours) -> tuple[Adjacency, Roots]:
    edges = listed_edges(graph)
    if isinstance(graph.edges, GroupedFeatures):
        colours = colours_of(Graph(graph.labels, edges, graph.node_weight))
    return edges, roots_of(edges, graph.node_weight.astype(np.float64), colours)


class BranchAndBound:
    def __init__(
        self, graph: Graph, colours: Colours, n_workers: int, *, is_sized: bool = False
    ) -> None:
        self._roots = roots = listed_roots(graph, colours)[1]
        capacity = int((roots.offsets[1:] - roots.offsets[:-1]).max(initial=0))
        self._rising_bounds = roots.bound[roots.queue[::-1]]
        self.searches: list[Search] = []
        self._positions = []
        for worker in range(n_workers):
            sub, monitor = new_subproblem(roots, capacity), new_monitor(capacity + 1)
            stack = branching.new_stack(sub, capacity, worker, n_workers)
            scratch = new_cover(capacity), new_sizing(capacity) if is_sized else None
            run_slice = partial(branching.run, roots, sub, stack, *scratch, monitor)
            self.searches.append(Search(monitor, run_slice, math.inf))
            self._positions.append(stack.position)

    def bound(self) -> float:
        """No clique that is still to be searched is heavier."""
        queue = self._roots.queue
        ranks = [position.rank for position in self._positions if not position.is_done]
        rank = min(ranks, default=len(queue))
        return float(self._roots.bound[queue[rank]]) if rank < len(queue) else -math.inf

    def is_done(self, worker: int) -> bool:
        return bool(self._positions[worker].is_done)

    def share_done(self, weight_to_beat: float) -> float:
        """The share of the roots that must be searched which have been."""
        n_beaten = int(self._rising_bounds.searchsorted(weight_to_beat, "right"))
        n_open = len(self._rising_bounds) - n_beaten
        return float(min(position.rank for position in self._positions) / max(n_open, 1))
