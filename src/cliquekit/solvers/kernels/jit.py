"""Decorators that compile and cache kernels with Numba, and mutable records for kernels to use.

A *kernel* is a compiled function that Python calls. It allocates no memory.
"""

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
    """Decorate a function that Python calls: compile it on first use, and cache it on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    internals.cache_on_disk(compiled, key=_hash_sources())
    internals.hook_compiling(compiled, around=exclude_from_timing, on_miss=_announce_compiling)
    return cast(_Function, compiled)


def has_writable_cache() -> bool:
    """Return whether Numba has a folder in which it can store compiled code."""
    return internals.has_writable_cache(kernel)


def helper(function: _Function) -> _Function:
    """Decorate a function that only compiled code calls: compile it, and inline it in its callers.

    Inlining avoids passing dozens of arrays at each call.
    """
    return cast(_Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """Decorate a long function that only compiled code calls: compile it without forced inlining.

    It is then optimised only once, which shortens compiling.
    """
    return cast(_Function, numba.njit(**_INNER_OPTIONS)(function))


def view_helper(function: _Function) -> _Function:
    """Decorate a function that returns an array slice to compiled code.

    This is like `helper`, but Numba inlines the function before it infers types, as a returned
    slice requires.
    """
    return cast(_Function, numba.njit(inline="always", **_OPTIONS)(function))


@numba.njit(fastmath={"reassoc", "contract"}, **_INNER_OPTIONS)  # type: ignore[untyped-decorator]
def dot(left: Any, right: Any) -> float:
    """Return the dot product of two vectors.

    This is the only sum that the compiler may reorder, which lets it use SIMD.
    """
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


def to_constants(params: _Record) -> _Record:
    """Convert a dataclass of parameters to a named tuple that kernels can read.

    Numba cannot read a dataclass, but compiles the fields of a global named tuple in as constants.
    """
    fields = vars(params)
    return cast(_Record, cast(Any, namedtuple)(type(params).__name__, fields)(**fields))


def new_record(layout: type[_Record]) -> _Record:
    """Return a zeroed NumPy record with the fields that the class `layout` annotates.

    Unlike those of a named tuple, its fields can be changed by a kernel.
    """
    return cast(_Record, np.zeros(1, _make_record_dtype(cast(type, layout)))[0])


@functools.cache
def _make_record_dtype(layout: type) -> np.dtype[Any]:
    """Build the structured dtype whose fields are the annotations of the class `layout`."""
    # `np.record` would not do: its attribute lookup is Python code. Numba runs that code at each
    # call of a kernel, and turns a Ctrl-C in it into an AttributeError.
    fields = layout.__annotations__
    record = type(
        layout.__name__, (np.void,), {name: _make_field_property(name) for name in fields}
    )
    return np.dtype((record, list(fields.items())), align=True)


def _make_field_property(name: str) -> property:
    """Return a property that reads and writes a record's field as an attribute."""
    return property(itemgetter(name), lambda record, value: setitem(record, name, value))


@functools.cache
def _hash_sources() -> str:
    """Return the cache key: a hash of all the solver's source files and the bounds-check setting.

    Numba checks only a kernel's own file, and would miss a changed helper or parameter.
    """
    digest = hashlib.sha256(str(internals.has_bounds_checks()).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class _CompileClock(threading.local):
    """Adds up the seconds that this thread spends compiling kernels or loading cached ones."""

    seconds = 0.0


compile_clock = _CompileClock()


@contextmanager
def exclude_from_timing() -> Iterator[None]:
    """Add the time spent in the block to `compile_clock`, so that a run's clock leaves it out.

    Compiling and late imports use this, as they are no part of the search. Blocks may nest.
    """
    seconds, start_time = compile_clock.seconds, time.perf_counter()
    try:
        yield
    finally:
        compile_clock.seconds = seconds + time.perf_counter() - start_time


@functools.cache
def _announce_compiling() -> None:
    """Log that the search is being compiled, once for each process."""
    logger.info("Compiling the search. This takes some seconds, on first use only.")
