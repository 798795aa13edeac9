import re
import zipfile

from hatchling.builders.wheel import WheelBuilder

import cliquekit

from helpers import PROJECT, python


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, cliquekit; print(*sys.modules)").stdout.split()
    assert "cliquekit" in loaded
    assert not {"numba", "torch", "sklearn"} & set(loaded)
    assert all(getattr(cliquekit, name).__name__ == name for name in cliquekit.__all__)


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    [wheel] = WheelBuilder(str(PROJECT)).build(directory=str(tmp_path), versions=["standard"])
    files = (
        path
        for path in (PROJECT / "src").rglob("*.*")
        if path.suffix not in (".pyc", ".nbi", ".nbc")
    )
    expected = {path.relative_to(PROJECT / "src").as_posix() for path in files}
    assert (
        {"cliquekit/vision/features/means.npz"} < expected <= set(zipfile.ZipFile(wheel).namelist())
    )


def run_example_in(page):
    [example] = re.findall(r"```python\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    return names


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_example_in("docs/cliques.md")["result"].weight == 6
    names = run_example_in("docs/svm.md")
    assert names["model"].score(names["X"], names["y"]) > 0.96


def test_the_point_matching_example_keeps_just_the_right_matches():
    printed = python(PROJECT / "examples/point_matching.py").stdout
    assert "50 of the 50 kept matches are right" in printed
    assert "set: True" in printed


def test_the_independent_set_example_finds_support_vectors(tmp_path):
    finished = python(PROJECT / "examples/svm_as_independent_set.py", tmp_path / "picture.png")
    assert "36 rows, 18 of them" in finished.stdout, finished.stderr
    assert "36 are among" in finished.stdout
    assert (tmp_path / "picture.png").exists()
