import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before Numba loads: kernels compile afresh, and a stray index raises instead of corrupting.
# Parallel workers inherit the folder, and so share what is compiled.
IS_WORKER = "PYTEST_XDIST_WORKER" in os.environ
CACHES = os.environ["NUMBA_CACHE_DIR"] if IS_WORKER else tempfile.mkdtemp(prefix="cliquekit-tests-")
os.environ |= {"NUMBA_CACHE_DIR": CACHES, "NUMBA_BOUNDSCHECK": "1", "CLIQUEKIT_CACHE_DIR": CACHES}
os.environ["OMP_NUM_THREADS"] = "1"  # the workers have a core each

# A shell starts background jobs with Ctrl-C ignored, and child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    if not IS_WORKER:
        shutil.rmtree(CACHES, ignore_errors=True)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("CLIQUEKIT_DATA"):
        pytest.skip("CLIQUEKIT_DATA is not set")
    return Path(os.environ["CLIQUEKIT_DATA"])
