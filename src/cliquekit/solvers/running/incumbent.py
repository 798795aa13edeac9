"""A run's progress: the *incumbent* or best clique so far, the bound, the clock and the limits."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from cliquekit.graph import Graph
from cliquekit.graph.graph import compute_clique_weight, has_integer_weights
from cliquekit.solvers.bounds import compute_trivial_bound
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
    """The time, the steps and the target weight at which a run stops. Each may be infinite."""

    seconds: float
    steps: float
    target: float


class Incumbent(NamedTuple):
    """The best clique so far, and when it was found.

    It is replaced as a whole, so that Ctrl-C never sees half an update.
    """

    indices: Integers
    weight: float
    step: int
    seconds: float

    @property
    def is_feasible(self) -> bool:
        """Whether any clique of an allowed size has been found."""
        return self.weight > -math.inf


def compute_weight_to_beat(best: float, offset: float) -> float:
    """Return the weight that a reduced problem's clique must exceed to beat `best` once lifted.

    Lifting adds `offset`. With float weights, a margin for rounding errors is included.
    """
    is_exact = isinstance(best, int) or best == -math.inf
    return best - offset + (0 if is_exact else FLOAT_DRIFT * max(abs(best), abs(offset)))


class Clock:
    """A stopwatch that leaves out the time spent compiling."""

    def __init__(self) -> None:
        self._started = time.perf_counter() - compile_clock.seconds
        self._next_callback = 0.0

    def get_elapsed_seconds(self) -> float:
        """Return the seconds since the clock was started, without compile time."""
        return time.perf_counter() - compile_clock.seconds - self._started

    def set_elapsed(self, seconds: float) -> None:
        """Adjust the clock so that it now reads `seconds`."""
        self._started += self.get_elapsed_seconds() - seconds

    def is_callback_due(self, *, has_improved: bool = False) -> bool:
        """Return whether to call back now, and if so restart the interval.

        A callback is due after an improvement, and otherwise ten times a second.
        """
        if is_due := has_improved or self.get_elapsed_seconds() >= self._next_callback:
            self._next_callback = self.get_elapsed_seconds() + _CALLBACK_SECONDS
        return is_due


class Progress:
    """A run's incumbent, bound and limits.

    Searches offer their cliques to it, and it makes results.
    """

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

    def begin_problem(self, problem: Problem) -> None:
        """Take later cliques and bounds to be those of `problem`, and offer its initial clique."""
        self.problem = problem
        self.offer_clique(NO_NODES)
        if len(problem.initial):
            self.offer_clique(problem.initial)

    def offer_clique(self, clique: Integers, steps_ago: int = 0) -> bool:
        """Make a clique of the current problem the incumbent if it is better. Return if it was.

        It is lifted to the user's graph, and weighed there from scratch.
        """
        if len(clique) < self.problem.min_size:
            return False
        indices = self.problem.lift(clique)
        weight = compute_clique_weight(self._graph, indices)
        if weight <= self.incumbent.weight:
            return False
        self.incumbent = Incumbent(
            indices, weight, self.n_steps - steps_ago, self.clock.get_elapsed_seconds()
        )
        if len(indices):
            self._unbounded.append((self.incumbent.seconds, weight))
        return True

    def get_weight_to_beat(self) -> float:
        """Return the weight that a clique of the current problem must exceed to be better."""
        return compute_weight_to_beat(self.incumbent.weight, self.problem.offset)

    def tighten_bound(self, bound: float) -> None:
        """Lower the run's upper bound, given one on the current problem's unsearched cliques.

        If none of them can beat the incumbent, that is a proof.
        """
        best = self.incumbent.weight
        if bound <= self.get_weight_to_beat():
            self._bound = best
        elif bound < math.inf:
            is_integral = has_integer_weights(self._graph)
            safe_bound = math.floor(bound) if is_integral else bound + FLOAT_DRIFT * abs(bound)
            self._bound = min(self._bound, safe_bound + self.problem.offset)
        self._trace += [(*point, max(self._bound, best)) for point in self._unbounded]
        self._unbounded.clear()

    def is_proved(self) -> bool:
        """Return whether the incumbent has reached the upper bound."""
        return self.incumbent.weight >= self._bound

    def run_callback(self, *, has_improved: bool = False) -> bool:
        """Call the user's callback if it is due, and return whether it has ever asked to stop."""
        if (
            self._callback
            and not self._wants_stop
            and self.clock.is_callback_due(has_improved=has_improved)
        ):
            self._wants_stop = bool(self._callback(self.make_result(None)))
        return self._wants_stop

    def find_stop_reason(self, *, has_improved: bool, has_stalled: bool) -> StopReason | None:
        """Call back if it is due, and return why the run is over, or None if it goes on."""
        wants_stop = self.run_callback(has_improved=has_improved)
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
        return "time" if self.get_seconds_left() <= 0 else None

    def get_seconds_left(self) -> float:
        """Return the seconds until the time limit, which are negative once it has passed."""
        return self.limits.seconds - self.clock.get_elapsed_seconds()

    def make_interruption(self) -> Interrupted:
        """Return the exception to raise after Ctrl-C, which carries the best result so far."""
        if self._bound == math.inf:
            self.tighten_bound(compute_trivial_bound(self.problem.graph))
        return Interrupted(self.make_result("interrupt"))

    def make_result(self, stopped_by: StopReason | None) -> Result:
        """Return the run's current state as a `Result`, in the user's node labels."""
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
            seconds=self.clock.get_elapsed_seconds(),
            seconds_to_best=best.seconds,
            trace=self._trace + [(*point, upper_bound) for point in self._unbounded],
        )
