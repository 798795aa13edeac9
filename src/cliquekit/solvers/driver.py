"""Running searches in short slices, to watch the clock, report progress and see Ctrl-C.

Threads go in lockstep, one slice each, and compare their cliques in between. So a run with
several threads repeats exactly too.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cliquekit.graph import Graph
from cliquekit.graph.graph import clique_weight
from cliquekit.solvers.bounds import trivial_bound
from cliquekit.solvers.jit import compile_clock
from cliquekit.solvers.ledger import NO_LIMIT, Search
from cliquekit.solvers.plans import Plan
from cliquekit.solvers.result import Interrupted, Result, StopReason
from cliquekit.solvers.task import NO_NODES, Indices, Task

Callback = Callable[[Result], bool | None]

# About 2 ms. A slice is measured in work, not time, so the clock cannot alter a search's path.
_SLICE_WORK = 1_000_000
# The first slices are shorter, so that an easy graph soon meets the search that suits it.
_FIRST_SLICE_WORK, _SLICE_GROWTH = 200_000, 1.1
# Threads lose time at the end of each slice, and weighing a clique takes time for each node.
_THREADED_SLICES, _SLICE_WORK_PER_NODE = 5, 20
_CALLBACK_SECONDS = 0.1
# With no limit of any kind, a local search must still end: about a minute after its last success.
_MAX_UNLIMITED_PATIENCE = 50_000_000
# A kernel's running sum of floats drifts, which must not pass for an improvement.
_FLOAT_DRIFT = 1e-11


@dataclass(frozen=True)
class Limits:
    """Each is infinite if there is none."""

    seconds: float
    steps: float
    target: float


class _Best(NamedTuple):
    """Replaced as a whole, so that Ctrl-C never sees half an update."""

    indices: Indices
    weight: float
    step: int
    seconds: float


class Driver:
    """One run."""

    def __init__(self, graph: Graph, limits: Limits, callback: Callback | None) -> None:
        self._graph = graph
        self._limits = limits
        self._callback = callback
        self._started = time.perf_counter() - compile_clock.seconds
        self._next_callback = 0.0
        self._best = _Best(NO_NODES, -math.inf, step=0, seconds=0.0)
        self._bound = math.inf
        self._n_steps = 0
        self._slice_work = _FIRST_SLICE_WORK
        self._trace: list[tuple[float, float, float]] = []
        self._unbounded: list[tuple[float, float]] = []  # improvements that still lack a bound
        self._running: list[Search] = []

    def run(self, task: Task, plan_for: Callable[[Task], Plan]) -> Result:
        self._task = task
        self._offer(task.lift(NO_NODES))
        if len(task.initial):
            self._offer(task.lift(task.initial))
        try:
            plan = plan_for(task)
            if plan.task is not task:
                self._task = plan.task
                self._offer(plan.task.lift(NO_NODES))
            self._tighten(plan.bound())
            with ThreadPoolExecutor(plan.n_jobs) if plan.n_jobs > 1 else nullcontext() as threads:
                reason: StopReason | None = "proof" if self._is_proved() else None
                while reason is None:
                    reason = self._advance(plan, threads)
            return self._result(reason)
        except KeyboardInterrupt:
            self._collect()
            if self._bound == math.inf:
                self._tighten(trivial_bound(self._task.graph))
            raise Interrupted(self._result("interrupt")) from None

    def _advance(self, plan: Plan, threads: ThreadPoolExecutor | None) -> StopReason | None:
        """Run one slice on each thread, and say why the run is over, if it is."""
        limits, n_jobs = self._limits, plan.n_jobs
        self._running = searches = plan.next_searches(self._weight_to_beat())
        steps_left = int(min(self._stall_step(plan), limits.steps, NO_LIMIT)) - self._n_steps
        work = max(self._slice_work, _SLICE_WORK_PER_NODE * self._task.graph.n_nodes)
        self._slice_work = min(int(_SLICE_GROWTH * self._slice_work), _SLICE_WORK)
        steps_before = sum(int(search.ledger.tally.step) for search in searches)
        for worker, search in enumerate(searches):
            tally = search.ledger.tally
            tally.weight_to_beat, tally.max_size = self._weight_to_beat(), self._task.max_size
            if threads and tally.step == 0:  # compiles on this thread, whose clock knows of it
                tally.work_left = 0
                search.run_slice()
            tally.step_limit = tally.step + (steps_left + n_jobs - 1 - worker) // n_jobs
            tally.work_left = work * (_THREADED_SLICES if threads else 1)
        list((threads.map if threads else map)(lambda search: search.run_slice(), searches))
        self._n_steps += sum(int(search.ledger.tally.step) for search in searches) - steps_before
        has_improved = self._collect()
        self._tighten(plan.bound())
        wants_stop = self._report(has_improved=has_improved)
        if self._is_proved():
            return "proof"
        if self._best.weight >= limits.target:
            return "target"
        if wants_stop:
            return "callback"
        if self._n_steps >= limits.steps:
            return "steps"
        if self._n_steps >= self._stall_step(plan):
            return "stalled"
        return "time" if self._elapsed() >= limits.seconds else None

    def _stall_step(self, plan: Plan) -> float:
        patience = plan.patience()
        if plan.may_give_up and self._limits.seconds == self._limits.steps == math.inf:
            patience = min(patience, _MAX_UNLIMITED_PATIENCE)
        return self._best.step + max(patience, self._best.step)

    def _collect(self) -> bool:
        """Take over the kernels' best clique if, weighed from scratch, it is an improvement."""
        has_improved = False
        for ledger, _, _ in self._running:
            tally = ledger.tally
            if tally.has_news:
                clique = ledger.best_nodes[: tally.best_size].astype(np.int64)
                steps_ago = int(tally.step - tally.best_step)
                has_improved |= self._offer(self._task.lift(clique), steps_ago)
                tally.has_news = False
        return has_improved

    def _offer(self, indices: Indices, steps_ago: int = 0) -> bool:
        weight = clique_weight(self._graph, indices)
        if weight <= self._best.weight:
            return False
        self._best = _Best(indices, weight, self._n_steps - steps_ago, self._elapsed())
        if len(indices):
            self._unbounded.append((self._best.seconds, weight))
        return True

    def _weight_to_beat(self) -> float:
        best, offset = self._best.weight, self._task.offset
        drift = 0 if isinstance(best, int) else _FLOAT_DRIFT * max(abs(best), abs(offset))
        return best - offset + drift

    def _tighten(self, task_bound: float) -> None:
        """Take a bound on the cliques of the task that are still to be searched."""
        best = self._best.weight
        if task_bound <= self._weight_to_beat():
            self._bound = best
        else:
            padded = int(task_bound) if isinstance(best, int) else task_bound * (1 + _FLOAT_DRIFT)
            self._bound = min(self._bound, padded + self._task.offset)
        self._trace += [(*point, max(self._bound, best)) for point in self._unbounded]
        self._unbounded.clear()

    def _is_proved(self) -> bool:
        return self._best.weight >= self._bound

    def _report(self, *, has_improved: bool) -> bool:
        """Call back if it is due, and return whether the caller wants to stop."""
        if self._callback is None or not (has_improved or self._elapsed() >= self._next_callback):
            return False
        self._next_callback = self._elapsed() + _CALLBACK_SECONDS
        return bool(self._callback(self._result(None)))

    def _elapsed(self) -> float:
        return time.perf_counter() - compile_clock.seconds - self._started

    def _result(self, stopped_by: StopReason | None) -> Result:
        best, labels = self._best, self._graph.labels
        upper_bound = max(self._bound, best.weight)
        return Result(
            nodes=[labels[index] for index in best.indices.tolist()],
            weight=best.weight,
            optimal=self._is_proved(),
            upper_bound=upper_bound,
            stopped_by=stopped_by,
            steps=self._n_steps,
            seconds=self._elapsed(),
            seconds_to_best=best.seconds,
            trace=self._trace + [(*point, upper_bound) for point in self._unbounded],
        )
