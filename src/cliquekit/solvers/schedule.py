"""Which search runs next on each thread: local searches, or a mix of them that ends in a proof."""

import functools
import itertools
import math
from collections.abc import Iterator

from cliquekit._io.errors import InputError
from cliquekit.graph import Adjacency, Complement, Graph, GroupedFeatures
from cliquekit.graph.graph import density_of
from cliquekit.solvers import exact
from cliquekit.solvers.bounds import Colours, colouring_bound, colours_of, trivial_bound
from cliquekit.solvers.kernels.monitor import Search
from cliquekit.solvers.portfolio import SPARSE_DENSITY, Portfolio
from cliquekit.solvers.presolve.reductions import reduced
from cliquekit.solvers.problem import Problem

METHODS = ("auto", "tabu", "lsmwc", "exact", "dynamics")

# Branch and bound usually ends such a graph, or a sparse one, before a local search is set up.
_SMALL_NODES = 100
# Branch and bound's share of the slices: while a proof is far off, and once it is in sight.
_PATIENT_SHARE, _EAGER_SHARE = 0.06, 0.5
_EXACT_METHOD_SHARE = 0.9
_WARM_UP_SLICES, _HEAD_START = 4, 16.0  # the first slices, for local search or for branch and bound
_EDGES_PER_SLICE, _MAX_WARM_UP_SLICES = 20_000, 40
# Roughly what colouring, reducing and ordering take. They cannot be cut short.
_PREPARATION_SECONDS_PER_NODE, _PREPARATION_SECONDS_PER_EDGE = 1e-6, 5e-8
_UNNOTICED_SECONDS = 0.002


class Schedule:
    def __init__(
        self, problem: Problem, method: str, n_jobs: int, seed: int | None, seconds: float
    ) -> None:
        graph = problem.graph
        lacks_time = _presolve_seconds(graph) > max(seconds, _UNNOTICED_SECONDS)
        # With no room for a node, it is the colouring's bound that ends the run.
        skips_presolve = lacks_time and problem.max_size > 0
        is_mixed = method in ("auto", "exact") and not skips_presolve
        if is_mixed and isinstance(graph.edges, Complement) and problem.max_size >= graph.n_nodes:
            problem = reduced(problem)
            graph = problem.graph
        self.problem, self.n_jobs, self.may_give_up = problem, n_jobs, method != "exact"
        self._is_exact = method == "exact"
        self._static_bound = (
            trivial_bound(graph)
            if skips_presolve
            else colouring_bound(self._colours, problem.max_size)
        )
        wants_proof = is_mixed and (self._is_exact or not isinstance(graph.edges, GroupedFeatures))
        self._seeks_proof = wants_proof and exact.is_within_reach(graph)
        if self._is_exact and wants_proof and not self._seeks_proof:
            raise InputError(
                f"method 'exact' takes a complement or a feature graph of at most "
                f"{exact.MAX_UNLISTED_NODES:,} undecided nodes, not {graph.n_nodes:,}. Use 'auto'"
            )
        self._portfolio = Portfolio(problem, method, seed)
        self._tree: exact.BranchAndBound | None = None
        self._workers = [self._thread_schedule(worker) for worker in range(n_jobs)]
        self._patience = math.inf

    def next_searches(self, weight_to_beat: float) -> list[Search]:
        self._portfolio.weight_to_beat = weight_to_beat
        searches = [next(worker) for worker in self._workers]
        self._patience = min(self._patience, searches[0].patience)
        return searches

    def bound(self) -> float:
        """No clique of the problem that is still to be searched is heavier."""
        unsearched = self._tree.bound() if self._tree else math.inf
        return min(self._static_bound, self._portfolio.bound(), unsearched)

    def patience(self) -> float:
        """Steps without a better clique after which more are unlikely to help."""
        return math.inf if self._seeks_proof else self._patience * self.n_jobs

    @functools.cached_property
    def _colours(self) -> Colours:
        return colours_of(self.problem.graph)

    def _thread_schedule(self, worker: int) -> Iterator[Search]:
        local = self._portfolio.searches(worker)
        if not self._seeks_proof:
            yield from local
        graph, n_exact = self.problem.graph, 0
        starts_exact = graph.n_nodes <= _SMALL_NODES or density_of(graph) < SPARSE_DENSITY
        if not starts_exact:
            # Setting up a proof takes time for each edge, in which an easy graph can be solved.
            n_first = _WARM_UP_SLICES + min(graph.n_edges // _EDGES_PER_SLICE, _MAX_WARM_UP_SLICES)
            yield from itertools.islice(local, 2 if self._is_exact else n_first)
        if self._tree is None:
            self._tree = exact.BranchAndBound(graph, self._colours, self.n_jobs)
        credit = _HEAD_START if starts_exact or self._is_exact else 1
        for n_slices in itertools.count(1):
            if credit >= 1 and not self._tree.is_done(worker):
                credit, n_exact = credit - 1, n_exact + 1
                yield self._tree.searches[worker]
            else:
                yield next(local)
            credit += self._exact_share(self._tree, n_exact, n_slices)

    def _exact_share(self, tree: exact.BranchAndBound, n_exact: int, n_slices: int) -> float:
        if self._is_exact:
            return _EXACT_METHOD_SHARE
        is_in_sight = n_exact < 10 * n_slices * tree.share_done(self._portfolio.weight_to_beat)
        return _EAGER_SHARE if is_in_sight else _PATIENT_SHARE


def _presolve_seconds(graph: Graph) -> float:
    edges = graph.edges.missing if isinstance(graph.edges, Complement) else graph.edges
    if not isinstance(edges, Adjacency):
        return 0
    for_nodes = _PREPARATION_SECONDS_PER_NODE * edges.n_nodes
    return for_nodes + _PREPARATION_SECONDS_PER_EDGE * edges.n_edges
