"""All that the solver takes from Numba beyond its user manual. No other module may.

tests/solvers/kernels/test_numba_internals.py says which part an upgrade has changed.
"""

import copy
import gc
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import numba
from numba import _dynfunc
from numba.core import caching, codegen, compiler
from numba.extending import intrinsic

# Kernels allocate nothing, so they can do without reference counts, which would otherwise be
# updated for every array in a NamedTuple at every call of a helper.
NO_REFERENCE_COUNTS = {"_nrt": False}
# Code for callers that never come would take time to compile.
NO_C_WRAPPER = {"no_cfunc_wrapper": True}
NO_PYTHON_WRAPPER = {"no_cpython_wrapper": True}

if numba.config.DISABLE_JIT:
    raise ImportError("cliquekit's solver runs only when compiled: unset NUMBA_DISABLE_JIT")


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's compiler, without the work that it repeats."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state = self.state
        state.typingctx, state.targetctx = copy.copy(state.typingctx), copy.copy(state.targetctx)
        state.typingctx.resolve_function_type = partial(
            _resolve_once, state.typingctx.resolve_function_type
        )
        state.targetctx.typing_context = state.typingctx
        state.library = _KernelLibrary(state.targetctx.codegen(), "kernel")
        state.library.enable_object_caching()


class InnerCompiler(KernelCompiler):
    """For a function that only kernels call: it makes LLVM's code, and stops there.

    Numba would also optimise that and make machine code of it, and then do both again for each
    caller, which has a copy of it.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        target = self.state.targetctx
        self.state.library = _InnerLibrary(target.codegen(), "inner")
        target.get_executable = lambda library, description, environment: _dynfunc.make_function(
            description.lookup_module(), description.qualname, "", 0, environment, (library,)
        )


_signatures: dict[Any, Any] = {}


def _resolve_once(resolve: Callable[..., Any], function: Any, kinds: Any, named: Any) -> Any:
    """Remember a call's signature. Numba tries every overload of an operator at each use of it."""
    if named or not all(isinstance(kind, numba.types.Type) for kind in kinds):
        return resolve(function, kinds, named)
    key = function, *kinds
    if _signatures.get(key) is None:
        _signatures[key] = resolve(function, kinds, named)
    return _signatures[key]


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """It skips a pass over each function, which the pass over the whole module repeats."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _InnerLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def checks_bounds() -> bool:
    return bool(numba.config.BOUNDSCHECK)


def cache_on_disk(compiled: Any, key: str) -> None:
    """Like `cache=True`, except that only code which was cached under the same `key` is loaded."""
    function = compiled.py_func
    cpu = zlib.crc32(repr(compiled.targetctx.codegen().magic_tuple()).encode())
    function.__qualname__ += f"_{key}_{cpu:x}"  # the cache's files are named after it
    with suppress(RuntimeError):  # no writable cache folder
        compiled._cache = _ForgivingCache(function)


def has_writable_cache(function: Callable[..., Any]) -> bool:
    try:
        caching.FunctionCache(function)
    except RuntimeError:
        return False
    return True


class _ReadableLocator:
    """Accepts a folder that cannot be written, if it already holds the function.

    Numba would pass it over, so what root compiled for an image would not serve its other users.
    """

    @classmethod
    def from_function(cls: Any, function: Any, source: str) -> Any:
        if writable := cast(Any, super()).from_function(function, source):
            return writable
        locator = cls(function, source)
        pattern = f"*.{function.__qualname__.rpartition('.')[2]}-*.nbi"
        is_set = bool(numba.config.CACHE_DIR) == issubclass(cls, caching.UserProvidedCacheLocator)
        with suppress(OSError):  # it cannot be entered either
            return locator if is_set and any(Path(locator.get_cache_path()).glob(pattern)) else None
        return None

    def get_source_stamp(self) -> int:
        """The key covers the source. Older Numbas take the file's time, which images round off."""
        return 0


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (
        type("Chosen", (_ReadableLocator, caching.UserProvidedCacheLocator), {}),
        type("InTree", (_ReadableLocator, caching.InTreeCacheLocator), {}),
        *caching.CompileResultCacheImpl._locator_classes,
    )


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk only costs a compile, where Numba's own cache raises."""

    _impl_class = _Storage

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
        # Compiling makes millions of objects, which the collector would walk again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return compile_afresh(*types)
        finally:
            if was_collecting:
                gc.enable()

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
