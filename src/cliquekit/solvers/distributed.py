"""Searching on an executor's workers, which cannot talk to each other or be stopped.

So the run goes in rounds of seeded searches, each round from the incumbent and longer than
the last. Between rounds it can report, end, or be interrupted.
"""

import copy
import math
from concurrent.futures import Executor, wait

import numpy as np

from cliquekit.solvers.driver import Driver
from cliquekit.solvers.incumbent import Limits, Progress
from cliquekit.solvers.params import RoundParams, StallParams
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.result import Result, StopReason

_ROUNDS, _STALL = RoundParams(), StallParams()


def solve_on_executor(
    progress: Progress, executor: Executor, method: str, n_jobs: int, seed: int | None
) -> Result:
    graph = copy.copy(progress.problem.graph)
    graph.labels = range(graph.n_nodes)  # the user's labels need not survive pickling
    problem = progress.problem._replace(graph=graph, lift=np.sort, offset=0)
    random, reason = np.random.default_rng(seed), None
    round_steps: float = _ROUNDS.first_steps
    try:
        while reason is None:
            seeds = random.integers(2**63, size=n_jobs).tolist()
            problem, reason = _round(progress, executor, problem, method, seeds, round_steps)
            # A proof cannot be carried over from one round to the next.
            round_steps *= math.inf if method == "exact" else _ROUNDS.growth
    except KeyboardInterrupt:
        raise progress.interruption() from None
    return progress.result(reason)


def _round(
    progress: Progress,
    executor: Executor,
    problem: Problem,
    method: str,
    seeds: list[int],
    steps: float,
) -> tuple[Problem, StopReason | None]:
    limits, started, futures = progress.limits, progress.clock.elapsed(), []
    results, has_improved = [], False
    try:
        for place, seed in enumerate(seeds):
            steps_left = limits.steps - progress.n_steps
            share = (steps_left + place) // len(seeds) if steps_left < math.inf else math.inf
            target = limits.target - progress.problem.offset
            own = Limits(max(limits.seconds - started, 0), min(steps, share), target)
            futures.append(executor.submit(_search, problem, method, own, seed))
        for future in futures:  # in a fixed order, so that ties go the same way in every run
            while not wait([future], timeout=1).done:
                pass  # on Windows, Ctrl-C does not end a wait
            results.append(result := future.result())
            progress.n_steps += result.steps
            progress.clock.set(started + result.seconds_to_best)
            if progress.offer(clique := np.array(result.nodes, np.int64)):
                problem, has_improved = problem._replace(initial=clique), True
            if result.stopped_by in ("proof", "target"):
                break
    finally:
        for future in futures:
            future.cancel()
    # As in a local run, the time that workers take to load and compile does not count.
    progress.clock.set(started + max(result.seconds for result in results))
    is_impossible = any(result.optimal and not result.feasible for result in results)
    progress.tighten(-math.inf if is_impossible else min(each.upper_bound for each in results))
    has_stalled = all(result.stopped_by == "stalled" for result in results)
    if limits.seconds == limits.steps == math.inf:
        has_stalled |= steps > _STALL.max_unlimited_steps and not has_improved
    return problem, progress.stop_reason(has_improved=has_improved, has_stalled=has_stalled)


def _search(problem: Problem, method: str, limits: Limits, seed: int) -> Result:
    progress = Progress(problem.graph, limits, None)
    progress.begin(problem)
    return Driver(progress, method, 1, seed).run()
