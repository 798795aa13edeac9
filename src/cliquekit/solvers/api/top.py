"""`top_cliques`, and its search for cliques that share no node."""

import dataclasses
import functools
import math
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any, cast

import numpy as np

from cliquekit._io import defaults
from cliquekit._io.arguments import check_count
from cliquekit._io.errors import InputError
from cliquekit.graph import Graph
from cliquekit.graph.graph import convert_to_graph, select_nodes
from cliquekit.solvers.api.overlapping import find_heaviest_maximal
from cliquekit.solvers.api.solving import solve_in_time_share
from cliquekit.solvers.greedy import extend_clique, rank_nodes
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.presolve.fixing import LabelIndex, fix_nodes
from cliquekit.solvers.problem import NO_NODES
from cliquekit.solvers.result import Interrupted, Result
from cliquekit.solvers.running.incumbent import Clock, Limits, Progress
from cliquekit.solvers.running.timing import estimate_greedy_seconds, estimate_setup_seconds

_GRACE_SECONDS = 0.25  # the time past the limit in which greedy cliques are still chosen


def top_cliques(
    graph: Graph | Any,
    k: int = 5,
    *,
    disjoint: bool = True,
    time_limit: float | None = defaults.TIME_LIMIT,
    exclude: Iterable[Hashable] | None = None,
    **options: Any,
) -> list[Result]:
    """Find up to `k` non-empty cliques, the heaviest first.

    Parameters
    ----------
    graph : Graph, networkx.Graph or igraph.Graph
        As for `solve`.
    k : int, default 5
        The most cliques.
    disjoint : bool, default True
        Whether they must share no node. If not, they are the heaviest maximal cliques: those that
        no node can be added to, within `exclude` and `max_size`.
    time_limit : float or None, default 10
        Seconds for all of them together. None sets no limit. Disjoint cliques for which no time is
        left are chosen greedily.
    exclude : iterable of nodes, optional
        Nodes that none of them may hold.
    **options
        These go to `solve`, except that disjoint cliques take no `include` or `initial`.

    Returns
    -------
    list of Result
        The `optimal` and `upper_bound` of each are about what those before it leave: the rest of
        the graph if they are disjoint, and else the other maximal cliques.

    Raises
    ------
    Interrupted
        On Ctrl-C. Its `results` are the cliques so far, and `result` is the best.
    InputError
        If an argument cannot be used.

    Examples
    --------
    >>> import cliquekit as ck
    >>> graph = ck.Graph.from_edges([(0, 1), (1, 2), (0, 2), (2, 3)], node_weight=[1, 1, 1, 5])
    >>> [result.nodes for result in ck.top_cliques(graph)]
    [[2, 3], [0, 1]]
    >>> [result.nodes for result in ck.top_cliques(graph, disjoint=False)]
    [[2, 3], [0, 1, 2]]
    """
    check_count("k", k, least=1)
    if not disjoint:
        return find_heaviest_maximal(
            convert_to_graph(graph), k, time_limit, options | {"exclude": exclude}
        )
    if unsupported := options.keys() & {"include", "initial"}:
        raise InputError(f"top_cliques takes no {min(unsupported)}: its cliques share no node")
    return _DisjointSearch(convert_to_graph(graph), exclude, time_limit, options).find_cliques(k)


class _DisjointSearch:
    """Finds cliques one after the other, each among the nodes that no earlier one has taken."""

    def __init__(
        self,
        graph: Graph,
        exclude: Iterable[Hashable] | None,
        time_limit: float | None,
        options: dict[str, Any],
    ) -> None:
        self._graph, self._time_limit, self._options = graph, time_limit, options
        self._clock, self._is_free = Clock(), np.ones(graph.n_nodes, bool)
        self._labels = np.fromiter(graph.labels, object, graph.n_nodes)
        self._label_index, self._results = LabelIndex(graph), list[Result]()
        if exclude is not None:
            self._is_free[self._label_index.find_indices(exclude, "exclude")] = False

    def find_cliques(self, k: int) -> list[Result]:
        """Return up to `k` disjoint cliques, the heaviest first. On Ctrl-C, raise `Interrupted`."""
        results = self._results
        try:
            while len(results) < k and (result := self._find_next_clique(k - len(results))).nodes:
                results.append(result)
                self._is_free[self._label_index.find_result_indices(result)] = False
        except KeyboardInterrupt as interruption:
            if isinstance(interruption, Interrupted):
                results.append(interruption.result)
            elif results:  # it came between two searches
                results[-1] = dataclasses.replace(results[-1], stopped_by="interrupt")
            else:
                raise
            ranked = _sort_results(results)
            raise Interrupted(ranked[0], ranked) from None
        return _sort_results(results)

    def _find_next_clique(self, n_left: int) -> Result:
        """Find the best clique of the free nodes, in its share of the time for `n_left` cliques.

        If there is too little time to set a search up, choose one greedily.
        """
        graph, seconds, share = self._graph, self._time_limit, 1 / n_left
        if isinstance(seconds, Real) and 0 <= seconds < math.inf:
            reserve = (n_left - 1) * estimate_greedy_seconds(graph)
            seconds = max(seconds - self._clock.get_elapsed_seconds() - reserve, 0)
            if self._results and seconds < estimate_setup_seconds(graph):
                return self._find_greedy_clique()
            if seconds > 0:
                share = min(max(share, estimate_setup_seconds(graph) / seconds), 1)
        if not self._is_free.all():
            free = np.flatnonzero(self._is_free)
            graph = select_nodes(graph, free)
            graph.labels = self._labels[free].tolist()
        start_time = self._clock.get_elapsed_seconds()
        result = solve_in_time_share(graph, share, seconds, **self._options)
        # Only the search's own seconds count, which leaves out an executor's start-up time.
        self._clock.set_elapsed(start_time + result.seconds)
        return result

    def _find_greedy_clique(self) -> Result:
        """Return a greedy clique of the free nodes.

        The result is empty if no start gives a clique, or if even the grace time is over.
        """
        graph, progress = self._graph, Progress(self._graph, Limits(0, 0, math.inf), None)
        sizes = self._options.get("max_size"), self._options.get("min_size")
        progress.begin_problem(problem := fix_nodes(graph, None, None, None, *sizes))
        candidates = self._ranked_nodes[self._is_free[self._ranked_nodes]]
        # With edge weights or a `min_size`, a node's own weight does not show whether it starts a
        # good clique, so each is tried in turn.
        needs_start = graph.has_edge_weights or problem.min_size > 1
        for start in candidates[:, None] if needs_start and problem.max_size else [NO_NODES]:
            if self._clock.get_elapsed_seconds() > cast(float, self._time_limit) + _GRACE_SECONDS:
                break
            clique = extend_clique(graph, start, candidates, problem.min_size, problem.max_size)
            if progress.offer_clique(clique):
                break
            self._ranked_nodes = self._ranked_nodes[~np.isin(self._ranked_nodes, start)]
        progress.tighten_bound(self._results[-1].upper_bound)
        return progress.make_result("proof" if progress.is_proved() else "time")

    @functools.cached_property
    def _ranked_nodes(self) -> Integers:
        """The nodes from the most promising to the least, for greedy cliques."""
        return rank_nodes(self._graph)


def _sort_results(results: list[Result]) -> list[Result]:
    """Sort the results by falling weight, and correct the bounds of those that change places.

    A clique that moves up takes the bound of its new place, which covers more nodes.
    """
    ranked = sorted(results, key=lambda result: (not result.feasible, -result.weight))
    for index, (result, displaced) in enumerate(zip(ranked, results, strict=True)):
        if result is not displaced:
            bound = displaced.upper_bound
            ranked[index:] = [
                dataclasses.replace(
                    later, upper_bound=bound, optimal=later.feasible and later.weight >= bound
                )
                for later in ranked[index:]
            ]
            break
    return ranked
