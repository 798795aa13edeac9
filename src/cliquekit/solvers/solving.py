"""`solve`: checks the options, picks a method and hands it to the driver."""

from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph import Graph, GroupedFeatures
from cliquekit.solvers import ascent, dynamics, lsmwc, tabu
from cliquekit.solvers.driver import Callback, Driver, Limits
from cliquekit.solvers.result import Result

_STARTS = {"auto": tabu.start, "tabu": tabu.start, "lsmwc": lsmwc.start, "dynamics": dynamics.start}
METHODS = tuple(_STARTS)


def solve(
    graph: Graph | Any,
    *,
    method: str = "auto",
    time_limit: float | None = 10,
    max_steps: int | None = None,
    target: float | None = None,
    seed: int | None = 0,
    callback: Callback | None = None,
) -> Result:
    """Search for the heaviest clique of a graph.

    The search ends at the first limit that it meets, with a proof, or when it has stalled, which
    on a small graph is at once. Equal arguments give equal results, unless the clock ends the run.

    Args:
        graph: A `Graph`, or a networkx graph, which goes through `Graph.from_networkx`.
        method: "tabu", the general local search; "lsmwc", Algorithm 1 of Rao et al.;
            "dynamics", infection and immunization on the Motzkin-Straus form; or "auto", which
            is coordinate ascent on a feature graph and "tabu" on any other.
        time_limit: Seconds for preparation and search, without compiling. None sets no limit.
        max_steps: The most moves to make.
        target: Stop at a clique of at least this weight.
        seed: None draws a fresh one.
        callback: Gets a `Result` after each improvement, and ten times a second between them.
            Returning True stops the search.

    Raises:
        Interrupted: On Ctrl-C. It is a `KeyboardInterrupt` whose `result` is the best so far.
        InputError: If an argument cannot be used.
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
        raise InputError(f"time_limit must be 0 or more seconds, not {time_limit!r}")
    if target is not None and not (isinstance(target, Real) and target == target):
        raise InputError(f"target must be a number, not {target!r}")
    for name, count in (("max_steps", max_steps), ("seed", seed)):
        if count is not None and not (isinstance(count, Integral) and count >= 0):
            raise InputError(f"{name} must be a whole number from 0, not {count!r}")
    if not isinstance(graph, Graph):
        if not hasattr(graph, "is_directed"):
            raise InputError(
                f"solve needs a Graph or a networkx graph, not {type(graph).__name__}: "
                "build one with read_graph, Graph.from_edges or Graph.from_adjacency"
            )
        graph = Graph.from_networkx(graph)

    start = _STARTS[method]
    if method == "auto" and isinstance(graph.edges, GroupedFeatures):
        start = ascent.start
    seconds = None if time_limit == np.inf else time_limit
    driver = Driver(graph, Limits(seconds, max_steps, target), callback)
    return driver.run(partial(start, graph, np.random.SeedSequence(seed)))
