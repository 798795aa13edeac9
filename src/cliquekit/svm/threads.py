"""Share blocks of rows among threads.

Results come back in order, so they do not depend on the number of threads.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import TypeVar

from joblib import cpu_count

from cliquekit._io.blas import limit_blas_to_one_thread

_MAX_TASKS = 64

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# The pool's own threads do not see the pool. So a task within a task runs in its own thread, and
# cannot deadlock by waiting for a free one.
_POOL: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
# The pool's threads do see this event, so that after Ctrl-C a long task ends at its next block.
_ABANDONED: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `map_in_threads` use `n_jobs` threads within a `with` block.

    None is one thread, -1 one for each core, and -2 one fewer.
    """
    n_threads = cpu_count() + 1 + n_jobs if n_jobs and n_jobs < 0 else n_jobs or 1
    pool, abandoned = None, threading.Event()
    if n_threads > 1:
        pool = ThreadPoolExecutor(n_threads, initializer=_start_thread, initargs=(abandoned,))
    token = _POOL.set(pool)
    try:
        # NumPy and SciPy each bring a pool of BLAS threads, which spin while the other one works.
        # On these small products that makes two of those threads three times slower than one.
        with limit_blas_to_one_thread():
            yield
    finally:
        _POOL.reset(token)
        abandoned.set()
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)


def _start_thread(abandoned: threading.Event) -> None:
    _POOL.set(None)  # a free-threaded Python copies the parent's context to a new thread
    _ABANDONED.set(abandoned)


def map_in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Apply `function` to each item, on the threads of `use_threads`. Yield results in order."""
    if (abandoned := _ABANDONED.get()) and abandoned.is_set():
        raise CancelledError
    pool, all_items = _POOL.get(), list(items)
    if not pool or len(all_items) < 2:
        return map(function, all_items)
    # Handing a task to a thread costs as much as a small block does, so many go in one task.
    task_size = -(-len(all_items) // _MAX_TASKS)
    tasks = [all_items[start : start + task_size] for start in range(0, len(all_items), task_size)]
    return chain.from_iterable(pool.map(lambda items: [*map(function, items)], tasks))


def run_in_threads(function: Callable[[_Item], object], items: Iterable[_Item]) -> None:
    """Call `function` on each item, on the threads of `use_threads`, and wait for all calls."""
    for _ in map_in_threads(function, items):
        pass
