"""Limit the BLAS libraries to one thread temporarily."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()


@contextmanager
def limit_blas_to_one_thread(**conditions: str) -> Iterator[None]:
    """Limit BLAS to one thread inside the `with` block.

    `conditions` select among the libraries by their threadpoolctl attributes. A library that
    already has one thread is left alone: another thread's block may have set that limit, and this
    block must not restore it after that one has lifted it.
    """
    with _LOCK:
        libraries = (
            _find_blas_libraries().select(**conditions) if conditions else _find_blas_libraries()
        )
        paths = [library["filepath"] for library in libraries.info() if library["num_threads"] > 1]
        limit = libraries.select(filepath=paths).limit(limits=1)
    with limit:
        yield


@cache
def _find_blas_libraries() -> ThreadpoolController:
    """Return a controller of the loaded BLAS libraries.

    It is cached, because finding them takes longer than a small prediction.
    """
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    return ThreadpoolController().select(user_api="blas")
