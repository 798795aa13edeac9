"""Choosing each thread's next search: the portfolio, branch and bound, or the packing solver."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, cast

from cliquekit._io.errors import InputError
from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.graph.graph import compute_density
from cliquekit.solvers import exact
from cliquekit.solvers.bounds import (
    Colours,
    colour_graph,
    compute_colouring_bound,
    compute_trivial_bound,
)
from cliquekit.solvers.exact.small import SmallSearch
from cliquekit.solvers.kernels.jit import exclude_from_timing
from cliquekit.solvers.kernels.monitor import Search
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.local.registry import MIXED_METHODS
from cliquekit.solvers.params.packing import PackingParams
from cliquekit.solvers.params.running import SPARSE_DENSITY, ScheduleParams, TimingParams
from cliquekit.solvers.params.searches import SmallParams
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.running.portfolio import Portfolio
from cliquekit.solvers.running.timing import is_short_of_time

if TYPE_CHECKING:
    from cliquekit.solvers.packing.search import PackingSolver

_PARAMS, _TIMING = ScheduleParams(), TimingParams()
_PACKING, _SMALL = PackingParams(), SmallParams()


class SmallSchedule:
    """Gives a small graph a few slices of the plain branch and bound.

    That usually ends the run before anything else has to be compiled.
    """

    n_jobs, may_give_up = 1, False
    max_slices: float = _SMALL.max_slices

    def __init__(self, graph: Graph) -> None:
        edges, are_conflicts = graph.edges, isinstance(graph.edges, Complement)
        listed_edges = cast(Adjacency, edges.missing if isinstance(edges, Complement) else edges)
        self._small = SmallSearch(listed_edges, graph.node_weight, are_conflicts=are_conflicts)
        self._graph, self._has_begun = graph, False

    @staticmethod
    def is_suitable(problem: Problem, method: str) -> bool:
        """Return whether the problem is small and plain, and the method is "auto" or "exact".

        Plain means that it has no edge weights and no limit on size.
        """
        is_small = problem.graph.n_nodes <= _SMALL.max_nodes
        return is_small and method in MIXED_METHODS and problem.is_node_packing

    def choose_next_searches(
        self, weight_to_beat: float, incumbent: Integers | None
    ) -> list[Search]:
        """Return the plain branch and bound, as the only search of the next slice."""
        self._has_begun = True
        return [self._small.search]

    def compute_bound(self) -> float:
        """Return infinity before the first slice, then the colouring bound, and -inf once done."""
        if not self._has_begun:
            return math.inf
        return -math.inf if self._small.is_done else self._colouring_bound

    @functools.cached_property
    def _colouring_bound(self) -> float:
        return compute_colouring_bound(
            self._graph, colour_graph(self._graph), 0, self._graph.n_nodes
        )

    def get_patience(self) -> float:
        """Return infinity, since an exact search never counts as stalled."""
        return math.inf


class Schedule:
    """Shares each thread's slices among the portfolio, branch and bound, and the packing solver."""

    max_slices = math.inf

    def __init__(
        self,
        problem: Problem,
        method: str,
        n_jobs: int,
        seed: int | None,
        seconds: float,
        seconds_left: Callable[[], float],
    ) -> None:
        """Decide which searches take part. `seconds` is the time planned for the search.

        With too little of it for colouring and ordering, only local searches run.
        """
        graph = problem.graph
        is_rushed = is_short_of_time(problem, seconds)
        is_mixed = method in MIXED_METHODS and not is_rushed
        self.problem, self.n_jobs, self.may_give_up = problem, n_jobs, method != "exact"
        self._is_exact = method == "exact"
        self._static_bound = (
            compute_trivial_bound(graph)
            if is_rushed
            else compute_colouring_bound(graph, self._colours, problem.min_size, problem.max_size)
        )
        wants_proof = is_mixed and (self._is_exact or not isinstance(graph.edges, GroupedFeatures))
        self._seeks_proof = wants_proof and exact.can_list_edges(graph)
        has_few_conflicts = (
            isinstance(graph.edges, Complement) or compute_density(graph) >= _PACKING.min_density
        )
        may_pack = is_mixed and problem.is_node_packing and has_few_conflicts
        is_too_large = isinstance(graph.edges, GroupedFeatures) and not self._seeks_proof
        if self._is_exact and wants_proof and is_too_large:
            raise InputError(
                f"method 'exact' takes a feature graph of at most {exact.MAX_UNLISTED_NODES:,} "
                f"nodes, not {graph.n_nodes:,}. Use 'auto'"
            )
        self._portfolio = Portfolio(problem, method, seed)
        self._tree: exact.BranchAndBound | None = None
        self._packing: PackingSolver | None = None
        self._incumbent, self._seconds_left = problem.initial, seconds_left
        self._workers = [self._yield_thread_searches(worker) for worker in range(n_jobs)]
        if may_pack and not is_short_of_time(problem, _TIMING.packing_share * seconds):
            self._workers[0] = self._interleave_packing(self._workers[0])
        self._patience = math.inf

    def choose_next_searches(
        self, weight_to_beat: float, incumbent: Integers | None
    ) -> list[Search]:
        """Return each thread's search for the next slice.

        `incumbent` is given if the last slices found a new one.
        """
        self._portfolio.context.weight_to_beat = weight_to_beat
        if incumbent is not None:
            self._incumbent = incumbent
            if self._packing:
                self._packing.incumbent = incumbent
        searches = [next(worker) for worker in self._workers]
        self._patience = min(self._patience, searches[0].patience)
        return searches

    def compute_bound(self) -> float:
        """Return the lowest of the searches' upper bounds on the cliques still to be searched."""
        tree_bound = self._tree.compute_bound() if self._tree else math.inf
        packing_bound = self._packing.bound if self._packing else math.inf
        return min(self._static_bound, self._portfolio.compute_bound(), tree_bound, packing_bound)

    def _interleave_packing(self, others: Iterator[Search]) -> Iterator[Search]:
        """Yield a thread's searches, with the packing solver's slices mixed in until it ends."""
        is_complement = isinstance(self.problem.graph.edges, Complement)
        if not is_complement:
            yield from itertools.islice(
                others, self._count_warm_up_slices() + int(_PARAMS.head_start)
            )
        with exclude_from_timing():
            from cliquekit.solvers.packing.search import PackingSolver
        self._packing = packing = PackingSolver(
            self.problem._replace(initial=self._incumbent), self._seconds_left
        )
        credit = _PARAMS.head_start if is_complement else 1
        while not packing.is_done:
            if credit >= 1:
                credit -= 1
                yield packing.search
            else:
                yield next(others)
            credit += packing.choose_share(self._portfolio.context.weight_to_beat)
        yield from others

    def get_patience(self) -> float:
        """Return the steps without a new incumbent after which the run has stalled.

        It is infinite while branch and bound seeks a proof.
        """
        return math.inf if self._seeks_proof else self._patience * self.n_jobs

    @functools.cached_property
    def _colours(self) -> Colours:
        return colour_graph(self.problem.graph)

    def _yield_thread_searches(self, worker: int) -> Iterator[Search]:
        """Yield one thread's search for each slice: a local search, or branch and bound."""
        local_searches = self._portfolio.yield_searches(worker)
        if not self._seeks_proof:
            yield from local_searches
        graph, n_exact = self.problem.graph, 0
        starts_exact = (
            graph.n_nodes <= _PARAMS.small_nodes or compute_density(graph) < SPARSE_DENSITY
        )
        if not starts_exact:
            yield from itertools.islice(local_searches, self._count_warm_up_slices())
        if self._tree is None:
            self._tree = exact.BranchAndBound(
                graph, self._colours, self.n_jobs, is_sized=self.problem.is_sized
            )
        credit = _PARAMS.head_start if starts_exact or self._is_exact else 1
        for n_slices in itertools.count(1):
            if credit >= 1 and not self._tree.is_done(worker):
                credit, n_exact = credit - 1, n_exact + 1
                yield self._tree.searches[worker]
            else:
                yield next(local_searches)
            credit += self._choose_exact_share(self._tree, n_exact, n_slices)

    def _count_warm_up_slices(self) -> int:
        """Return how many slices the local searches get before branch and bound is set up."""
        if self._is_exact:
            return _PARAMS.exact_warm_up_slices
        for_edges = self.problem.graph.n_edges // _PARAMS.edges_per_warm_up_slice
        return _PARAMS.warm_up_slices + min(for_edges, _PARAMS.max_edge_warm_up_slices)

    def _choose_exact_share(self, tree: exact.BranchAndBound, n_exact: int, n_slices: int) -> float:
        """Return branch and bound's share of the slices, which is larger once its proof seems near.

        It has had `n_exact` of this thread's `n_slices` slices so far.
        """
        if self._is_exact:
            return _PARAMS.exact_share
        share_done = tree.measure_progress(self._portfolio.context.weight_to_beat)
        is_near = n_exact < _PARAMS.near_horizon * n_slices * share_done
        return _PARAMS.near_share if is_near else _PARAMS.far_share
