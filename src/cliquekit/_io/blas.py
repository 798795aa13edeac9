"""Keeping BLAS to one thread for a while."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()


@contextmanager
def single_threaded_blas(**conditions: str) -> Iterator[None]:
    """Uses may overlap in threads: one that finds the limit set must not restore it later."""
    with _LOCK:
        libraries = _libraries().select(**conditions) if conditions else _libraries()
        paths = [each["filepath"] for each in libraries.info() if each["num_threads"] > 1]
        limit = libraries.select(filepath=paths).limit(limits=1)
    with limit:
        yield


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than a small prediction."""
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    return ThreadpoolController().select(user_api="blas")
