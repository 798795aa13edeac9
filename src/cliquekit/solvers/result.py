"""What `solve` returns."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

StopReason = Literal["proof", "target", "time", "steps", "stalled", "callback", "interrupt"]


@dataclass(frozen=True, kw_only=True)
class Result:
    """The heaviest clique that a search found. Times leave out reading and compiling."""

    nodes: list[Hashable]
    """The graph's own labels, in the graph's order. Empty if no clique weighs more than 0."""
    weight: float
    """An int if all of the graph's weights are integers."""
    optimal: bool
    """True only with a proof that no clique is heavier; with floats, by over 1 part in 10^11."""
    upper_bound: float
    """No clique is heavier than this."""
    stopped_by: StopReason | None
    """None in the results that a callback gets, since the search is still running."""
    steps: int
    seconds: float
    seconds_to_best: float
    trace: list[tuple[float, float, float]] = field(repr=False)
    """(seconds, weight, upper bound) at each improvement; a run of improving steps is one."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds the best clique found until then.

    After `top_cliques`, `results` holds all of them.
    """

    def __init__(self, result: Result, results: list[Result] | None = None) -> None:
        super().__init__(result, results)
        self.result = result
        self.results = [result] if results is None else results

    def __str__(self) -> str:
        return f"the best clique so far weighs {self.result.weight}"
