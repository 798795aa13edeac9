"""How kernels are compiled and cached, and the mutable records that they work on."""

import functools
import hashlib
import logging
import threading
import time
from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter, setitem
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Record = TypeVar("_Record")

logger = logging.getLogger(__name__)

_PACKAGE = "cliquekit.solvers."

# Kernels allocate nothing, so they can do without reference counts (`_nrt`), which would
# otherwise be updated for every array in a NamedTuple at every call of a helper.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile, on first use and through the disk cache, a function that Python calls."""
    # Numba watches only the function's own file. The name is part of the cache key, so this
    # makes it notice a changed helper in another file too.
    function.__qualname__ += f"_{_source_digest()}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable cache folder
        compiled._cache = _ForgivingCache(function)
    return cast(_Function, compiled)


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """What `cache=True` sets up, except that a damaged file or a full disk only costs a compile."""

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):
            super().save_overload(*entry)


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call. Inlining spares passing dozens of arrays."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(_Function, compiled)


def routine(function: _Function) -> _Function:
    """Like `helper`, for a long function: left out of line, it is optimised only once."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def view_helper(function: _Function) -> _Function:
    """Like `helper`, for a function that returns a slice: that needs inlining before typing."""
    return cast(_Function, numba.njit(inline="always", **_OPTIONS)(function))


@numba.njit(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, **_OPTIONS)  # type: ignore[untyped-decorator]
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
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class _CompileClock(event.Listener, threading.local):  # type: ignore[misc]
    """Adds up the seconds that this thread spends compiling kernels or loading cached ones."""

    seconds = 0.0
    _depth = 0

    def on_start(self, _: Any) -> None:
        if self._depth == 0:
            self._since = time.perf_counter()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.perf_counter() - self._since


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of a first run. Numba reports no compile event for cached code."""

    _is_due = True

    def on_start(self, compilation: Any) -> None:
        if self._is_due and compilation.data["dispatcher"].__module__.startswith(_PACKAGE):
            self._is_due = False
            logger.info("Compiling the search. This takes some seconds, on first use only.")

    def on_end(self, _: Any) -> None:
        pass


compile_clock = _CompileClock()
event.register("numba:compiler_lock", compile_clock)
event.register("numba:compile", _CompileNotice())
