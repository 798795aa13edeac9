"""Searching on an executor's workers, which cannot talk to each other or be stopped.

So the run goes in rounds of seeded searches, each round from the best clique so far and longer
than the last. Between rounds it can report, end, or be interrupted.
"""

import copy
import math
from concurrent.futures import Executor

import numpy as np

from cliquekit.solvers.driver import MAX_UNLIMITED_PATIENCE, Driver
from cliquekit.solvers.result import Result, StopReason
from cliquekit.solvers.scoreboard import Limits, Scoreboard
from cliquekit.solvers.task import Task

_FIRST_ROUND_STEPS, _ROUND_GROWTH = 100_000, 3


def spread(
    board: Scoreboard, executor: Executor, method: str, n_jobs: int, seed: int | None
) -> Result:
    graph = copy.copy(board.task.graph)
    graph.labels = range(graph.n_nodes)  # the user's labels need not survive pickling
    task = Task(graph, board.task.max_size, np.sort, 0, board.task.initial)
    random, reason = np.random.default_rng(seed), None
    round_steps: float = _FIRST_ROUND_STEPS
    try:
        while reason is None:
            seeds = random.integers(2**63, size=n_jobs).tolist()
            task, reason = _round(board, executor, task, method, seeds, round_steps)
            # A proof cannot be carried over from one round to the next.
            round_steps *= math.inf if method == "exact" else _ROUND_GROWTH
    except KeyboardInterrupt:
        raise board.interruption() from None
    return board.result(reason)


def _round(
    board: Scoreboard, executor: Executor, task: Task, method: str, seeds: list[int], steps: float
) -> tuple[Task, StopReason | None]:
    limits, started, futures = board.limits, board.elapsed(), []
    results, has_improved = [], False
    try:
        for place, seed in enumerate(seeds):
            steps_left = limits.steps - board.n_steps
            share = (steps_left + place) // len(seeds) if steps_left < math.inf else math.inf
            target = limits.target - board.task.offset
            own = Limits(max(limits.seconds - started, 0), min(steps, share), target)
            futures.append(executor.submit(_search, task, method, own, seed))
        for future in futures:  # in a fixed order, so that ties go the same way in every run
            results.append(result := future.result())
            board.n_steps += result.steps
            board.set_clock(started + result.seconds_to_best)
            if board.offer(clique := np.array(result.nodes, np.int64)):
                task, has_improved = task._replace(initial=clique), True
            if result.stopped_by in ("proof", "target"):
                break
    finally:
        for future in futures:
            future.cancel()
    # As in a local run, the time that workers take to load and compile does not count.
    board.set_clock(started + max(result.seconds for result in results))
    board.tighten(min(result.upper_bound for result in results))
    has_stalled = all(result.stopped_by == "stalled" for result in results)
    if limits.seconds == limits.steps == math.inf:
        has_stalled |= steps > MAX_UNLIMITED_PATIENCE and not has_improved
    return task, board.verdict(has_improved=has_improved, has_stalled=has_stalled)


def _search(task: Task, method: str, limits: Limits, seed: int) -> Result:
    board = Scoreboard(task.graph, limits, None)
    board.begin(task)
    return Driver(board).run(method, 1, seed)
