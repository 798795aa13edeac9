"""Which search runs next on each thread: one method throughout, or a mix that ends in a proof."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph import Complement, GroupedFeatures
from cliquekit.solvers import annealing, ascent, dynamics, exact, lsmwc, tabu
from cliquekit.solvers.bounds import colouring_bound, colours_of
from cliquekit.solvers.ledger import Search
from cliquekit.solvers.links import Links, links_of
from cliquekit.solvers.portfolio import take_turns
from cliquekit.solvers.reductions import reduced
from cliquekit.solvers.task import Task

METHODS = ("auto", "tabu", "lsmwc", "exact", "dynamics")

# Branch and bound usually ends such graphs sooner than a local search could be set up.
_SMALL_NODES, _SPARSE_DENSITY = 100, 0.1
_ANNEALING_DENSITY = 0.7
_MAX_TABU_NODES, _MAX_TABU_DENSITY = 5000, 0.99
# Branch and bound's share of the slices: while a proof is far off, and once it is in sight.
_PATIENT_SHARE, _EAGER_SHARE = 0.06, 0.5
_EXACT_METHOD_SHARE = 0.9
_WARM_UP_SLICES, _HEAD_START = 4, 8.0  # the first slices, for local search or for branch and bound


class Plan:
    def __init__(self, task: Task, method: str, n_jobs: int, seed: int | None) -> None:
        graph = task.graph
        is_unlimited = task.max_size >= graph.n_nodes
        if method in ("auto", "exact") and isinstance(graph.edges, Complement) and is_unlimited:
            task = reduced(task)
        self.task, self.n_jobs, self.may_give_up = task, n_jobs, method != "exact"
        self._method, self._seed, self._is_unlimited = method, seed, is_unlimited
        self._colours = colours_of(task.graph)
        self._static_bound = colouring_bound(self._colours, task.max_size)
        is_feature_graph = isinstance(graph.edges, GroupedFeatures)
        self._seeks_proof = exact.is_within_reach(task.graph) and (
            method == "exact" or (method == "auto" and not is_feature_graph)
        )
        if method == "exact" and not self._seeks_proof:
            raise InputError(
                f"method 'exact' takes a complement or a feature graph of at most "
                f"{exact.MAX_UNLISTED_NODES:,} undecided nodes, not {task.graph.n_nodes:,}. "
                "Use 'auto'"
            )
        self._proof: exact.Proof | None = None
        self._workers = [self._schedule(worker) for worker in range(n_jobs)]
        self._weight_to_beat = 0.0
        self._patience = math.inf

    def next_searches(self, weight_to_beat: float) -> list[Search]:
        self._weight_to_beat = weight_to_beat
        return [next(worker) for worker in self._workers]

    def bound(self) -> float:
        """No clique of the task that is still to be searched is heavier."""
        return min(self._static_bound, self._proof.bound() if self._proof else math.inf)

    def patience(self) -> float:
        """Steps without a better clique after which more are unlikely to help."""
        return math.inf if self._seeks_proof else self._patience * self.n_jobs

    def _schedule(self, worker: int) -> Iterator[Search]:
        local = self._local_searches(worker)
        if not self._seeks_proof:
            yield from local
        graph, n_exact = self.task.graph, 0
        starts_exact = graph.n_nodes <= _SMALL_NODES or self._density() < _SPARSE_DENSITY
        n_warm_ups = 1 if self._method == "exact" else _WARM_UP_SLICES
        for _ in range(0 if starts_exact else n_warm_ups):
            yield next(local)
        if self._proof is None:
            self._proof = exact.Proof(graph, self._colours, self.n_jobs)
        credit = _HEAD_START if starts_exact or self._method == "exact" else 1
        for n_slices in itertools.count(1):
            if credit >= 1 and not self._proof.is_done(worker):
                credit, n_exact = credit - 1, n_exact + 1
                yield self._proof.searches[worker]
            else:
                yield next(local)
            credit += self._exact_share(self._proof, n_exact, n_slices)

    def _exact_share(self, proof: exact.Proof, n_exact: int, n_slices: int) -> float:
        if self._method == "exact":
            return _EXACT_METHOD_SHARE
        is_in_sight = n_exact < 10 * n_slices * proof.share_done(self._weight_to_beat)
        return _EAGER_SHARE if is_in_sight else _PATIENT_SHARE

    def _local_searches(self, worker: int) -> Iterator[Search]:
        starts = self._local_starts()
        is_alone = len(starts) == 1 and worker == 0
        stream = np.random.SeedSequence(self._seed, spawn_key=() if is_alone else (worker,))
        seeds = [stream] if is_alone else stream.spawn(len(starts))
        for search in take_turns([*map(functools.partial, starts, seeds)]):
            self._patience = min(self._patience, search.patience)
            yield search

    def _local_starts(self) -> list[Callable[[np.random.SeedSequence], Search]]:
        graph, is_mixed = self.task.graph, self._method in ("auto", "exact")
        if is_mixed and isinstance(graph.edges, GroupedFeatures) and self._is_unlimited:
            return [functools.partial(ascent.start, graph)]
        if self._method in ("lsmwc", "dynamics"):
            start = lsmwc.start if self._method == "lsmwc" else dynamics.start
            return [functools.partial(start, graph, self._links)]
        styles = tabu.STYLES if is_mixed and self._density() >= _SPARSE_DENSITY else tabu.STYLES[:1]
        tabus = [functools.partial(tabu.start, self.task, self._links, style) for style in styles]
        if not (is_mixed and self._suits_annealing()):
            return [*tabus]
        # A tabu step looks at every possible move, and a large independent set has too many.
        anneal = functools.partial(annealing.start, graph, self._links)
        is_large = graph.n_nodes > _MAX_TABU_NODES and self._density() > _MAX_TABU_DENSITY
        return [anneal] if is_large else [*tabus, anneal]

    @functools.cached_property
    def _links(self) -> Links:
        return links_of(self.task.graph)

    def _density(self) -> float:
        graph = self.task.graph
        return 2 * graph.n_edges / max(1, graph.n_nodes**2)

    def _suits_annealing(self) -> bool:
        is_plain = not self.task.graph.has_edge_weights
        return is_plain and self._is_unlimited and self._density() >= _ANNEALING_DENSITY
