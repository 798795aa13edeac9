"""The driver, which takes a run through its stages and runs its searches in short slices.

Between slices it watches the clock, reports progress and sees Ctrl-C. A slice is measured in work,
so the clock cannot alter a search's path. Threads go in lockstep, one slice each, and compare their
cliques in between. So a run with several threads repeats exactly too.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Protocol

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.graph import Complement, SetFamily
from cliquekit.graph.graph import compute_density, convert_sets_to_complement
from cliquekit.solvers import exact
from cliquekit.solvers.bounds import compute_trivial_bound
from cliquekit.solvers.greedy import extend_clique, rank_nodes
from cliquekit.solvers.kernels.jit import exclude_from_timing
from cliquekit.solvers.kernels.monitor import NO_LIMIT, Search
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.local.registry import MIXED_METHODS
from cliquekit.solvers.params.presolve import PruningParams
from cliquekit.solvers.params.running import SPARSE_DENSITY, SliceParams, StallParams, TimingParams
from cliquekit.solvers.params.searches import FillingParams, SmallParams
from cliquekit.solvers.presolve.passes import presolve_problem
from cliquekit.solvers.presolve.pruning import prune_nodes
from cliquekit.solvers.problem import NO_NODES, Problem
from cliquekit.solvers.result import Result, StopReason
from cliquekit.solvers.running.group_filling import FillingSchedule
from cliquekit.solvers.running.incumbent import Progress
from cliquekit.solvers.running.schedule import Schedule, SmallSchedule
from cliquekit.solvers.running.size_pricing import Effort, SizePricing
from cliquekit.solvers.running.timing import (
    can_presolve,
    compute_presolve_budget,
    needs_greedy_start,
)
from cliquekit.solvers.tasks import Meter, run_to_end

_TIMING, _PRUNING = TimingParams(), PruningParams()
_SLICES, _SMALL, _STALL = SliceParams(), SmallParams(), StallParams()
_FILLING, _FULL_EFFORT = FillingParams(), Effort()


class AnySchedule(Protocol):
    """What the driver needs from a schedule, which decides which searches run in each slice."""

    n_jobs: int
    may_give_up: bool  # whether a run with no limits may end without a proof
    max_slices: float

    def choose_next_searches(
        self, weight_to_beat: float, incumbent: Integers | None
    ) -> list[Search]:
        """Return each thread's search for the next slice.

        `incumbent` is given if the last slices found a new one.
        """

    def compute_bound(self) -> float:
        """Return an upper bound on the cliques that are still to be searched."""

    def get_patience(self) -> float:
        """Return the steps without a new incumbent after which the run has stalled."""


class Driver:
    """Carries out one run in this process."""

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
        self._new_incumbent: Integers | None = None  # set if the last slices found one
        self._best_clique = NO_NODES  # the best that any slice has found in the current problem

    def run(self) -> Result:
        """Go through the stages, and return the result. Raise `Interrupted` on Ctrl-C.

        Each stage returns a reason to stop, or None to pass the problem, perhaps reduced, to the
        next.
        """
        try:
            reason = (
                self._search_with_size_price()
                or self._pack_sets()
                or self._search_small()
                or self._start_greedily()
                or self._search_fully()
            )
            return self._progress.make_result(reason)
        except KeyboardInterrupt:
            self._collect_incumbents()
            raise self._progress.make_interruption() from None

    def _search_with_size_price(self) -> StopReason | None:
        """Meet a size limit on an independent set or a packing by Lagrangian pricing.

        Return the reason to stop, or None if this does not apply or leaves a problem to search.
        """
        problem, options = self._progress.problem, (self._method, self._n_jobs, self._seed)
        has_conflicts = isinstance(problem.graph.edges, Complement | SetFamily)
        if not (has_conflicts and problem.is_sized and self._method in MIXED_METHODS):
            return None
        return SizePricing(
            self._progress,
            lambda priced_progress, effort: Driver(priced_progress, *options, effort).run(),
        ).run()

    def _pack_sets(self) -> StopReason | None:
        """Search a family of sets until so few useful sets remain that their conflicts are listed.

        Return the reason to stop, or None to go on. Other kinds of graph are passed over.
        """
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
            self._switch_problem(
                progress.problem.keep_nodes(progress.problem.graph.node_weight > 0)
            )
            if progress.problem.graph.n_nodes > _SMALL.max_nodes:
                schedule = SetSchedule(progress.problem, self._method, self._n_jobs, self._seed)
                if reason := self._run_schedule(schedule):
                    return reason
                is_useful = schedule.find_useful_sets(progress.get_weight_to_beat())
                self._switch_problem(
                    progress.problem._replace(initial=self._best_clique).keep_nodes(is_useful)
                )
        self._switch_problem(
            progress.problem._replace(graph=convert_sets_to_complement(progress.problem.graph))
        )
        return None

    def _search_small(self) -> StopReason | None:
        """Try the plain branch and bound on a small graph. Return the reason to stop, or None."""
        problem = self._progress.problem
        if not SmallSchedule.is_suitable(problem, self._method):
            return None
        return self._run_schedule(SmallSchedule(problem.graph))

    def _start_greedily(self) -> StopReason | None:
        """Find a greedy independent set before presolve. Return the reason to stop, or None.

        Reductions may take seconds, and a run that is stopped during them should have a good set.
        """
        progress = self._progress
        if not needs_greedy_start(progress.problem, self._method, progress.limits.seconds):
            return None
        has_improved = self._offer_greedy_clique()
        progress.tighten_bound(compute_trivial_bound(progress.problem.graph))
        return progress.find_stop_reason(has_improved=has_improved, has_stalled=False)

    def _offer_greedy_clique(self) -> bool:
        """Build a greedy clique, and return whether it became the incumbent.

        If so, later searches start from it.
        """
        progress, graph = self._progress, self._progress.problem.graph
        greedy = extend_clique(graph, NO_NODES, rank_nodes(graph), 0, graph.n_nodes)
        if has_improved := progress.offer_clique(greedy):
            progress.problem = progress.problem._replace(initial=greedy)
        return has_improved

    def _search_fully(self) -> StopReason | None:
        """Presolve if time allows, run the main schedule to the end, and return the reason to stop.

        Where group filling suits the problem, it takes turns with that schedule.
        """
        progress, unreduced = self._progress, self._progress.problem
        seconds = 0 if self._effort.is_quick else progress.limits.seconds
        if is_presolved := can_presolve(unreduced, self._method, seconds):
            seconds -= self._presolve()
        options = self._method, self._n_jobs, self._seed, seconds, progress.get_seconds_left
        schedule = Schedule(progress.problem, *options)
        if not (is_presolved and FillingSchedule.is_suitable(unreduced)):
            return self._run_schedule(schedule)
        filling = FillingSchedule(unreduced, self._n_jobs, self._seed)
        n_slices = _FILLING.first_turn
        while not (
            reason := self._run_schedule(schedule, n_slices) or self._fill_groups(filling, n_slices)
        ):
            n_slices *= 2
        return reason

    def _fill_groups(self, filling: FillingSchedule, n_other_slices: int) -> StopReason | None:
        """Give group filling a turn on the unreduced problem, then go back to the reduced one.

        The turn's length is a share of `n_other_slices`. Return the reason to stop, or None.
        """
        progress, reason = self._progress, None
        reduced, progress.problem = progress.problem, filling.problem
        new_incumbent, self._new_incumbent = self._new_incumbent, None
        if filling.is_promising(progress.get_weight_to_beat()):
            reason = self._run_schedule(filling, _FILLING.share * n_other_slices)
        progress.problem, self._new_incumbent = reduced, new_incumbent
        return reason

    def _switch_problem(self, problem: Problem) -> None:
        """Go on with another problem, and forget the cliques in the old one's node numbers."""
        self._new_incumbent, self._best_clique = None, problem.initial
        self._progress.begin_problem(problem)

    def _presolve(self) -> float:
        """Reduce an independent set problem, or prune a large sparse graph.

        Return the seconds spent. They are estimated from the work done, so that the clock cannot
        alter the search.
        """
        progress, problem, meter = self._progress, self._progress.problem, Meter()
        max_work = compute_presolve_budget(problem, progress.limits.seconds)

        def must_stop() -> bool:
            """Return whether presolve is out of work or time, or the callback asks to stop."""
            return (
                meter.work > max_work or progress.get_seconds_left() <= 0 or progress.run_callback()
            )

        if isinstance(problem.graph.edges, Complement):
            self._switch_problem(run_to_end(meter.run(presolve_problem(problem, must_stop))))
        elif (
            problem.graph.n_nodes >= _PRUNING.min_nodes
            and compute_density(problem.graph) < SPARSE_DENSITY
        ):
            self._switch_problem(prune_nodes(problem))
        return meter.work * _TIMING.seconds_per_work

    def _run_schedule(
        self, schedule: AnySchedule, max_slices: float = math.inf
    ) -> StopReason | None:
        """Run a schedule's slices.

        Return the reason to stop, or None if a limit on slices came first.
        """
        progress, n_jobs, n_slices = self._progress, schedule.n_jobs, 0
        progress.tighten_bound(schedule.compute_bound())
        with ThreadPoolExecutor(n_jobs - 1) if n_jobs > 1 else nullcontext() as threads:
            reason: StopReason | None = "proof" if progress.is_proved() else None
            while reason is None and n_slices < min(schedule.max_slices, max_slices):
                reason, n_slices = self._run_next_slices(schedule, threads), n_slices + 1
        return reason

    def _run_next_slices(
        self, schedule: AnySchedule, threads: ThreadPoolExecutor | None
    ) -> StopReason | None:
        """Run one slice on each thread, and return the reason to stop, or None to go on."""
        progress, n_jobs = self._progress, schedule.n_jobs
        searches = schedule.choose_next_searches(progress.get_weight_to_beat(), self._new_incumbent)
        self._running, self._new_incumbent = searches, None
        last_step = int(min(self._compute_stall_step(schedule), progress.limits.steps, NO_LIMIT))
        steps_left = last_step - progress.n_steps
        for_nodes = _SLICES.min_work_per_node * progress.problem.graph.n_nodes
        work = int(
            max(
                self._slice_work,
                min(for_nodes, _SLICES.max_work_per_second * progress.limits.seconds),
            )
        )
        self._slice_work = min(int(_SLICES.growth * self._slice_work), _SLICES.work)
        steps_before = _count_steps(searches)
        for worker, search in enumerate(searches):
            counters = search.monitor.counters
            counters.weight_to_beat = progress.get_weight_to_beat()
            counters.min_size = progress.problem.min_size
            counters.max_size = progress.problem.max_size
            # Compile on this thread, since only its compile time is taken off the run's clock.
            if threads and counters.step == 0:
                counters.work_left = 0
                search.run_slice()
            counters.step_limit = counters.step + (steps_left + n_jobs - 1 - worker) // n_jobs
            counters.work_left = work * (_SLICES.threaded_factor if threads else 1)
        futures = [threads.submit(other.run_slice) for other in searches[1:]] if threads else []
        try:
            searches[0].run_slice()  # on this thread, as the packing solver compiles as it goes
        finally:
            for future in futures:
                future.result()
        progress.n_steps += _count_steps(searches) - steps_before
        has_improved = self._collect_incumbents()
        progress.tighten_bound(schedule.compute_bound())
        progress.n_slices += 1
        is_enough = self._effort.is_enough(progress.n_slices)
        has_stalled = is_enough or progress.n_steps >= self._compute_stall_step(schedule)
        return progress.find_stop_reason(has_improved=has_improved, has_stalled=has_stalled)

    def _compute_stall_step(self, schedule: AnySchedule) -> float:
        """Return the step count at which the run will have stalled, unless it improves before."""
        patience, limits = schedule.get_patience(), self._progress.limits
        if schedule.may_give_up and limits.seconds == limits.steps == math.inf:
            patience = min(patience, _STALL.max_unlimited_steps)
        last_improvement = self._progress.incumbent.step
        return last_improvement + max(patience, last_improvement)

    def _collect_incumbents(self) -> bool:
        """Offer the searches' new cliques to the run, and return whether one was an improvement."""
        has_improved = False
        for monitor, _, _ in self._running:
            counters = monitor.counters
            if counters.has_new_incumbent:
                clique = monitor.incumbent[: counters.incumbent_size].astype(np.int64)
                steps_ago = int(counters.step - counters.incumbent_step)
                if self._progress.offer_clique(clique, steps_ago):
                    has_improved, self._new_incumbent, self._best_clique = True, clique, clique
                counters.has_new_incumbent = False
        return has_improved


def _count_steps(searches: list[Search]) -> int:
    """Return the steps that these searches have taken, in all."""
    return sum(int(search.monitor.counters.step) for search in searches)
