import shutil
import sys
from pathlib import Path

import numba
import pytest
from numba.core import event

import cliquekit as ck

from helpers import first_search, python, random_problem

pytestmark = pytest.mark.slow

# The weight is 0, so only the small kernel of the bound has to compile.
SOLVE = """
import logging, cliquekit as ck
logging.basicConfig(level="INFO")
print(ck.solve(ck.Graph.from_edges([(0, 1)], node_weight=[-1, -1])).stopped_by)
"""


def test_cached_code_is_reused_until_a_kernel_file_changes_or_it_is_damaged(tmp_path):
    package = shutil.copytree(Path(ck.__file__).parent, tmp_path / "cliquekit")

    def compiles():
        finished = python("-c", SOLVE, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        assert finished.stdout == "proof\n", finished.stderr
        return "Compiling" in finished.stderr

    assert compiles()
    assert not compiles()
    for name in ("kernels/node_set.py", "params/running.py"):
        with (package / "solvers" / name).open("a") as source:
            source.write("# edited\n")
        assert compiles()
    for entry in (tmp_path / "cache").rglob("*.nbi"):
        entry.write_bytes(entry.read_bytes()[:40])
    assert compiles()


def test_works_with_nowhere_to_cache(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(ck.__file__).parent, tmp_path / "cliquekit", ignore=ignore)
    # A file in place of each cache folder stops root too, which permissions would not.
    for folder in list(package.glob("solvers/**/")):
        blocked = folder / "__pycache__"
        blocked.touch()
    nowhere = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    finished = python("-c", SOLVE, cwd=tmp_path, **nowhere)
    assert finished.stdout == "proof\n", finished.stderr


def test_numba_is_left_as_it_was_for_the_users_own_functions():
    ck.solve(random_problem(10, 0.5).graph())
    assert not any(event._registered.values())
    exec("def double(x): return 2 * x", names := {})
    assert (names["double"].__module__, numba.njit(names["double"])(4)) == (None, 8)


def test_disabling_numba_is_explained():
    assert "unset NUMBA_DISABLE_JIT" in python("-c", SOLVE, NUMBA_DISABLE_JIT="1").stderr


def test_calling_a_kernel_runs_no_python_code():
    # Numba cannot pass on a Ctrl-C that strikes in Python code while it unpacks the arguments.
    search = first_search(random_problem(20, 0.5).graph(), "tabu")
    search.run_slice()
    events = []
    sys.setprofile(lambda frame, event, _: events.append((event, frame.f_code.co_name)))
    search.run_slice()
    sys.setprofile(None)
    # From Python 3.12 on, the profiler is not told of the kernel itself.
    expected = ["_run_slice"] if sys.version_info < (3, 12) else []
    assert [name for event, name in events if event == "call"] == expected
