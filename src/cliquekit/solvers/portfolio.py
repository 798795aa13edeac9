"""Which local searches suit a graph."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import GroupedFeatures
from cliquekit.graph.graph import density_of
from cliquekit.solvers.kernels.monitor import Search
from cliquekit.solvers.local import (
    coordinate_ascent,
    dynamic_local_search,
    infection_immunization,
    iterated_local_search,
    lsmwc,
    min_conflicts,
    simulated_annealing,
    tabu_search,
)
from cliquekit.solvers.local.neighbourhoods.layout import GraphLayout, layout_of
from cliquekit.solvers.local.turns import Entrant, take_turns
from cliquekit.solvers.presolve.partition import groups_of
from cliquekit.solvers.problem import Problem

SPARSE_DENSITY = 0.1
_ROVING_DENSITY = 0.8  # below it cliques are small enough for short walks to find a planted one
_KICKING_DENSITY, _ANNEALING_DENSITY = 0.9, 0.99
_MAX_TABU_NODES = 5000
# A clique that meets every group is in reach if a few milliseconds find this share of one.
_GROUPS_MET = 0.6


class Portfolio:
    def __init__(self, problem: Problem, method: str, seed: int | None) -> None:
        self._problem, self._graph, self._method, self._seed = problem, problem.graph, method, seed
        self._density = density_of(problem.graph)
        self._is_unlimited = problem.max_size >= problem.graph.n_nodes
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
            yield from itertools.repeat(coordinate_ascent.start(graph, seeds))
        elif self._method in ("lsmwc", "dynamics"):
            start = lsmwc.start if self._method == "lsmwc" else infection_immunization.start
            yield from itertools.repeat(start(graph, self._layout, seeds))
        elif not is_mixed or self._density < SPARSE_DENSITY:
            yield from itertools.repeat(
                tabu_search.start(self._problem, self._layout, tabu_search.STYLES[0], seeds)
            )
        else:
            yield from take_turns(self._mix(seeds))

    def _mix(self, seeds: np.random.SeedSequence) -> Iterator[Entrant]:
        graph, layout = self._graph, self._layout
        can_push = self._is_unlimited and not graph.has_edge_weights
        if can_push and self._density > _ANNEALING_DENSITY:
            yield Entrant(simulated_annealing.start(graph, layout.lists, *seeds.spawn(1)))
            if graph.n_nodes > _MAX_TABU_NODES:
                return  # a tabu_search step looks at every possible move, and there are too many
        for style in tabu_search.STYLES:
            yield Entrant(tabu_search.start(self._problem, layout, style, *seeds.spawn(1)))
        if self._suits_roving():
            # Its many walks reach good cliques, but it cannot polish one.
            search = dynamic_local_search.start(graph, layout, *seeds.spawn(1))
            yield Entrant(search, is_long_shot=True, may_lead=False)
        if can_push and self._density > _KICKING_DENSITY:
            yield Entrant(iterated_local_search.start(graph, layout.lists, *seeds.spawn(1)))
        if can_push and self._group_of is not None:
            weight = float(graph.node_weight[0])
            self._n_groups = int(self._group_of.max()) + 1
            search = min_conflicts.start(self._group_of, layout.lists, weight, *seeds.spawn(1))
            yield Entrant(search, is_long_shot=True)

    def _suits_roving(self) -> bool:
        fits = self._is_unlimited and self._graph.n_nodes <= dynamic_local_search.MAX_NODES
        return fits and self._density < _ROVING_DENSITY and not self._layout.is_sparse

    @functools.cached_property
    def _layout(self) -> GraphLayout:
        return layout_of(self._graph)

    @functools.cached_property
    def _group_of(self) -> NDArray[np.int64] | None:
        """Groups for a min_conflicts, if all nodes weigh the same and one is in reach."""
        weight = self._graph.node_weight
        if self._layout.is_sparse or not 0 < weight.min() == weight.max():
            return None
        max_groups = int(self.weight_to_beat / weight[0] / _GROUPS_MET)
        group_of = groups_of(self._layout.lists, min(max_groups, min_conflicts.MAX_GROUPS))
        if group_of is None or np.bincount(group_of).max() > min_conflicts.MAX_GROUP_SIZE:
            return None
        return group_of
