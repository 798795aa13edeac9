"""Running a search in short slices, to watch the clock, report progress and see Ctrl-C."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.graph.graph import clique_weight
from cliquekit.solvers.bounds import colouring_bound, trivial_bound
from cliquekit.solvers.jit import compile_clock
from cliquekit.solvers.ledger import Search
from cliquekit.solvers.result import Interrupted, Result, StopReason

Callback = Callable[[Result], bool | None]

# About 2 ms. A slice is measured in work, not time, so the clock cannot alter a search's path.
_SLICE_WORK = 1_000_000
_CALLBACK_SECONDS = 0.1
# With no limit of any kind, a search must still end: about a minute after its last improvement.
_MAX_UNLIMITED_PATIENCE = 50_000_000
# A kernel's running sum of floats drifts, which must not pass for an improvement.
_FLOAT_DRIFT = 1e-11


@dataclass(frozen=True)
class Limits:
    seconds: float | None
    steps: int | None
    target: float | None


class _Best(NamedTuple):
    """Replaced as a whole, so that Ctrl-C never sees half an update."""

    indices: NDArray[np.int64]
    weight: float
    step: int
    seconds: float


class Driver:
    """One run of one search."""

    def __init__(self, graph: Graph, limits: Limits, callback: Callback | None) -> None:
        self._graph = graph
        self._limits = limits
        self._callback = callback
        self._started = time.perf_counter() - compile_clock.seconds
        self._next_callback = 0.0
        nothing = np.zeros(0, np.int64)
        self._best = _Best(nothing, clique_weight(graph, nothing), step=0, seconds=0.0)
        self._bound = trivial_bound(graph)
        self._trace: list[tuple[float, float, float]] = []
        self._search: Search | None = None

    def run(self, start_search: Callable[[], Search]) -> Result:
        try:
            self._bound = colouring_bound(self._graph)
            if self._best.weight >= self._bound:
                return self._result("proof")
            self._search = search = start_search()
            while (reason := self._advance(search)) is None:
                pass
            return self._result(reason)
        except KeyboardInterrupt:
            if self._search is not None:
                self._collect_best(self._search)
            raise Interrupted(self._result("interrupt")) from None

    def _advance(self, search: Search) -> StopReason | None:
        """Run one slice, and say why the search is over, if it is."""
        tally, limits = search.ledger.tally, self._limits
        tally.step_limit = int(min(self._stall_step(search), _or_infinity(limits.steps), 2**62))
        tally.work_left = _SLICE_WORK
        search.run_slice()
        wants_stop = self._report(has_improved=self._collect_best(search))
        if self._best.weight >= self._bound:
            return "proof"
        if self._best.weight >= _or_infinity(limits.target):
            return "target"
        if wants_stop:
            return "callback"
        if tally.step >= _or_infinity(limits.steps):
            return "steps"
        if tally.step >= self._stall_step(search):
            return "stalled"
        return "time" if self._elapsed() >= _or_infinity(limits.seconds) else None

    def _stall_step(self, search: Search) -> int:
        patience = search.patience
        if self._limits.seconds is None and self._limits.steps is None:
            patience = min(patience, _MAX_UNLIMITED_PATIENCE)
        return self._best.step + max(patience, self._best.step)

    def _collect_best(self, search: Search) -> bool:
        """Take over the kernel's best clique if, weighed from scratch, it is an improvement."""
        tally = search.ledger.tally
        if not tally.has_news:
            return False
        indices = np.sort(search.ledger.best_nodes[: tally.best_size]).astype(np.int64)
        weight = clique_weight(self._graph, indices)
        has_improved = weight > self._best.weight
        if has_improved:
            self._best = _Best(indices, weight, int(tally.best_step), self._elapsed())
            self._trace.append((self._best.seconds, weight, max(self._bound, weight)))
        best = self._best.weight
        tally.weight_to_beat = best if isinstance(best, int) else best * (1 + _FLOAT_DRIFT)
        tally.has_news = False
        return has_improved

    def _report(self, *, has_improved: bool) -> bool:
        """Call back if it is due, and return whether the caller wants to stop."""
        if self._callback is None or not (has_improved or self._elapsed() >= self._next_callback):
            return False
        self._next_callback = self._elapsed() + _CALLBACK_SECONDS
        return bool(self._callback(self._result(None)))

    def _elapsed(self) -> float:
        return time.perf_counter() - compile_clock.seconds - self._started

    def _result(self, stopped_by: StopReason | None) -> Result:
        best = self._best
        return Result(
            nodes=[self._graph.labels[index] for index in best.indices.tolist()],
            weight=best.weight,
            optimal=best.weight >= self._bound,
            upper_bound=max(self._bound, best.weight),
            stopped_by=stopped_by,
            steps=0 if self._search is None else int(self._search.ledger.tally.step),
            seconds=self._elapsed(),
            seconds_to_best=best.seconds,
            trace=list(self._trace),
        )


def _or_infinity(limit: float | None) -> float:
    return math.inf if limit is None else limit
