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
COMPOSE_SCENES = """
import pathlib, sys
from cliquekit.demo.photos import compose_scenes
compose_scenes(pathlib.Path(sys.argv[1]))
"""


def main():
    """Install what the job named on the command line needs, and run that job."""
    if sys.version_info < (3, 11):  # noqa: UP036  (this script runs before anything checks it)
        sys.exit("cliquekit needs Python 3.11 or newer: run this script with one.")
    job, *options = sys.argv[1:] or [None]
    if job == "discover":
        install_project("demo")
        run_discover(options)
    elif job == "test":
        install_project("dev")
        run_python("-m", "pytest", "--numprocesses=2", "--dist=loadfile", *options, cwd=PROJECT)
    else:
        print(__doc__, file=sys.stderr)
        sys.exit(0 if job in ("-h", "--help") else 2)


def install_project(extra):
    """Install the project into .venv with the optional dependencies `extra`.

    Do nothing if that was already done for this folder and this pyproject.toml.
    """
    configuration = (PROJECT / "pyproject.toml").read_bytes() + os.fsencode(PROJECT)
    marker = ENVIRONMENT / f"installed-{extra}-{hashlib.sha256(configuration).hexdigest()[:12]}"
    if marker.exists():
        return
    print(f"Installing into {ENVIRONMENT}. PyTorch is large: allow some minutes.", file=sys.stderr)
    if not PYTHON.with_name("pip" + PYTHON.suffix).exists():
        # Link to the interpreter, as `python -m venv` does. A copy of a Python that uv or mise
        # installed could not find its standard library.
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    run_python("-m", "pip", "install", "--quiet", "--editable", f".[{extra}]", cwd=PROJECT)
    marker.touch()


def run_discover(options):
    """Run `cliquekit discover`, on generated demo photos if `options` name no path."""
    # A word is a path unless it is an option, or the value of the option before it.
    takes_value = [
        re.fullmatch(r"-o|--(?!(no-)?all-instances|masks|track)[\w-]+", word)
        for word in ["", *options]
    ]
    words = zip(options, takes_value, strict=False)
    if all(word.startswith("-") or is_value for word, is_value in words):
        run_python("-c", COMPOSE_SCENES, PROJECT / "demo")
        options = [PROJECT / "demo", *options]
    # The last -o counts, so the user's own overrides this one.
    run_python("-m", "cliquekit", "discover", "-o", "out", *options)


def run_python(*arguments, cwd=None):
    """Run the virtual environment's Python with `arguments`, and exit with its code if it fails."""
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
