"""Set up a virtual environment in .venv, then run the main job or the tests in it.

python3 run.py discover [PHOTOS] [OPTIONS]   box the common object; without PHOTOS, in a demo
python3 run.py test [PYTEST OPTIONS]         run the tests
"""

import hashlib
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = PROJECT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main():
    if sys.version_info < (3, 11):  # noqa: UP036  (this script runs before anything checks it)
        sys.exit("cliquekit needs Python 3.11 or newer: run this script with one.")
    job, *options = sys.argv[1:] or [None]
    if job == "discover":
        install("demo")
        discover(options)
    elif job == "test":
        install("dev")
        python("-m", "pytest", "--numprocesses=2", "--dist=loadfile", *options, cwd=PROJECT)
    else:
        print(__doc__, file=sys.stderr)
        sys.exit(0 if job in ("-h", "--help") else 2)


def install(extra):
    """Install the project with `extra`, unless that was done for this folder and pyproject.toml."""
    recipe = (PROJECT / "pyproject.toml").read_bytes() + os.fsencode(PROJECT)
    receipt = ENVIRONMENT / f"installed-{extra}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if receipt.exists():
        return
    print(f"Installing into {ENVIRONMENT}. PyTorch is large: allow some minutes.", file=sys.stderr)
    if not PYTHON.with_name("pip" + PYTHON.suffix).exists():
        # As `python -m venv` does. A copy of uv's or mise's Python cannot find its library.
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    python("-m", "pip", "install", "--quiet", "--editable", f".[{extra}]", cwd=PROJECT)
    receipt.touch()


def discover(options):
    # A word is a path unless it is an option, or the value of the option before it.
    takes_value = [
        re.fullmatch(r"-o|--(?!(no-)?all-instances|masks|track)[\w-]+", word)
        for word in ["", *options]
    ]
    words = zip(options, takes_value, strict=False)
    if all(word.startswith("-") or is_value for word, is_value in words):
        python(PROJECT / "examples" / "demo_photos.py", PROJECT / "demo")
        options = [PROJECT / "demo", *options]
    # The last -o counts, so the user's own overrides this one.
    python("-m", "cliquekit", "discover", "-o", "out", *options)


def python(*arguments, cwd=None):
    with subprocess.Popen([PYTHON, *arguments], cwd=cwd) as child:
        while child.returncode is None:
            try:
                child.wait()
            except KeyboardInterrupt:
                continue  # the child got Ctrl-C too, and may be saving its results
    if child.returncode:
        sys.exit(child.returncode)


if __name__ == "__main__":
    main()
