"""`solve`, which checks the options and passes the problem to a driver or an executor."""

import math
from collections.abc import Hashable, Iterable
from concurrent.futures import Executor
from dataclasses import replace
from numbers import Real
from typing import Any

from cliquekit._io import defaults
from cliquekit._io.arguments import (
    check_choice,
    check_count,
    check_executor,
    check_number,
    count_jobs,
)
from cliquekit._io.errors import InputError
from cliquekit.graph import Graph
from cliquekit.graph.graph import convert_to_graph
from cliquekit.solvers.distributed import solve_on_executor
from cliquekit.solvers.local.registry import METHODS
from cliquekit.solvers.presolve.fixing import fix_nodes
from cliquekit.solvers.result import Result
from cliquekit.solvers.running.driver import Driver
from cliquekit.solvers.running.incumbent import Callback, Limits, Progress


def solve(
    graph: Graph | Any,
    *,
    method: str = defaults.METHOD,
    time_limit: float | None = defaults.TIME_LIMIT,
    max_steps: int | None = None,
    target: float | None = None,
    seed: int | None = defaults.SEED,
    initial: Iterable[Hashable] | None = None,
    include: Iterable[Hashable] | None = None,
    exclude: Iterable[Hashable] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    n_jobs: int = 1,
    executor: Executor | None = None,
    callback: Callback | None = None,
) -> Result:
    """Search for the heaviest clique of a graph.

    The search ends with a proof, at the first limit that it meets, or when a local search has
    stalled. Equal arguments give equal results, unless the clock ends the run.

    Parameters
    ----------
    graph : Graph, networkx.Graph or igraph.Graph
        A networkx graph goes through `Graph.from_networkx`. The labels of an igraph graph are its
        vertex indices, and its node weights the vertex attribute "weight", if it has one.
    method : str, default "auto"
        "auto" mixes reductions, local searches, branch and bound, and linear programs. "exact"
        gives branch and bound most of the local searches' time. "tabu", "lsmwc" (Algorithm 1 of
        Rao et al.) and "dynamics" (infection and immunization on the Motzkin-Straus form) are
        single local searches.
    time_limit : float or None, default 10
        Seconds for presolve and search, without compiling. None sets no limit.
    max_steps : int, optional
        The most moves, branches and rounds of a linear program, over all threads. Presolve takes
        none.
    target : float, optional
        Stop at a clique of at least this weight.
    seed : int or None, default 0
        None draws a fresh one.
    initial : iterable of nodes, optional
        A clique to start from. The result is no lighter, unless this one is under `min_size`.
    include : iterable of nodes, optional
        Nodes that the clique must hold.
    exclude : iterable of nodes, optional
        Nodes that it must not.
    min_size : int, optional
        The fewest nodes that it may have, counting `include`. See `Result.feasible`.
    max_size : int, optional
        The most.
    n_jobs : int, default 1
        The number of threads; -1 for one on each core.
    executor : concurrent.futures.Executor, optional
        Runs the searches instead, `n_jobs` at a time, and should have that many workers. They go
        in rounds, and the callback comes after each.
    callback : callable, optional
        Gets a `Result` after each improvement, and ten times a second between them. Returning True
        stops the search.

    Returns
    -------
    Result
        The heaviest clique found, an upper bound, and why the search ended.

    Raises
    ------
    Interrupted
        On Ctrl-C. It is a `KeyboardInterrupt` whose `result` is the best so far.
    InputError
        If an argument cannot be used.

    Examples
    --------
    >>> import cliquekit as ck
    >>> graph = ck.Graph.from_edges([(0, 1), (1, 2), (0, 2), (2, 3)], node_weight=[1, 1, 1, 5])
    >>> result = ck.solve(graph)
    >>> result.nodes, result.weight, result.optimal
    ([2, 3], 6, True)
    >>> ck.solve(graph, include=[0]).nodes
    [0, 1, 2]
    """
    check_choice("method", str(method), METHODS)
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
        raise InputError(f"time_limit must be 0 or more seconds, not {time_limit!r}")
    check_number("target", target)
    _check_counts(max_steps=max_steps, seed=seed)
    check_sizes(min_size, max_size)
    check_executor(executor)
    n_jobs, graph = count_jobs(n_jobs), convert_to_graph(graph)
    limits = Limits(
        *(math.inf if limit is None else limit for limit in (time_limit, max_steps, target))
    )
    progress = Progress(graph, limits, callback)
    progress.begin_problem(fix_nodes(graph, include, exclude, initial, max_size, min_size))
    if executor is None:
        return Driver(progress, method, n_jobs, seed).run()
    return solve_on_executor(progress, executor, method, n_jobs, seed)


def check_sizes(min_size: int | None, max_size: int | None) -> None:
    """Raise InputError unless each size limit is None or a count, and `min_size <= max_size`."""
    _check_counts(min_size=min_size, max_size=max_size)
    if min_size and max_size is not None and min_size > max_size:
        raise InputError(f"min_size={min_size} is more than max_size={max_size}")


def _check_counts(**counts: int | None) -> None:
    """Raise InputError unless each named option is None or a non-negative integer."""
    for name, count in counts.items():
        if count is not None:
            check_count(name, count, least=0)


def solve_in_time_share(
    graph: Graph, share: float, seconds: float | None, **options: Any
) -> Result:
    """Call `solve` with a share of `seconds` as its time limit.

    If it finds no clique of `min_size` in that time, search again with all the time that is left.
    """
    if not (isinstance(seconds, Real) and 0 < seconds < math.inf):
        return solve(graph, time_limit=seconds, **options)
    first = solve(graph, time_limit=share * seconds, **options)
    if first.feasible or first.stopped_by != "time" or first.seconds >= seconds:
        return first
    seed = options.pop("seed", 0)
    other_seed = None if seed is None else seed + 1  # the same seed would repeat the same steps
    second = solve(graph, time_limit=seconds - first.seconds, seed=other_seed, **options)
    return replace(
        second,
        steps=first.steps + second.steps,
        seconds=first.seconds + second.seconds,
        seconds_to_best=first.seconds + second.seconds_to_best,
        trace=[(first.seconds + when, weight, bound) for when, weight, bound in second.trace],
    )
