"""Running searches in short slices, to watch the clock, report progress and see Ctrl-C.

Threads go in lockstep, one slice each, and compare their cliques in between. So a run with
several threads repeats exactly too.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np

from cliquekit.solvers.ledger import NO_LIMIT, Search
from cliquekit.solvers.plans import Plan
from cliquekit.solvers.result import Result, StopReason
from cliquekit.solvers.scoreboard import Scoreboard

# A few milliseconds. A slice is measured in work, so the clock cannot alter a search's path.
_SLICE_WORK = 1_000_000
# The first slices are shorter, so that an easy graph soon meets the search that suits it.
_FIRST_SLICE_WORK, _SLICE_GROWTH = 200_000, 1.1
# Threads lose time at the end of each slice, and weighing a clique takes time for each node.
_THREADED_SLICES, _SLICE_WORK_PER_NODE = 5, 20
# With no limit of any kind, a local search must still end: about a minute after its last success.
MAX_UNLIMITED_PATIENCE = 50_000_000


class Driver:
    """One run in this process."""

    def __init__(self, board: Scoreboard) -> None:
        self._board = board
        self._slice_work = _FIRST_SLICE_WORK
        self._running: list[Search] = []

    def run(self, method: str, n_jobs: int, seed: int | None) -> Result:
        board = self._board
        try:
            plan = Plan(board.task, method, n_jobs, seed, board.limits.seconds)
            if plan.task is not board.task:
                board.begin(plan.task)
            board.tighten(plan.bound())
            with ThreadPoolExecutor(n_jobs) if n_jobs > 1 else nullcontext() as threads:
                reason: StopReason | None = "proof" if board.is_proved() else None
                while reason is None:
                    reason = self._advance(plan, threads)
            return board.result(reason)
        except KeyboardInterrupt:
            self._collect()
            raise board.interruption() from None

    def _advance(self, plan: Plan, threads: ThreadPoolExecutor | None) -> StopReason | None:
        """Run one slice on each thread, and say why the run is over, if it is."""
        board, n_jobs = self._board, plan.n_jobs
        self._running = searches = plan.next_searches(board.weight_to_beat())
        steps_left = int(min(self._stall_step(plan), board.limits.steps, NO_LIMIT)) - board.n_steps
        work = max(self._slice_work, _SLICE_WORK_PER_NODE * board.task.graph.n_nodes)
        self._slice_work = min(int(_SLICE_GROWTH * self._slice_work), _SLICE_WORK)
        steps_before = sum(int(search.ledger.tally.step) for search in searches)
        for worker, search in enumerate(searches):
            tally = search.ledger.tally
            tally.weight_to_beat, tally.max_size = board.weight_to_beat(), board.task.max_size
            if threads and tally.step == 0:  # compiles on this thread, whose clock knows of it
                tally.work_left = 0
                search.run_slice()
            tally.step_limit = tally.step + (steps_left + n_jobs - 1 - worker) // n_jobs
            tally.work_left = work * (_THREADED_SLICES if threads else 1)
        list((threads.map if threads else map)(lambda search: search.run_slice(), searches))
        board.n_steps += sum(int(search.ledger.tally.step) for search in searches) - steps_before
        has_improved = self._collect()
        board.tighten(plan.bound())
        has_stalled = board.n_steps >= self._stall_step(plan)
        return board.verdict(has_improved=has_improved, has_stalled=has_stalled)

    def _stall_step(self, plan: Plan) -> float:
        patience, limits, best = plan.patience(), self._board.limits, self._board.best
        if plan.may_give_up and limits.seconds == limits.steps == math.inf:
            patience = min(patience, MAX_UNLIMITED_PATIENCE)
        return best.step + max(patience, best.step)

    def _collect(self) -> bool:
        """Pass on the kernels' best cliques, and return whether one was an improvement."""
        has_improved = False
        for ledger, _, _ in self._running:
            tally = ledger.tally
            if tally.has_news:
                clique = ledger.best_nodes[: tally.best_size].astype(np.int64)
                has_improved |= self._board.offer(clique, int(tally.step - tally.best_step))
                tally.has_news = False
        return has_improved
