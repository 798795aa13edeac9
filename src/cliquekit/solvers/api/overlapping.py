"""Finding the k heaviest maximal cliques, which may share nodes.

Listing finds them with a proof, and prunes by the lightest of those that are known. Forcing one
more node into each known clique finds heavy ones early, and is all that a hard graph has time for.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cliquekit.graph import Graph, SetFamily
from cliquekit.graph.graph import compute_clique_weight, convert_sets_to_complement
from cliquekit.solvers import exact
from cliquekit.solvers.api.solving import solve, solve_in_time_share
from cliquekit.solvers.greedy import extend_clique, sort_by_weight
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params.running import StallParams
from cliquekit.solvers.params.searches import OverlapParams
from cliquekit.solvers.presolve.fixing import LabelIndex, fix_nodes, to_label_list
from cliquekit.solvers.problem import NO_NODES
from cliquekit.solvers.result import Interrupted, Result, StopReason
from cliquekit.solvers.running.incumbent import Clock, compute_weight_to_beat

_PARAMS, _STALL = OverlapParams(), StallParams()
_FORWARDED_OPTIONS = {"exclude", "min_size", "max_size", "seed"}


class KnownClique(NamedTuple):
    weight: float
    seconds: float  # the time at which it was found
    clique: tuple[int, ...]


def find_heaviest_maximal(
    graph: Graph, k: int, time_limit: float | None, options: dict[str, Any]
) -> list[Result]:
    """Return up to `k` heaviest maximal cliques, which may overlap.

    `options` are those of `solve`.
    """
    node_lists = {
        name: to_label_list(options[name], name)  # an iterator can be read only once
        for name in ("include", "exclude")
        if options.get(name) is not None
    }
    options, clock = options | node_lists, Clock()
    try:
        first = solve_in_time_share(graph, _PARAMS.first_share, time_limit, **options)
    except Interrupted as interruption:
        first = interruption.result
    search = OverlapSearch(graph, k, first, clock, options)
    try:
        reason = search.run(math.inf if time_limit is None else time_limit)
    except KeyboardInterrupt:
        reason = "interrupt"
    results = search.make_results(reason)
    if reason == "interrupt":
        raise Interrupted((results or [first])[0], results or None)
    return results


class OverlapSearch:
    """The search for the k heaviest maximal cliques. It starts from `first`, which `solve` gave."""

    def __init__(
        self, graph: Graph, k: int, first: Result, clock: Clock, options: dict[str, Any]
    ) -> None:
        self._graph, self._k, self._first, self._clock = graph, k, first, clock
        self._options, self._n_steps = options, first.steps
        include, exclude, max_size, min_size = map(
            options.get, ("include", "exclude", "max_size", "min_size")
        )
        self._problem = problem = fix_nodes(graph, include, exclude, None, max_size, min_size)
        self._included = problem.lift(NO_NODES)
        self._max_size = problem.max_size + len(self._included)
        self._allowed = sort_by_weight(graph, problem.lift(np.arange(problem.graph.n_nodes)))
        self._known: list[KnownClique] = []  # the heaviest first
        self._label_index = LabelIndex(graph)
        if first.feasible:
            self._add_cliques([self._extend_to_maximal(first)], first.seconds_to_best)

    def run(self, seconds: float) -> StopReason:
        """Alternate slices of listing with forced insertions, and return why the search ended."""
        first, problem, options = self._first, self._problem, self._options
        if first.stopped_by in ("interrupt", "callback"):
            return first.stopped_by
        if problem.max_size == 0 or (first.optimal and not first.feasible):
            return "proof"
        lister = None
        if exact.can_list_edges(problem.graph):
            lister = exact.Lister(
                convert_sets_to_complement(problem.graph), problem.min_size, problem.max_size
            )
        insertions, callback = self._yield_insertions(), options.get("callback")
        max_steps = math.inf if options.get("max_steps") is None else options["max_steps"]
        while True:
            if lister:
                self._list_batch(lister)
                if lister.is_done:
                    return "proof"
            if len(self._known) == self._k and self._known[-1].weight >= first.upper_bound:
                return "proof"
            if self._n_steps - first.steps >= max_steps:
                return "steps"
            if (time_left := seconds - self._clock.get_elapsed_seconds()) <= 0:
                return "time"
            if insertion := next(insertions, None):
                self._search_after_insertion(*insertion, time_left)
            # Give up if `solve` had no proof, since listing takes longer than a proof would.
            elif not (lister and first.optimal):
                return "stalled"
            elif seconds == math.inf and self._n_steps - first.steps > _STALL.max_unlimited_steps:
                return "stalled"  # a proof by reductions says nothing of how long listing takes
            is_due = self._known and self._clock.is_callback_due()
            if callback and is_due and callback(self.make_results(None, 1)[0]):
                return "callback"

    def make_results(
        self, reason: StopReason | None, max_results: int | None = None
    ) -> list[Result]:
        """Return a `Result` for each known clique, the heaviest first, up to `max_results`."""
        results = []
        for weight, seconds, clique in self._known[:max_results]:
            bound = weight if reason == "proof" else max(weight, self._first.upper_bound)
            results.append(
                Result(
                    nodes=[self._graph.labels[index] for index in clique],
                    weight=weight,
                    optimal=weight >= bound,
                    upper_bound=bound,
                    stopped_by=reason,
                    steps=self._n_steps,
                    seconds=self._clock.get_elapsed_seconds(),
                    seconds_to_best=seconds,
                    trace=[(seconds, weight, bound)],
                )
            )
        return results

    def _add_cliques(self, cliques: list[Integers], seconds: float) -> None:
        """Add those of these cliques, found at `seconds`, that are new. Keep the k heaviest."""
        new_cliques = {
            tuple(candidate.tolist()): candidate for candidate in cliques if len(candidate)
        }
        for known in self._known:
            new_cliques.pop(known.clique, None)
        additions = [
            KnownClique(compute_clique_weight(self._graph, c), seconds, key)
            for key, c in new_cliques.items()
        ]
        # The sort is stable, so that a tie displaces nothing.
        self._known = sorted(self._known + additions, key=lambda candidate: -candidate.weight)[
            : self._k
        ]

    def _list_batch(self, lister: exact.Lister) -> None:
        """Run one slice of listing, and keep the cliques that are among the k heaviest so far."""
        lightest = self._known[-1].weight if len(self._known) == self._k else -math.inf
        steps_before = lister.n_steps
        nodes, offsets, weights = lister.list_next_batch(
            compute_weight_to_beat(lightest, self._problem.offset)
        )
        self._n_steps += lister.n_steps - steps_before
        heaviest = np.argsort(-weights, kind="stable")[: self._k]
        cliques = (nodes[offsets[n] : offsets[n + 1]].astype(np.int64) for n in heaviest)
        self._add_cliques([*map(self._problem.lift, cliques)], self._clock.get_elapsed_seconds())

    def _yield_insertions(self) -> Iterator[tuple[Integers, int]]:
        """Yield pairs of a known clique and a node to force into it.

        The heaviest untried clique goes first, with the nodes that would push out the fewest
        members.
        """
        tried_cliques: set[tuple[int, ...]] = set()
        while known := next(
            (candidate for candidate in self._known if candidate.clique not in tried_cliques), None
        ):
            tried_cliques.add(known.clique)
            clique = np.array(known.clique, np.int64)
            n_edges, edge_weight = self._graph.edges.count_edges_to(clique)
            others = np.setdiff1d(self._allowed, clique, assume_unique=True)
            gain = (self._graph.node_weight + edge_weight)[others]
            for node in others[np.lexsort((-gain, -n_edges[others]))[: _PARAMS.n_insertions]]:
                yield clique, int(node)

    def _search_after_insertion(self, clique: Integers, node: int, seconds: float) -> None:
        """Force `node` into `clique`, search briefly from there, and add the clique found."""
        required, labels = np.append(self._included, node), self._graph.labels
        is_neighbour = self._graph.edges.count_edges_to(required[-1:])[0] > 0
        survivors = np.setdiff1d(clique[is_neighbour[clique]], required)[
            : self._max_size - len(required)
        ]
        result = solve(
            self._graph,
            method="auto" if isinstance(self._graph.edges, SetFamily) else "tabu",
            time_limit=seconds,
            max_steps=_PARAMS.steps_per_insertion,
            initial=[labels[index] for index in survivors],
            include=[labels[index] for index in required],
            **{key: self._options[key] for key in self._options.keys() & _FORWARDED_OPTIONS},
        )
        self._n_steps += result.steps
        if result.feasible:
            self._add_cliques([self._extend_to_maximal(result)], self._clock.get_elapsed_seconds())

    def _extend_to_maximal(self, result: Result) -> Integers:
        """Extend a result's clique until it is maximal, and return its node indices.

        A heaviest clique leaves out the nodes that add no weight, but a maximal one has them.
        """
        clique = self._label_index.find_result_indices(result)
        return extend_clique(self._graph, clique, self._allowed, self._max_size, self._max_size)
