"""Computations in Python that pause every few milliseconds, as a kernel does after a slice."""

import heapq
import math
from collections.abc import Generator, Iterable
from typing import TypeVar

_Returned = TypeVar("_Returned")
# At each pause it yields the work that it has done since the last.
Task = Generator[int, None, _Returned]


class Meter:
    """Adds up the work of the tasks that run through it."""

    work = 0

    def run(self, task: Task[_Returned]) -> Task[_Returned]:
        while True:
            try:
                work = next(task)
            except StopIteration as end:
                returned: _Returned = end.value
                return returned
            self.work += work
            yield work


def finish(task: Task[_Returned]) -> _Returned:
    while True:
        try:
            next(task)
        except StopIteration as end:
            returned: _Returned = end.value
            return returned


def run_for(task: Task[None], max_work: float) -> Task[int]:
    """Run a task until it has done this much work, or ends. Return the work; it can go on later."""
    total = 0
    while total < max_work and (work := next(task, None)) is not None:
        total += work
        yield work
    return total


def in_turn(tasks: Iterable[tuple[int, Task[None]]], max_open: float = math.inf) -> Task[None]:
    """Run the open task that has done the least work. Each comes with a handicap, in work."""
    waiting, now = enumerate(tasks), 0
    queue: list[tuple[int, int, Task[None]]] = []
    while True:
        if len(queue) < max_open and (new := next(waiting, None)):
            number, (handicap, task) = new
            heapq.heappush(queue, (now + handicap, number, task))
        elif not queue:
            return
        else:
            now, number, task = heapq.heappop(queue)
            if (work := next(task, None)) is not None:
                heapq.heappush(queue, (now + work, number, task))
                yield work
