import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not (shutil.which("node") or "CI" in os.environ), reason="it needs Node.js")
@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("state/*.test.js")), ids=lambda p: p.name
)
def test_the_pages_state_without_a_browser(file):
    run = subprocess.run(
        ["node", "--test", file], capture_output=True, encoding="utf-8", check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
