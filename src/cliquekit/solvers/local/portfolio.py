"""Which local searches suit a graph."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import GroupedFeatures
from cliquekit.graph.graph import density_of
from cliquekit.solvers.ledger import Search
from cliquekit.solvers.local import (
    annealing,
    ascent,
    dynamics,
    kicks,
    lsmwc,
    roving,
    tabu,
    transversal,
)
from cliquekit.solvers.local.links import Links, links_of
from cliquekit.solvers.local.turns import Entrant, take_turns
from cliquekit.solvers.partition import groups_of
from cliquekit.solvers.task import Task

SPARSE_DENSITY = 0.1
_ROVING_DENSITY = 0.8  # below it cliques are small enough for short walks to find a planted one
_KICKING_DENSITY, _ANNEALING_DENSITY = 0.9, 0.99
_MAX_TABU_NODES = 5000
# A clique that meets every group is in reach if a few milliseconds find this share of one.
_GROUPS_MET = 0.6


class Portfolio:
    def __init__(self, task: Task, method: str, seed: int | None) -> None:
        self._task, self._graph, self._method, self._seed = task, task.graph, method, seed
        self._density = density_of(task.graph)
        self._is_unlimited = task.max_size >= task.graph.n_nodes
        self.weight_to_beat = 0.0
        self._n_groups: int | None = None

    def bound(self) -> float:
        """Once groups of non-neighbours are known, a clique has at most a node of each."""
        if self._n_groups is None:
            return math.inf
        return self._n_groups * float(self._graph.node_weight[0])

    def searches(self, worker: int) -> Iterator[Search]:
        """Yield the search for each slice. Each is set up, and compiled, at its first turn."""
        seeds = np.random.SeedSequence(self._seed, spawn_key=(worker,) if worker else ())
        graph, is_mixed = self._graph, self._method in ("auto", "exact")
        if is_mixed and isinstance(graph.edges, GroupedFeatures) and self._is_unlimited:
            yield from itertools.repeat(ascent.start(graph, seeds))
        elif self._method in ("lsmwc", "dynamics"):
            start = lsmwc.start if self._method == "lsmwc" else dynamics.start
            yield from itertools.repeat(start(graph, self._links, seeds))
        elif not is_mixed or self._density < SPARSE_DENSITY:
            yield from itertools.repeat(tabu.start(self._task, self._links, tabu.STYLES[0], seeds))
        else:
            yield from take_turns(self._mix(seeds))

    def _mix(self, seeds: np.random.SeedSequence) -> Iterator[Entrant]:
        graph, links = self._graph, self._links
        can_push = self._is_unlimited and not graph.has_edge_weights
        if can_push and self._density > _ANNEALING_DENSITY:
            yield Entrant(annealing.start(graph, links.lists, *seeds.spawn(1)))
            if graph.n_nodes > _MAX_TABU_NODES:
                return  # a tabu step looks at every possible move, and there are too many
        for style in tabu.STYLES:
            yield Entrant(tabu.start(self._task, links, style, *seeds.spawn(1)))
        if self._suits_roving():
            # Its many walks reach good cliques, but it cannot polish one.
            search = roving.start(graph, links, *seeds.spawn(1))
            yield Entrant(search, is_long_shot=True, may_lead=False)
        if can_push and self._density > _KICKING_DENSITY:
            yield Entrant(kicks.start(graph, links.lists, *seeds.spawn(1)))
        if can_push and self._group_of is not None:
            weight = float(graph.node_weight[0])
            self._n_groups = int(self._group_of.max()) + 1
            search = transversal.start(self._group_of, links.lists, weight, *seeds.spawn(1))
            yield Entrant(search, is_long_shot=True)

    def _suits_roving(self) -> bool:
        fits = self._is_unlimited and self._graph.n_nodes <= roving.MAX_NODES
        return fits and self._density < _ROVING_DENSITY and not self._links.is_sparse

    @functools.cached_property
    def _links(self) -> Links:
        return links_of(self._graph)

    @functools.cached_property
    def _group_of(self) -> NDArray[np.int64] | None:
        """Groups for a transversal, if all nodes weigh the same and one is in reach."""
        weight = self._graph.node_weight
        if self._links.is_sparse or not 0 < weight.min() == weight.max():
            return None
        max_groups = int(self.weight_to_beat / weight[0] / _GROUPS_MET)
        group_of = groups_of(self._links.lists, min(max_groups, transversal.MAX_GROUPS))
        if group_of is None or np.bincount(group_of).max() > transversal.MAX_GROUP_SIZE:
            return None
        return group_of
