"""The incumbent, which is the best clique so far, with the run's bound, clock and limits."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from cliquekit.graph import Graph
from cliquekit.graph.graph import clique_weight, has_integer_weights
from cliquekit.solvers.bounds import trivial_bound
from cliquekit.solvers.kernels.jit import compile_clock
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.problem import NO_NODES, Problem
from cliquekit.solvers.result import Interrupted, Result, StopReason

Callback = Callable[[Result], bool | None]

_CALLBACK_SECONDS = 0.1
# A kernel's running sum of floats drifts, which must not pass for an improvement.
FLOAT_DRIFT = 1e-11


@dataclass(frozen=True)
class Limits:
    """Each is infinite if there is none."""

    seconds: float
    steps: float
    target: float


class Incumbent(NamedTuple):
    """Replaced as a whole, so that Ctrl-C never sees half an update."""

    indices: Integers
    weight: float
    step: int
    seconds: float

    @property
    def is_feasible(self) -> bool:
        return self.weight > -math.inf


def weight_to_beat(best: float, offset: float) -> float:
    """What a problem's clique must exceed, to be heavier than `best` once it is lifted."""
    is_exact = isinstance(best, int) or best == -math.inf
    return best - offset + (0 if is_exact else FLOAT_DRIFT * max(abs(best), abs(offset)))


class Clock:
    """It leaves out the time spent compiling."""

    def __init__(self) -> None:
        self._started = time.perf_counter() - compile_clock.seconds
        self._next_callback = 0.0

    def elapsed(self) -> float:
        return time.perf_counter() - compile_clock.seconds - self._started

    def set(self, seconds: float) -> None:
        self._started += self.elapsed() - seconds

    def is_callback_due(self, *, has_news: bool = False) -> bool:
        if is_due := has_news or self.elapsed() >= self._next_callback:
            self._next_callback = self.elapsed() + _CALLBACK_SECONDS
        return is_due


class Progress:
    """How far a run has come. Every search offers its cliques here, and results are made here."""

    problem: Problem

    def __init__(self, graph: Graph, limits: Limits, callback: Callback | None) -> None:
        self.limits = limits
        self.incumbent = Incumbent(NO_NODES, -math.inf, step=0, seconds=0.0)
        self.n_steps = self.n_slices = 0
        self.clock = Clock()
        self._graph, self._callback = graph, callback
        self._bound, self._wants_stop = math.inf, False
        self._trace: list[tuple[float, float, float]] = []
        self._unbounded: list[tuple[float, float]] = []  # improvements that still lack a bound

    def begin(self, problem: Problem) -> None:
        """From now on, cliques and bounds are those of `problem`."""
        self.problem = problem
        self.offer(NO_NODES)
        if len(problem.initial):
            self.offer(problem.initial)

    def offer(self, clique: Integers, steps_ago: int = 0) -> bool:
        """Make a clique the incumbent if, weighed from scratch, it is an improvement."""
        if len(clique) < self.problem.min_size:
            return False
        indices = self.problem.lift(clique)
        weight = clique_weight(self._graph, indices)
        if weight <= self.incumbent.weight:
            return False
        self.incumbent = Incumbent(indices, weight, self.n_steps - steps_ago, self.clock.elapsed())
        if len(indices):
            self._unbounded.append((self.incumbent.seconds, weight))
        return True

    def weight_to_beat(self) -> float:
        return weight_to_beat(self.incumbent.weight, self.problem.offset)

    def tighten(self, bound: float) -> None:
        """Take a bound on the problem's cliques that are still to be searched."""
        best = self.incumbent.weight
        if bound <= self.weight_to_beat():
            self._bound = best
        elif bound < math.inf:
            is_integral = has_integer_weights(self._graph)
            padded = math.floor(bound) if is_integral else bound + FLOAT_DRIFT * abs(bound)
            self._bound = min(self._bound, padded + self.problem.offset)
        self._trace += [(*point, max(self._bound, best)) for point in self._unbounded]
        self._unbounded.clear()

    def is_proved(self) -> bool:
        return self.incumbent.weight >= self._bound

    def call_back(self, *, has_news: bool = False) -> bool:
        """Do so if it is due, and return whether the callback has asked to stop."""
        if (
            self._callback
            and not self._wants_stop
            and self.clock.is_callback_due(has_news=has_news)
        ):
            self._wants_stop = bool(self._callback(self.result(None)))
        return self._wants_stop

    def stop_reason(self, *, has_improved: bool, has_stalled: bool) -> StopReason | None:
        """Call back if it is due, and say why the run is over, if it is."""
        wants_stop = self.call_back(has_news=has_improved)
        if self.is_proved():
            return "proof"
        if self.incumbent.is_feasible and self.incumbent.weight >= self.limits.target:
            return "target"
        if wants_stop:
            return "callback"
        if self.n_steps >= self.limits.steps:
            return "steps"
        if has_stalled:
            return "stalled"
        return "time" if self.seconds_left() <= 0 else None

    def seconds_left(self) -> float:
        return self.limits.seconds - self.clock.elapsed()

    def interruption(self) -> Interrupted:
        if self._bound == math.inf:
            self.tighten(trivial_bound(self.problem.graph))
        return Interrupted(self.result("interrupt"))

    def result(self, stopped_by: StopReason | None) -> Result:
        best, labels = self.incumbent, self._graph.labels
        upper_bound, indices = max(self._bound, best.weight), best.indices.tolist()
        zero = 0 if has_integer_weights(self._graph) else 0.0
        return Result(
            nodes=indices
            if isinstance(labels, range) and labels == range(len(labels))
            else [labels[index] for index in indices],
            weight=best.weight if best.is_feasible else zero,
            feasible=best.is_feasible,
            optimal=self.is_proved(),
            upper_bound=upper_bound if upper_bound > -math.inf else zero,
            stopped_by=stopped_by,
            steps=self.n_steps,
            seconds=self.clock.elapsed(),
            seconds_to_best=best.seconds,
            trace=self._trace + [(*point, upper_bound) for point in self._unbounded],
        )
