import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before Numba loads: kernels compile afresh, and a stray index raises instead of corrupting.
NUMBA_CACHE = tempfile.mkdtemp(prefix="cliquekit-numba-")
os.environ |= {"NUMBA_CACHE_DIR": NUMBA_CACHE, "NUMBA_BOUNDSCHECK": "1"}

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    shutil.rmtree(NUMBA_CACHE, ignore_errors=True)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("CLIQUEKIT_DATA"):
        pytest.skip("CLIQUEKIT_DATA is not set")
    return Path(os.environ["CLIQUEKIT_DATA"])
