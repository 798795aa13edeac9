import tomllib
import zipfile

from hatchling.builders.wheel import WheelBuilder

import cliquekit

from helpers import PROJECT, python


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, cliquekit; print(*sys.modules)").stdout.split()
    assert "cliquekit" in loaded
    assert not {"numba", "torch", "sklearn"} & set(loaded)
    assert all(getattr(cliquekit, name).__name__ == name for name in cliquekit.__all__)


def test_the_command_tells_its_version():
    version = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert python("-m", "cliquekit", "--version").stdout == f"cliquekit {version}\n"


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    [wheel] = WheelBuilder(str(PROJECT)).build(directory=str(tmp_path), versions=["standard"])
    files = (
        path
        for path in (PROJECT / "src").rglob("*.*")
        if path.suffix not in (".pyc", ".nbi", ".nbc")
    )
    expected = {path.relative_to(PROJECT / "src").as_posix() for path in files}
    assert (
        {"cliquekit/vision/discovery/means.npz"}
        < expected
        <= set(zipfile.ZipFile(wheel).namelist())
    )
