"""Searching on an executor's workers, which cannot talk to each other or be stopped.

So the run goes in rounds of seeded searches. Each round starts from the incumbent, and is longer
than the last. Between rounds the run can report, end, or be interrupted.
"""

import copy
import math
from concurrent.futures import Executor, wait

import numpy as np

from cliquekit.solvers.params.running import RoundParams, StallParams
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.result import Result, StopReason
from cliquekit.solvers.running.driver import Driver
from cliquekit.solvers.running.incumbent import Limits, Progress

_ROUNDS, _STALL = RoundParams(), StallParams()


def solve_on_executor(
    progress: Progress, executor: Executor, method: str, n_jobs: int, seed: int | None
) -> Result:
    """Run ever longer rounds of `n_jobs` searches on an executor, and return the final result."""
    graph = copy.copy(progress.problem.graph)
    graph.labels = range(graph.n_nodes)  # the user's labels need not survive pickling
    problem = progress.problem._replace(graph=graph, lift=np.sort, offset=0)
    random, reason = np.random.default_rng(seed), None
    round_steps: float = _ROUNDS.first_steps
    try:
        while reason is None:
            seeds = random.integers(2**63, size=n_jobs).tolist()
            problem, reason = _run_round(progress, executor, problem, method, seeds, round_steps)
            # A partial proof cannot be carried from one round to the next, so "exact" has no step
            # limit after the first round.
            round_steps *= math.inf if method == "exact" else _ROUNDS.growth
    except KeyboardInterrupt:
        raise progress.make_interruption() from None
    return progress.make_result(reason)


def _run_round(
    progress: Progress,
    executor: Executor,
    problem: Problem,
    method: str,
    seeds: list[int],
    steps: float,
) -> tuple[Problem, StopReason | None]:
    """Run one search of up to `steps` steps for each seed, and merge the results into `progress`.

    Return the problem, with the best clique as its start, and the reason to stop, if there is one.
    """
    limits, start_time, futures = progress.limits, progress.clock.get_elapsed_seconds(), []
    results, has_improved = [], False
    try:
        for index, seed in enumerate(seeds):
            steps_left = limits.steps - progress.n_steps
            steps_share = (steps_left + index) // len(seeds) if steps_left < math.inf else math.inf
            target = limits.target - progress.problem.offset
            worker_limits = Limits(
                max(limits.seconds - start_time, 0), min(steps, steps_share), target
            )
            futures.append(executor.submit(_search_in_worker, problem, method, worker_limits, seed))
        for future in futures:  # in a fixed order, so that ties go the same way in every run
            while not wait([future], timeout=1).done:
                pass  # on Windows, Ctrl-C does not end a wait
            results.append(result := future.result())
            progress.n_steps += result.steps
            progress.clock.set_elapsed(start_time + result.seconds_to_best)
            if progress.offer_clique(clique := np.array(result.nodes, np.int64)):
                problem, has_improved = problem._replace(initial=clique), True
            if result.stopped_by in ("proof", "target"):
                break
    finally:
        for future in futures:
            future.cancel()
    # As in a local run, the time that workers take to load and compile does not count.
    progress.clock.set_elapsed(start_time + max(result.seconds for result in results))
    is_impossible = any(result.optimal and not result.feasible for result in results)
    progress.tighten_bound(
        -math.inf if is_impossible else min(worker_result.upper_bound for worker_result in results)
    )
    has_stalled = all(result.stopped_by == "stalled" for result in results)
    if limits.seconds == limits.steps == math.inf:
        has_stalled |= steps > _STALL.max_unlimited_steps and not has_improved
    return problem, progress.find_stop_reason(has_improved=has_improved, has_stalled=has_stalled)


def _search_in_worker(problem: Problem, method: str, limits: Limits, seed: int) -> Result:
    """Run one single-threaded search, and return its result. This is what a worker executes."""
    progress = Progress(problem.graph, limits, None)
    progress.begin_problem(problem)
    return Driver(progress, method, 1, seed).run()
