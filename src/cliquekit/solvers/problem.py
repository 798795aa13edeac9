"""The problem that the searches get: what is left of a graph once some nodes are decided."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.graph.graph import select_nodes
from cliquekit.solvers.kernels.node_set import Integers

NO_NODES: Integers = np.zeros(0, np.int64)


class Problem(NamedTuple):
    """A graph to search, its limits on size, and how its cliques map back to the user's graph."""

    graph: Graph
    max_size: int
    lift: Callable[[Integers], Integers]  # from a clique of `graph` to a sorted one of the user's
    offset: float  # the weight that lifting adds
    initial: Integers = NO_NODES  # a clique of `graph` to start from
    min_size: int = 0

    @property
    def is_sized(self) -> bool:
        """Whether `min_size` or `max_size` restricts the cliques."""
        return self.min_size > 0 or self.max_size < self.graph.n_nodes

    def has_allowed_size(self, clique: Integers) -> bool:
        return self.min_size <= len(clique) <= self.max_size

    def keep_nodes(self, is_kept: NDArray[np.bool_]) -> "Problem":
        """Return the problem on the marked nodes and those of `initial`, renumbered from 0."""
        is_kept, lift = is_kept.copy(), self.lift
        is_kept[self.initial] = True
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        return self._replace(
            graph=select_nodes(self.graph, kept),
            lift=lambda nodes: lift(kept[nodes]),
            initial=kept.searchsorted(np.sort(self.initial)),
        )

    @property
    def is_node_packing(self) -> bool:
        """Whether only nodes have weights, and there is no limit on size."""
        return not (self.is_sized or self.graph.has_edge_weights)
