"""Sharing blocks of rows among threads. Results come in order, so their number has no say."""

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

# The pool's own threads do not see it, so a task within a task cannot wait for a free thread.
_POOL: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
# They see this one, so that after Ctrl-C a long task ends at its next block.
_ABANDONED: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """None is one thread, -1 one for each core, and -2 one fewer."""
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
    _POOL.set(None)  # a free-threaded Python hands its context on
    _ABANDONED.set(abandoned)


def mapped(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    if (abandoned := _ABANDONED.get()) and abandoned.is_set():
        raise CancelledError
    pool, listed = _POOL.get(), list(items)
    if not pool or len(listed) < 2:
        return map(function, listed)
    # Handing a task to a thread costs as much as a small block does, so many go in one task.
    size = -(-len(listed) // _MAX_TASKS)
    tasks = [listed[start : start + size] for start in range(0, len(listed), size)]
    return chain.from_iterable(pool.map(lambda items: [*map(function, items)], tasks))


def for_each(function: Callable[[_Item], object], items: Iterable[_Item]) -> None:
    for _ in mapped(function, items):
        pass
