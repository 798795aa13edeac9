"""Tasks: Python computations that pause every few milliseconds, as a kernel does after a slice."""

import heapq
import math
from collections.abc import Generator, Iterable
from typing import TypeVar

_Returned = TypeVar("_Returned")
# A generator that yields, at each pause, the work that it has done since the last one.
Task = Generator[int, None, _Returned]


class Meter:
    """Adds up the work of the tasks that run through it."""

    work = 0

    def run(self, task: Task[_Returned]) -> Task[_Returned]:
        """Run a task as part of another, adding its work to `self.work`, and return its result."""
        while True:
            try:
                work = next(task)
            except StopIteration as end:
                outcome: _Returned = end.value
                return outcome
            self.work += work
            yield work


def run_to_end(task: Task[_Returned]) -> _Returned:
    """Run a task without pausing, and return its result."""
    while True:
        try:
            next(task)
        except StopIteration as end:
            outcome: _Returned = end.value
            return outcome


def run_for(task: Task[None], max_work: float) -> Task[int]:
    """Run a task until it has done `max_work` or ends, and return the work done.

    It can be resumed.
    """
    total = 0
    while total < max_work and (work := next(task, None)) is not None:
        total += work
        yield work
    return total


def run_in_turns(tasks: Iterable[tuple[int, Task[None]]], max_open: float = math.inf) -> Task[None]:
    """Interleave tasks until all have ended, always advancing the one with the least work done.

    Each comes with a handicap: work that it counts as having done already. At most `max_open` are
    under way at once.
    """
    waiting, now = enumerate(tasks), 0
    queue: list[tuple[int, int, Task[None]]] = []
    while True:
        if len(queue) < max_open and (next_task := next(waiting, None)):
            number, (handicap, task) = next_task
            heapq.heappush(queue, (now + handicap, number, task))
        elif not queue:
            return
        else:
            now, number, task = heapq.heappop(queue)
            if (work := next(task, None)) is not None:
                heapq.heappush(queue, (now + work, number, task))
                yield work
