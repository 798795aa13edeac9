"""All that the solver takes from Numba beyond its user manual. No other module may.

tests/solvers/kernels/test_numba_internals.py says which part an upgrade has changed.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, event
from numba.extending import intrinsic

# Kernels allocate nothing, so they can do without reference counts, which would otherwise be
# updated for every array in a NamedTuple at every call of a helper.
NO_REFERENCE_COUNTS = {"_nrt": False}
# Code for callers that never come would take time to compile.
NO_C_WRAPPER = {"no_cfunc_wrapper": True}
NO_PYTHON_WRAPPER = {"no_cpython_wrapper": True}


def checks_bounds() -> bool:
    return bool(numba.config.BOUNDSCHECK)


def cache_on_disk(compiled: Any, key: str) -> None:
    """Like `cache=True`, except that only code which was cached under the same `key` is loaded."""
    function = compiled.py_func
    function.__qualname__ += f"_{key}"  # the cache's files are named after it
    with suppress(RuntimeError):  # no writable cache folder
        compiled._cache = _ForgivingCache(function)


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk only costs a compile, where Numba's own cache raises."""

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


def watch_compiler(on_enter: Callable[[], None], on_leave: Callable[[], None]) -> None:
    """Call back, on its thread, around each compile or load from the cache. They nest."""
    event.register("numba:compiler_lock", _Listener(lambda _: on_enter(), on_leave))


def watch_compiles(on_compile: Callable[[str], None]) -> None:
    """Call back with the module of any function, a user's too, that is compiled and not loaded."""

    def on_start(data: Any) -> None:
        on_compile(data["dispatcher"].__module__ or "")  # what `exec` defines may have none

    event.register("numba:compile", _Listener(on_start, lambda: None))


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, on_start: Callable[[Any], None], on_end: Callable[[], None]) -> None:
        self._on_start, self._on_end = on_start, on_end

    def on_start(self, happening: Any) -> None:
        self._on_start(happening.data)

    def on_end(self, _: Any) -> None:
        self._on_end()


@intrinsic  # type: ignore[untyped-decorator]
def trailing_zeros(_: Any, word: Any) -> Any:
    """For kernels: LLVM's count, of a word that is not 0."""
    return word(word), lambda context, builder, _, words: builder.cttz(
        words[0], context.get_constant(numba.boolean, True)
    )


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, words: builder.ctpop(words[0])


@intrinsic  # type: ignore[untyped-decorator]
def leading_zeros(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, words: builder.ctlz(
        words[0], context.get_constant(numba.boolean, True)
    )
