"""All that the solver takes from Numba beyond its user manual. No other module may.

tests/solvers/kernels/test_numba_internals.py says which part an upgrade has changed.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import numba
from numba.core import caching
from numba.extending import intrinsic

# Kernels allocate nothing, so they can do without reference counts, which would otherwise be
# updated for every array in a NamedTuple at every call of a helper.
NO_REFERENCE_COUNTS = {"_nrt": False}
# Code for callers that never come would take time to compile.
NO_C_WRAPPER = {"no_cfunc_wrapper": True}
NO_PYTHON_WRAPPER = {"no_cpython_wrapper": True}

if numba.config.DISABLE_JIT:
    raise ImportError("cliquekit's solver runs only when compiled: unset NUMBA_DISABLE_JIT")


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


def watch(
    compiled: Any, around: Callable[[], AbstractContextManager[None]], on_miss: Callable[[], None]
) -> None:
    """Enter `around` to compile it or load it from the cache. Call `on_miss` before compiling.

    Numba's own events would report every function of the process, the user's too.
    """
    load_or_compile, compile_afresh = compiled.compile, compiled._compiler.compile

    def watched(signature: Any) -> Any:
        with around():
            return load_or_compile(signature)

    def announced(*types: Any) -> Any:
        on_miss()
        return compile_afresh(*types)

    compiled.compile, compiled._compiler.compile = watched, announced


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
