"""How kernels are compiled and cached, and the mutable records that they work on."""

import functools
import hashlib
import logging
import threading
import time
from collections import namedtuple
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import itemgetter, setitem
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from cliquekit.solvers.kernels import numba_internals as internals

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Record = TypeVar("_Record")

logger = logging.getLogger(__name__)

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "pipeline_class": internals.KernelCompiler,
    **internals.NO_REFERENCE_COUNTS,
    **internals.NO_C_WRAPPER,
}
_INNER_OPTIONS = (
    _OPTIONS | internals.NO_PYTHON_WRAPPER | {"pipeline_class": internals.InnerCompiler}
)


def kernel(function: _Function) -> _Function:
    """Compile, on first use and through the disk cache, a function that Python calls."""
    compiled = numba.njit(**_OPTIONS)(function)
    internals.cache_on_disk(compiled, key=_source_digest())
    internals.watch(compiled, around=not_timed, on_miss=_announce_compiling)
    return cast(_Function, compiled)


def has_writable_cache() -> bool:
    return internals.has_writable_cache(kernel)


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call. Inlining spares passing dozens of arrays."""
    return cast(_Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """Like `helper`, for a long function: left out of line, it is optimised only once."""
    return cast(_Function, numba.njit(**_INNER_OPTIONS)(function))


def view_helper(function: _Function) -> _Function:
    """Like `helper`, for a function that returns a slice: that needs inlining before typing."""
    return cast(_Function, numba.njit(inline="always", **_OPTIONS)(function))


@numba.njit(fastmath={"reassoc", "contract"}, **_INNER_OPTIONS)  # type: ignore[untyped-decorator]
def dot(left: Any, right: Any) -> float:
    """Dot product. It is the one sum that may be reordered, which lets it use SIMD."""
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


def constants(params: _Record) -> _Record:
    """Copy a dataclass for a module's kernels, which compile its fields in as constants.

    Numba does that for a global named tuple, and cannot read a dataclass.
    """
    fields = vars(params)
    return cast(_Record, cast(Any, namedtuple)(type(params).__name__, fields)(**fields))


def new_record(layout: type[_Record]) -> _Record:
    """Make a zeroed record with the fields that `layout` annotates, for kernels to change."""
    return cast(_Record, np.zeros(1, _record_dtype(cast(type, layout)))[0])


@functools.cache
def _record_dtype(layout: type) -> np.dtype[Any]:
    # Not `np.record`: its attribute lookup is Python code, which Numba runs at each call of a
    # kernel, and which turns a Ctrl-C into an AttributeError.
    fields = layout.__annotations__
    record = type(layout.__name__, (np.void,), {name: _field(name) for name in fields})
    return np.dtype((record, list(fields.items())), align=True)


def _field(name: str) -> property:
    return property(itemgetter(name), lambda record, value: setitem(record, name, value))


@functools.cache
def _source_digest() -> str:
    """Numba watches only a kernel's own file, and would miss a changed helper or parameter."""
    digest = hashlib.sha256(str(internals.checks_bounds()).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class _CompileClock(threading.local):
    """Adds up the seconds that this thread spends compiling kernels or loading cached ones."""

    seconds = 0.0


compile_clock = _CompileClock()


@contextmanager
def not_timed() -> Iterator[None]:
    """For compiling and late imports, which are no part of the search. Uses may nest."""
    seconds, started = compile_clock.seconds, time.perf_counter()
    try:
        yield
    finally:
        compile_clock.seconds = seconds + time.perf_counter() - started


@functools.cache
def _announce_compiling() -> None:
    logger.info("Compiling the search. This takes some seconds, on first use only.")
