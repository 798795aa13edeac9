"""Running searches in short slices, to watch the clock, report progress and see Ctrl-C.

A slice is measured in work, so the clock cannot alter a search's path. Threads go in lockstep,
one slice each, and compare their cliques in between. So a run with several threads repeats too.
"""

import copy
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from cliquekit.graph import Complement
from cliquekit.graph.graph import density_of
from cliquekit.solvers.bounds import trivial_bound
from cliquekit.solvers.conflicts import Conflicts
from cliquekit.solvers.incumbent import Progress
from cliquekit.solvers.kernels.monitor import NO_LIMIT, Search
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params import (
    SPARSE_DENSITY,
    PresolveParams,
    PruningParams,
    SliceParams,
    StallParams,
)
from cliquekit.solvers.presolve.passes import presolved
from cliquekit.solvers.presolve.pruning import pruned
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.result import Result, StopReason
from cliquekit.solvers.schedule import (
    Schedule,
    SmallSchedule,
)
from cliquekit.solvers.tasks import Meter, finish
from cliquekit.solvers.timing import may_presolve, presolve_work, starts_greedily

_PRESOLVE, _PRUNING = PresolveParams(), PruningParams()
_SLICES, _STALL = SliceParams(), StallParams()


class Driver:
    """One run in this process."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._slice_work = _SLICES.first_work
        self._running: list[Search] = []
        self._incumbent: Integers | None = None  # if the last slices found one

    def run(self, method: str, n_jobs: int, seed: int | None) -> Result:
        progress, reason = self._progress, None
        try:
            if SmallSchedule.suits(progress.problem, method):
                reason = self._search(SmallSchedule(progress.problem.graph))
            if reason is None and starts_greedily(
                progress.problem, method, progress.limits.seconds
            ):
                reason = self._start_greedily(method, n_jobs, seed)
            if reason is None:
                seconds = progress.limits.seconds
                if may_presolve(progress.problem, method, seconds):
                    seconds -= self._presolve()
                options = method, n_jobs, seed, seconds, progress.seconds_left
                reason = self._search(Schedule(progress.problem, *options))
            return progress.result(reason)
        except KeyboardInterrupt:
            self._collect()
            raise progress.interruption() from None

    def _start_greedily(self, method: str, n_jobs: int, seed: int | None) -> StopReason | None:
        """Reductions may take seconds, and a run can be stopped at any time."""
        progress, problem = self._progress, self._progress.problem
        greedy = np.flatnonzero(Conflicts.of(problem.graph).greedy_set())
        if not problem.fits(greedy):
            return None
        if problem.is_sized:
            return self._ignore_size(method, n_jobs, seed)
        if has_improved := progress.offer(greedy):
            progress.problem = problem._replace(initial=greedy)
        progress.tighten(trivial_bound(problem.graph))
        return progress.stop_reason(has_improved=has_improved, has_stalled=False)

    def _ignore_size(self, method: str, n_jobs: int, seed: int | None) -> StopReason | None:
        """Reductions and linear programs know no limit on size, but serve until one is met."""
        progress, problem, n_steps = self._progress, self._progress.problem, self._progress.n_steps

        def pass_on(so_far: Result) -> bool:
            clique, progress.n_steps = free.incumbent.indices, n_steps + so_far.steps
            heaviest = np.argsort(-problem.graph.node_weight[clique], kind="stable")
            trimmed = clique[heaviest[: problem.max_size]]
            if has_improved := progress.offer(trimmed):
                progress.problem = problem._replace(initial=trimmed)
            progress.tighten(so_far.upper_bound)
            is_over = progress.stop_reason(has_improved=has_improved, has_stalled=False)
            return is_over is not None or not problem.fits(clique)

        free = Progress(problem.graph, replace(progress.limits, target=math.inf), pass_on)
        free.clock = copy.copy(progress.clock)
        free.begin(Problem(problem.graph, problem.graph.n_nodes, np.sort, 0, problem.initial))
        result = Driver(free).run(method, n_jobs, seed)
        pass_on(result)
        return progress.stop_reason(has_improved=False, has_stalled=result.stopped_by == "stalled")

    def _presolve(self) -> float:
        """Return the seconds that it has taken, as reckoned from its work and not by the clock."""
        progress, problem, meter = self._progress, self._progress.problem, Meter()
        max_work = presolve_work(problem, progress.limits.seconds)

        def must_stop() -> bool:
            return meter.work > max_work or progress.seconds_left() <= 0 or progress.call_back()

        if isinstance(problem.graph.edges, Complement):
            self._incumbent = None
            progress.begin(finish(meter.run(presolved(problem, must_stop))))
        elif (
            problem.graph.n_nodes >= _PRUNING.min_nodes
            and density_of(problem.graph) < SPARSE_DENSITY
        ):
            progress.begin(pruned(problem))
        return meter.work * _PRESOLVE.seconds_per_work

    def _search(self, schedule: Schedule | SmallSchedule) -> StopReason | None:
        progress, n_jobs, n_slices = self._progress, schedule.n_jobs, 0
        progress.tighten(schedule.bound())
        with ThreadPoolExecutor(n_jobs - 1) if n_jobs > 1 else nullcontext() as threads:
            reason: StopReason | None = "proof" if progress.is_proved() else None
            while reason is None and n_slices < schedule.max_slices:
                reason, n_slices = self._advance(schedule, threads), n_slices + 1
        return reason

    def _advance(
        self, schedule: Schedule | SmallSchedule, threads: ThreadPoolExecutor | None
    ) -> StopReason | None:
        """Run one slice on each thread, and say why the run is over, if it is."""
        progress, n_jobs = self._progress, schedule.n_jobs
        searches = schedule.next_searches(progress.weight_to_beat(), self._incumbent)
        self._running, self._incumbent = searches, None
        last_step = int(min(self._stall_step(schedule), progress.limits.steps, NO_LIMIT))
        steps_left = last_step - progress.n_steps
        for_nodes = _SLICES.min_work_per_node * progress.problem.graph.n_nodes
        work = int(
            max(
                self._slice_work,
                min(for_nodes, _SLICES.max_work_per_second * progress.limits.seconds),
            )
        )
        self._slice_work = min(int(_SLICES.growth * self._slice_work), _SLICES.work)
        steps_before = _steps_of(searches)
        for worker, search in enumerate(searches):
            counters = search.monitor.counters
            counters.weight_to_beat = progress.weight_to_beat()
            counters.min_size = progress.problem.min_size
            counters.max_size = progress.problem.max_size
            if threads and counters.step == 0:  # compiles on this thread, whose clock knows of it
                counters.work_left = 0
                search.run_slice()
            counters.step_limit = counters.step + (steps_left + n_jobs - 1 - worker) // n_jobs
            counters.work_left = work * (_SLICES.threaded_factor if threads else 1)
        others = [threads.submit(each.run_slice) for each in searches[1:]] if threads else []
        try:
            searches[0].run_slice()  # here, as the packing solver compiles as it goes
        finally:
            for other in others:
                other.result()
        progress.n_steps += _steps_of(searches) - steps_before
        has_improved = self._collect()
        progress.tighten(schedule.bound())
        has_stalled = progress.n_steps >= self._stall_step(schedule)
        return progress.stop_reason(has_improved=has_improved, has_stalled=has_stalled)

    def _stall_step(self, schedule: Schedule | SmallSchedule) -> float:
        patience, limits = schedule.patience(), self._progress.limits
        if schedule.may_give_up and limits.seconds == limits.steps == math.inf:
            patience = min(patience, _STALL.max_unlimited_steps)
        last_improvement = self._progress.incumbent.step
        return last_improvement + max(patience, last_improvement)

    def _collect(self) -> bool:
        """Pass on the searches' new incumbents, and return whether one was an improvement."""
        has_improved = False
        for monitor, _, _ in self._running:
            counters = monitor.counters
            if counters.has_new_incumbent:
                clique = monitor.incumbent[: counters.incumbent_size].astype(np.int64)
                steps_ago = int(counters.step - counters.incumbent_step)
                if self._progress.offer(clique, steps_ago):
                    has_improved, self._incumbent = True, clique
                counters.has_new_incumbent = False
        return has_improved


def _steps_of(searches: list[Search]) -> int:
    return sum(int(search.monitor.counters.step) for search in searches)
