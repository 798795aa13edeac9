"""The result of a search, and the exception that carries it after Ctrl-C."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

StopReason = Literal["proof", "target", "time", "steps", "stalled", "callback", "interrupt"]


@dataclass(frozen=True, kw_only=True)
class Result:
    """The heaviest clique that a search found. Times leave out reading and compiling.

    Attributes
    ----------
    nodes : list
        The graph's own labels, in the graph's order. Without `min_size`, it is empty if no clique
        weighs more than 0.
    weight : int or float
        An int if all of the graph's weights are integers.
    feasible : bool
        False if no clique of `min_size` was found. Then `nodes` is empty, and `weight` is 0.
    optimal : bool
        True only with a proof that no clique is heavier; with floats, by over 1 part in 10^11.
        If not `feasible`, it says that there is none of that size.
    upper_bound : int or float
        No clique is heavier than this. For a vertex cover, it is `weight`.
    lower_bound : int or float or None
        No vertex cover is lighter than this. It is None for a clique or an independent set.
    stopped_by : str or None
        "proof", "target", "time", "steps", "stalled", "callback" or "interrupt". None in the
        results that a callback gets, since the search is still running.
    steps : int
        The moves, branches and rounds of a linear program, over all threads.
    seconds : float
        The time that the search took.
    seconds_to_best : float
        The time at which it found `nodes`.
    trace : list of tuple
        (seconds, weight, bound) at each improvement; a run of improving steps is one.

    Examples
    --------
    >>> import cliquekit as ck
    >>> result = ck.solve(ck.Graph.from_edges([(0, 1), (1, 2)], node_weight=[4, 1, 2]))
    >>> result.nodes, result.weight, result.upper_bound, result.stopped_by
    ([0, 1], 5, 5, 'proof')
    """

    nodes: list[Hashable]
    weight: float
    feasible: bool = True
    optimal: bool
    upper_bound: float
    lower_bound: float | None = field(default=None, repr=False)
    stopped_by: StopReason | None
    steps: int
    seconds: float
    seconds_to_best: float
    trace: list[tuple[float, float, float]] = field(repr=False)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. Both parameters become attributes.

    Parameters
    ----------
    result : Result
        The best clique found until then.
    results : list of Result, optional
        After `top_cliques`, all of its cliques. Otherwise it holds just `result`.

    Examples
    --------
    >>> import cliquekit as ck
    >>> def press_ctrl_c(best):
    ...     raise KeyboardInterrupt
    >>> ring = ck.Graph.from_edges([(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)])
    >>> try:
    ...     ck.solve(ring, method="tabu", callback=press_ctrl_c)
    ... except ck.Interrupted as interruption:
    ...     print(interruption.result.weight, interruption.result.stopped_by)
    2 interrupt
    """

    def __init__(self, result: Result, results: list[Result] | None = None) -> None:
        super().__init__(result, results)
        self.result = result
        self.results = [result] if results is None else results

    def __str__(self) -> str:
        return f"the best clique so far weighs {self.result.weight}"
