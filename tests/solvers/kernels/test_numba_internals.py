"""Each undocumented part of Numba that the solver uses still does what the solver needs."""

import re
from contextlib import contextmanager

import numba
import numpy as np
import pytest

from helpers import PROJECT


@contextmanager
def relying_on(what):
    try:
        from cliquekit.solvers.kernels import numba_internals

        yield numba_internals
    except Exception as error:
        pytest.fail(
            f"Numba {numba.__version__} has changed {what}: "
            f"adapt solvers/kernels/numba_internals.py. {error!r}"
        )


def new_function():
    def first(values):
        return values[0]

    return first


def test_reference_counts_can_be_turned_off():
    with relying_on("the option _nrt") as internals:
        compiled = numba.njit(**internals.NO_REFERENCE_COUNTS)(new_function())
        assert compiled(np.ones(1)) == 1
        with pytest.raises(Exception, match="NRT"):
            numba.njit(**internals.NO_REFERENCE_COUNTS)(lambda: np.empty(1))()


@pytest.mark.parametrize(
    ("option", "wrapper"), [("NO_C_WRAPPER", "@cfunc."), ("NO_PYTHON_WRAPPER", "@_ZN7cpython")]
)
def test_wrappers_can_be_left_out(option, wrapper):
    def code(**options):
        compiled = numba.njit("float64(float64[:])", **options)(new_function())
        return compiled.inspect_llvm(compiled.signatures[0])

    with relying_on("the options no_cfunc_wrapper and no_cpython_wrapper") as internals:
        assert wrapper in code()
        assert wrapper not in code(**getattr(internals, option))


def test_the_setting_for_bounds_checks_can_be_read():
    with relying_on("config.BOUNDSCHECK") as internals:
        assert internals.has_bounds_checks()  # conftest.py turns them on


def refuse_writing(**_):
    raise PermissionError


def test_the_cache_follows_its_key_forgives_damage_and_may_be_read_only(tmp_path, monkeypatch):
    def is_loaded(key):
        compiled = numba.njit(new_function())
        internals.cache_on_disk(compiled, key)
        assert compiled(np.ones(1)) == 1
        return bool(compiled.stats.cache_hits)

    with relying_on("FunctionCache, Dispatcher._cache or the names of cache files") as internals:
        monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
        assert [is_loaded(key) for key in "aab"] == [False, True, False]
        for index in tmp_path.rglob("*.nbi"):
            index.write_bytes(index.read_bytes()[:40])
        assert [is_loaded(key) for key in "aa"] == [False, True]
        monkeypatch.setattr("tempfile.TemporaryFile", refuse_writing)  # Numba's test of a folder
        assert [is_loaded(key) for key in "acc"] == [True, False, False]


def test_an_inner_function_is_optimised_only_in_its_caller():
    with relying_on("Compiler, JITCodeLibrary or get_executable") as internals:
        options = {"pipeline_class": internals.InnerCompiler, **internals.NO_PYTHON_WRAPPER}
        inner = numba.njit(**options, **internals.NO_C_WRAPPER)(new_function())
        outer = numba.njit(pipeline_class=internals.KernelCompiler)(lambda array: inner(array) + 1)
        assert outer(np.ones(1)) == 2
        compiled = inner.overloads[inner.signatures[0]]
        assert "alloca" in compiled.library.get_llvm_str()  # which any optimising would remove


def test_the_compiler_reports_its_work():
    @contextmanager
    def around():
        steps.append("enter")
        yield
        steps.append("leave")

    with relying_on("Dispatcher.compile or Dispatcher._compiler") as internals:
        compiled, steps = numba.njit(new_function()), []
        internals.hook_compiling(compiled, around, on_miss=lambda: steps.append("miss"))
        assert compiled(np.ones(1)) == compiled(np.ones(1)) == 1
        assert steps == ["enter", "miss", "leave"]


def test_bits_are_counted():
    with relying_on("how an intrinsic makes LLVM instructions") as internals:
        leading, trailing = internals.count_leading_zeros, internals.count_trailing_zeros
        assert numba.njit(lambda word: (leading(word), trailing(word)))(np.uint64(40)) == (58, 3)
        ones = internals.count_ones
        assert numba.njit(lambda word: ones(word))(np.uint64(2**63 + 40)) == 3


def test_no_other_module_reaches_into_numba():
    inner = re.compile(r"from numba\b|numba\.(?!njit\b)\w|_nrt|no_c\w+_wrapper")
    sources = (PROJECT / "src").rglob("*.py")
    assert [p.name for p in sources if inner.search(p.read_text("utf-8"))] == ["numba_internals.py"]
