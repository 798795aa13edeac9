"""Running searches in short slices, to watch the clock, report progress and see Ctrl-C.

A slice is measured in work, so the clock cannot alter a search's path. Threads go in lockstep,
one slice each, and compare their cliques in between. So a run with several threads repeats too.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Protocol

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph import Complement, SetFamily
from cliquekit.graph.graph import density_of, with_listed_conflicts
from cliquekit.solvers import exact
from cliquekit.solvers.bounds import trivial_bound
from cliquekit.solvers.greedy import extend_clique, rank_nodes
from cliquekit.solvers.group_filling import FillingSchedule
from cliquekit.solvers.incumbent import Progress
from cliquekit.solvers.kernels.jit import exclude_from_timing
from cliquekit.solvers.kernels.monitor import NO_LIMIT, Search
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.local.registry import MIXED_METHODS
from cliquekit.solvers.params import (
    SPARSE_DENSITY,
    FillingParams,
    PresolveParams,
    PruningParams,
    SliceParams,
    SmallParams,
    StallParams,
)
from cliquekit.solvers.presolve.passes import presolve_problem
from cliquekit.solvers.presolve.pruning import prune_nodes
from cliquekit.solvers.problem import NO_NODES, Problem
from cliquekit.solvers.result import Result, StopReason
from cliquekit.solvers.schedule import Schedule, SmallSchedule
from cliquekit.solvers.size_pricing import Effort, SizePricing
from cliquekit.solvers.tasks import Meter, finish
from cliquekit.solvers.timing import may_presolve, presolve_work, starts_greedily

_PRESOLVE, _PRUNING = PresolveParams(), PruningParams()
_SLICES, _SMALL, _STALL = SliceParams(), SmallParams(), StallParams()
_FILLING, _FULL_EFFORT = FillingParams(), Effort()


class AnySchedule(Protocol):
    """What the driver asks of a schedule."""

    n_jobs: int
    may_give_up: bool
    max_slices: float

    def next_searches(self, weight_to_beat: float, incumbent: Integers | None) -> list[Search]: ...

    def bound(self) -> float: ...

    def patience(self) -> float: ...


class Driver:
    """One run in this process."""

    def __init__(
        self,
        progress: Progress,
        method: str,
        n_jobs: int,
        seed: int | None,
        effort: Effort = _FULL_EFFORT,
    ) -> None:
        self._progress, self._effort = progress, effort
        self._method, self._n_jobs, self._seed = method, n_jobs, seed
        self._slice_work = _SLICES.first_work
        self._running: list[Search] = []
        self._incumbent: Integers | None = None  # if the last slices found one
        self._best = NO_NODES  # the best clique that any slices have found in this problem

    def run(self) -> Result:
        """Go through the stages. Each that suits the problem ends the run, or leaves a problem."""
        try:
            reason = (
                self._price_size()
                or self._pack_sets()
                or self._search_small()
                or self._start_greedily()
                or self._search_fully()
            )
            return self._progress.result(reason)
        except KeyboardInterrupt:
            self._collect()
            raise self._progress.interruption() from None

    def _price_size(self) -> StopReason | None:
        problem, options = self._progress.problem, (self._method, self._n_jobs, self._seed)
        has_conflicts = isinstance(problem.graph.edges, Complement | SetFamily)
        if not (has_conflicts and problem.is_sized and self._method in MIXED_METHODS):
            return None
        return SizePricing(
            self._progress, lambda free, effort: Driver(free, *options, effort).run()
        ).run()

    def _pack_sets(self) -> StopReason | None:
        """Search a family of sets as it is, until its conflicts can be listed."""
        progress = self._progress
        if not isinstance(family := progress.problem.graph.edges, SetFamily):
            return None
        with exclude_from_timing():
            from cliquekit.solvers.sets.schedule import SetSchedule, has_few_conflicts
        if self._method not in MIXED_METHODS:
            if not (has_few_conflicts(family) or exact.can_list_edges(progress.problem.graph)):
                raise InputError(
                    f"method {self._method!r} needs a list of the conflicts, and these sets have "
                    "too many. Use 'auto'"
                )
        elif not progress.problem.is_sized:
            self._offer_greedy_clique()
            self._begin(progress.problem.keep_nodes(progress.problem.graph.node_weight > 0))
            if progress.problem.graph.n_nodes > _SMALL.max_nodes:
                schedule = SetSchedule(progress.problem, self._method, self._n_jobs, self._seed)
                if reason := self._search(schedule):
                    return reason
                is_useful = schedule.find_useful_sets(progress.weight_to_beat())
                self._begin(progress.problem._replace(initial=self._best).keep_nodes(is_useful))
        self._begin(progress.problem._replace(graph=with_listed_conflicts(progress.problem.graph)))
        return None

    def _search_small(self) -> StopReason | None:
        problem = self._progress.problem
        if not SmallSchedule.suits(problem, self._method):
            return None
        return self._search(SmallSchedule(problem.graph))

    def _start_greedily(self) -> StopReason | None:
        """Find a first clique, since reductions may take seconds and a run can be stopped."""
        progress = self._progress
        if not starts_greedily(progress.problem, self._method, progress.limits.seconds):
            return None
        has_improved = self._offer_greedy_clique()
        progress.tighten(trivial_bound(progress.problem.graph))
        return progress.stop_reason(has_improved=has_improved, has_stalled=False)

    def _offer_greedy_clique(self) -> bool:
        progress, graph = self._progress, self._progress.problem.graph
        greedy = extend_clique(graph, NO_NODES, rank_nodes(graph), 0, graph.n_nodes)
        if has_improved := progress.offer(greedy):
            progress.problem = progress.problem._replace(initial=greedy)
        return has_improved

    def _search_fully(self) -> StopReason | None:
        progress, given = self._progress, self._progress.problem
        seconds = 0 if self._effort.is_quick else progress.limits.seconds
        if is_presolved := may_presolve(given, self._method, seconds):
            seconds -= self._presolve()
        options = self._method, self._n_jobs, self._seed, seconds, progress.seconds_left
        schedule = Schedule(progress.problem, *options)
        if not (is_presolved and FillingSchedule.suits(given)):
            return self._search(schedule)
        filling, n_slices = FillingSchedule(given, self._n_jobs, self._seed), _FILLING.first_turn
        while not (
            reason := self._search(schedule, n_slices) or self._fill_groups(filling, n_slices)
        ):
            n_slices *= 2
        return reason

    def _fill_groups(self, filling: FillingSchedule, n_other_slices: int) -> StopReason | None:
        """Give group filling a turn on the unreduced problem, then go back to the reduced one."""
        progress, reason = self._progress, None
        reduced, progress.problem = progress.problem, filling.problem
        unseen, self._incumbent = self._incumbent, None
        if filling.is_promising(progress.weight_to_beat()):
            reason = self._search(filling, _FILLING.share * n_other_slices)
        progress.problem, self._incumbent = reduced, unseen
        return reason

    def _begin(self, problem: Problem) -> None:
        """Go on with another problem, in which the last slices' cliques have other numbers."""
        self._incumbent, self._best = None, problem.initial
        self._progress.begin(problem)

    def _presolve(self) -> float:
        """Return the seconds that it has taken, as reckoned from its work and not by the clock."""
        progress, problem, meter = self._progress, self._progress.problem, Meter()
        max_work = presolve_work(problem, progress.limits.seconds)

        def must_stop() -> bool:
            return meter.work > max_work or progress.seconds_left() <= 0 or progress.call_back()

        if isinstance(problem.graph.edges, Complement):
            self._begin(finish(meter.run(presolve_problem(problem, must_stop))))
        elif (
            problem.graph.n_nodes >= _PRUNING.min_nodes
            and density_of(problem.graph) < SPARSE_DENSITY
        ):
            self._begin(prune_nodes(problem))
        return meter.work * _PRESOLVE.seconds_per_work

    def _search(self, schedule: AnySchedule, max_slices: float = math.inf) -> StopReason | None:
        progress, n_jobs, n_slices = self._progress, schedule.n_jobs, 0
        progress.tighten(schedule.bound())
        with ThreadPoolExecutor(n_jobs - 1) if n_jobs > 1 else nullcontext() as threads:
            reason: StopReason | None = "proof" if progress.is_proved() else None
            while reason is None and n_slices < min(schedule.max_slices, max_slices):
                reason, n_slices = self._advance(schedule, threads), n_slices + 1
        return reason

    def _advance(
        self, schedule: AnySchedule, threads: ThreadPoolExecutor | None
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
        progress.n_slices += 1
        is_enough = self._effort.is_enough(progress.n_slices)
        has_stalled = is_enough or progress.n_steps >= self._stall_step(schedule)
        return progress.stop_reason(has_improved=has_improved, has_stalled=has_stalled)

    def _stall_step(self, schedule: AnySchedule) -> float:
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
                    has_improved, self._incumbent, self._best = True, clique, clique
                counters.has_new_incumbent = False
        return has_improved


def _steps_of(searches: list[Search]) -> int:
    return sum(int(search.monitor.counters.step) for search in searches)
