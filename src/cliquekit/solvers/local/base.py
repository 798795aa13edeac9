"""The interface of a local search, and the facts about the problem that it is given."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from cliquekit.graph.graph import compute_density
from cliquekit.solvers.kernels.monitor import Search
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.local.neighbourhoods.layout import GraphLayout, build_layout
from cliquekit.solvers.params.presolve import PartitionParams
from cliquekit.solvers.presolve.partition import find_groups
from cliquekit.solvers.problem import Problem

Seed = np.random.SeedSequence

_PARTITION = PartitionParams()


class Context:
    """The problem as the local searches of a run see it, with the data that they share."""

    def __init__(self, problem: Problem) -> None:
        self.graph, self.initial = problem.graph, problem.initial
        self.density = compute_density(problem.graph)
        self.has_size_limit = problem.max_size < problem.graph.n_nodes
        self.min_size = problem.min_size
        self.weight_to_beat = 0.0  # follows the incumbent; -inf while `min_size` is not met

    @functools.cached_property
    def layout(self) -> GraphLayout:
        """The graph's lists and weights, arranged for local search."""
        return build_layout(self.graph)

    @property
    def is_node_packing(self) -> bool:
        """Whether only nodes have weights, and there is no `max_size`.

        Unlike `Problem.is_node_packing`, this allows a `min_size`, because the monitor ignores
        smaller cliques.
        """
        return not (self.has_size_limit or self.graph.has_edge_weights)

    @functools.cached_property
    def groups(self) -> Integers | None:
        """Each node's group of mutual non-neighbours, or None if such groups would not help.

        They help only if they are few enough that a clique of the incumbent's size meets most of
        them.
        """
        weight = self.graph.node_weight
        if not self.is_node_packing or self.layout.is_sparse or weight.max() <= 0:
            return None
        n_members = max(self.weight_to_beat / weight[weight > 0].mean(), self.min_size)
        max_groups = int(min(n_members / _PARTITION.min_share_met, _PARTITION.max_groups))
        return find_groups(self.layout.lists, max_groups)


class LocalSearch(ABC):
    """A kind of local search. A run has one of each, which starts a `Search` for each thread."""

    has_reserved_share = False
    """Whether it gets slices at any score, since it shows little until it finds the optimum."""
    may_lead = True
    """Whether it can become the leader: the best-scoring search, which gets most slices."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def runs_alone(self) -> bool:
        """Return whether this search should replace the whole portfolio on this problem.

        If several say so, the first in the registry does.
        """
        return False

    def joins_portfolio(self) -> bool:
        """Return whether this search suits the problem, and so should share the slices.

        It is asked once the searches before it in the registry have each had a slice.
        """
        return False

    @abstractmethod
    def start(self, seed: Seed) -> Search:
        """Set up one thread's search from a seed, and return it."""

    def list_variants(self) -> Sequence[Callable[[Seed], Search]]:
        """Return a start function for each variant. The portfolio scores each as a search apart."""
        return [self.start]

    def compute_bound(self) -> float:
        """Return an upper bound on any clique's weight, or infinity if this search knows none.

        It is asked only once the search has joined the portfolio.
        """
        return math.inf
