"""What a local search must say about itself, and what it is told about the problem."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from cliquekit.graph.graph import density_of
from cliquekit.solvers.kernels.monitor import Search
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.local.neighbourhoods.layout import GraphLayout, layout_of
from cliquekit.solvers.params import PartitionParams
from cliquekit.solvers.presolve.partition import find_groups
from cliquekit.solvers.problem import Problem

Seed = np.random.SeedSequence

_PARTITION = PartitionParams()


class Context:
    """What all the local searches of a run share."""

    def __init__(self, problem: Problem) -> None:
        self.graph, self.initial = problem.graph, problem.initial
        self.density = density_of(problem.graph)
        self.has_size_limit = problem.max_size < problem.graph.n_nodes
        self.min_size = problem.min_size
        self.weight_to_beat = 0.0  # follows the incumbent; -inf while `min_size` is not met

    @functools.cached_property
    def layout(self) -> GraphLayout:
        return layout_of(self.graph)

    @property
    def is_node_packing(self) -> bool:
        """As for `Problem`, but with any `min_size`: the monitor ignores smaller cliques."""
        return not (self.has_size_limit or self.graph.has_edge_weights)

    @functools.cached_property
    def groups(self) -> Integers | None:
        """Each node's group of non-neighbours, if a clique that meets most groups is in reach."""
        weight = self.graph.node_weight
        if not self.is_node_packing or self.layout.is_sparse or weight.max() <= 0:
            return None
        n_met = max(self.weight_to_beat / weight[weight > 0].mean(), self.min_size)
        max_groups = int(min(n_met / _PARTITION.min_share_met, _PARTITION.max_groups))
        return find_groups(self.layout.lists, max_groups)


class LocalSearch(ABC):
    """A run makes one of each, which starts a `Search` for each thread."""

    has_reserved_share = False
    """Whether it gets slices at any score, since it shows little until it finds the optimum."""
    may_lead = True
    """Whether the best score earns it most of the slices."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def runs_alone(self) -> bool:
        """Whether it takes the portfolio's place. Of several, the first in the registry does."""
        return False

    def joins_portfolio(self) -> bool:
        """Whether it suits the problem. This is asked once those before it have had a slice."""
        return False

    @abstractmethod
    def start(self, seed: Seed) -> Search:
        """Set up the state of one thread's search."""

    def variants(self) -> Sequence[Callable[[Seed], Search]]:
        """The ways in which the portfolio starts it. Each is scored as a search of its own."""
        return [self.start]

    def bound(self) -> float:
        """No clique is heavier. This is asked only once it has joined the portfolio."""
        return math.inf
