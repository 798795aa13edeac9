"""`top_cliques`, and the search for those that share no node."""

import dataclasses
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

from cliquekit._io.arguments import check_count
from cliquekit._io.errors import InputError
from cliquekit.graph import Graph
from cliquekit.graph.graph import as_graph
from cliquekit.solvers.overlapping import heaviest_maximal
from cliquekit.solvers.presolve.fixing import as_labels
from cliquekit.solvers.result import Interrupted, Result
from cliquekit.solvers.solving import solve_in_share


def top_cliques(
    graph: Graph | Any,
    k: int = 5,
    *,
    disjoint: bool = True,
    time_limit: float | None = 10,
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
        Seconds for all of them together. None sets no limit.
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
        return heaviest_maximal(as_graph(graph), k, time_limit, options | {"exclude": exclude})
    if refused := options.keys() & {"include", "initial"}:
        raise InputError(f"top_cliques takes no {min(refused)}: its cliques share no node")
    graph, taken, results = as_graph(graph), as_labels(exclude, "exclude"), list[Result]()
    for n_left in range(k, 0, -1):
        seconds = time_limit
        if isinstance(time_limit, Real) and time_limit > 0:
            seconds = max(0, time_limit - sum(result.seconds for result in results))
        try:
            result = solve_in_share(graph, 1 / n_left, seconds, exclude=taken or None, **options)
        except KeyboardInterrupt as interruption:
            if isinstance(interruption, Interrupted):
                results.append(interruption.result)
            elif results:  # it came between two searches
                results[-1] = dataclasses.replace(results[-1], stopped_by="interrupt")
            else:
                raise
            found = _best_first(results)
            raise Interrupted(found[0], found) from None
        if not result.nodes:
            break
        results.append(result)
        taken += result.nodes
    return _best_first(results)


def _best_first(results: list[Result]) -> list[Result]:
    """A clique that moves up takes over the bound of its new place, which covers more nodes."""
    ranked = sorted(results, key=lambda result: (not result.feasible, -result.weight))
    for place, (result, displaced) in enumerate(zip(ranked, results, strict=True)):
        if result is not displaced:
            bound = displaced.upper_bound
            ranked[place:] = [
                dataclasses.replace(
                    later, upper_bound=bound, optimal=later.feasible and later.weight >= bound
                )
                for later in ranked[place:]
            ]
            break
    return ranked
