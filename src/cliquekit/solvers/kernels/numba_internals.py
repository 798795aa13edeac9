"""Every use of Numba's undocumented parts. No other module may use them.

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
# Wrappers for calls from C or from Python take time to compile, so unused ones are left out.
NO_C_WRAPPER = {"no_cfunc_wrapper": True}
NO_PYTHON_WRAPPER = {"no_cpython_wrapper": True}

if numba.config.DISABLE_JIT:
    raise ImportError("cliquekit's solver runs only when compiled: unset NUMBA_DISABLE_JIT")


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's compiler, made faster by caching call signatures and skipping a redundant pass."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state = self.state
        state.typingctx, state.targetctx = copy.copy(state.typingctx), copy.copy(state.targetctx)
        state.typingctx.resolve_function_type = partial(
            _resolve_signature_once, state.typingctx.resolve_function_type
        )
        state.targetctx.typing_context = state.typingctx
        state.library = _KernelLibrary(state.targetctx.codegen(), "kernel")
        state.library.enable_object_caching()


class InnerCompiler(KernelCompiler):
    """A compiler for functions that only kernels call, which stops at unoptimised LLVM code.

    Numba would also optimise that code and turn it into machine code, and then do both again for
    the copy in each caller.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        target = self.state.targetctx
        self.state.library = _InnerLibrary(target.codegen(), "inner")
        target.get_executable = lambda library, description, environment: _dynfunc.make_function(
            description.lookup_module(), description.qualname, "", 0, environment, (library,)
        )


_signatures: dict[Any, Any] = {}


def _resolve_signature_once(
    resolve: Callable[..., Any], function: Any, argument_types: Any, keyword_types: Any
) -> Any:
    """Return the signature that Numba's `resolve` finds for a call, and cache it.

    Without the cache, Numba tries every overload of an operator at each use of it.
    """
    if keyword_types or not all(
        isinstance(argument_type, numba.types.Type) for argument_type in argument_types
    ):
        return resolve(function, argument_types, keyword_types)
    key = function, *argument_types
    if _signatures.get(key) is None:
        _signatures[key] = resolve(function, argument_types, keyword_types)
    return _signatures[key]


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A code library without the per-function pass, which the pass over the module repeats."""

    def _optimize_functions(self, module: Any) -> None:
        """Set the module's data layout, and skip Numba's optimisation of each function."""
        module.data_layout = self._codegen._data_layout


class _InnerLibrary(_KernelLibrary):
    """A code library that neither optimises its module nor turns it into machine code."""

    def _optimize_final_module(self) -> None:
        """Skip optimising: each kernel that calls this function optimises its own copy."""

    def _finalize_final_module(self) -> None:
        """Mark the library as finished, without generating machine code."""
        self._finalized = True


def has_bounds_checks() -> bool:
    """Return whether Numba is set to check array indices in compiled code."""
    return bool(numba.config.BOUNDSCHECK)


def cache_on_disk(compiled: Any, key: str) -> None:
    """Give a compiled function a disk cache, which loads only code stored under the same `key`.

    Otherwise this is like Numba's `cache=True`. Without a usable folder, nothing is cached.
    """
    function = compiled.py_func
    cpu = zlib.crc32(repr(compiled.targetctx.codegen().magic_tuple()).encode())
    function.__qualname__ += f"_{key}_{cpu:x}"  # the cache's files are named after it
    with suppress(RuntimeError):  # no writable cache folder
        compiled._cache = _ForgivingCache(function)


def has_writable_cache(function: Callable[..., Any]) -> bool:
    """Return whether Numba finds a writable folder in which to cache this function."""
    try:
        caching.FunctionCache(function)
    except RuntimeError:
        return False
    return True


class _ReadableLocator:
    """A mixin for Numba's cache locators that accepts a read-only folder with the function in it.

    Numba would skip such a folder, so code that root compiled into a container image would not
    serve the image's other users.
    """

    @classmethod
    def from_function(cls: Any, function: Any, source: str) -> Any:
        """Return a locator if its folder is writable or already has the function, or else None."""
        if writable_locator := cast(Any, super()).from_function(function, source):
            return writable_locator
        locator = cls(function, source)
        pattern = f"*.{function.__qualname__.rpartition('.')[2]}-*.nbi"
        matches_setting = bool(numba.config.CACHE_DIR) == issubclass(
            cls, caching.UserProvidedCacheLocator
        )
        with suppress(OSError):  # the folder may be unreadable too
            return (
                locator
                if matches_setting and any(Path(locator.get_cache_path()).glob(pattern))
                else None
            )
        return None

    def get_source_stamp(self) -> int:
        """Return a constant, since the cache key already covers the source.

        Older versions of Numba use the file's modification time, which container images round off.
        """
        return 0


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Numba's cache storage, which first tries the locators that accept read-only folders."""

    _locator_classes = (
        type("Chosen", (_ReadableLocator, caching.UserProvidedCacheLocator), {}),
        type("InTree", (_ReadableLocator, caching.InTreeCacheLocator), {}),
        *caching.CompileResultCacheImpl._locator_classes,
    )


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache in which a damaged file or a full disk only costs a compile. Numba's would raise."""

    _impl_class = _Storage

    def load_overload(self, *key: Any) -> Any:
        """Load cached code. If that fails, clear the function's cache and return None."""
        try:
            return super().load_overload(*key)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        """Store compiled code, and ignore any failure to do so."""
        with suppress(Exception):
            super().save_overload(*entry)


def hook_compiling(
    compiled: Any, around: Callable[[], AbstractContextManager[None]], on_miss: Callable[[], None]
) -> None:
    """Make a kernel compile or load inside the context `around`, and call `on_miss` if it compiles.

    Numba's own events would report every function of the process, the user's too.
    """
    load_or_compile, compile_afresh = compiled.compile, compiled._compiler.compile

    def load_in_context(signature: Any) -> Any:
        """Load the kernel from the cache, or compile it, inside the context `around`."""
        with around():
            return load_or_compile(signature)

    def announce_and_compile(*types: Any) -> Any:
        """Call `on_miss`, then compile the kernel with the garbage collector switched off."""
        on_miss()
        # Compiling makes millions of objects, which the collector would walk again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return compile_afresh(*types)
        finally:
            if was_collecting:
                gc.enable()

    compiled.compile, compiled._compiler.compile = load_in_context, announce_and_compile


@intrinsic  # type: ignore[untyped-decorator]
def count_trailing_zeros(_: Any, word: Any) -> Any:
    """Count the zero bits below the lowest set bit of a non-zero word. For compiled code only."""
    return word(word), lambda context, builder, _, words: builder.cttz(
        words[0], context.get_constant(numba.boolean, True)
    )


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_: Any, word: Any) -> Any:
    """Count the set bits of a word. For compiled code only."""
    return word(word), lambda _, builder, __, words: builder.ctpop(words[0])


@intrinsic  # type: ignore[untyped-decorator]
def count_leading_zeros(_: Any, word: Any) -> Any:
    """Count the zero bits above the highest set bit of a non-zero word. For compiled code only."""
    return word(word), lambda context, builder, _, words: builder.ctlz(
        words[0], context.get_constant(numba.boolean, True)
    )
