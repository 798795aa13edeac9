"""Each tutorial works from top to bottom, with the real networks, and prints what it shows."""

import re
import shlex
import warnings

import pytest

from cliquekit import InputError, cli

from helpers import PROJECT
from scenes import learn_quickly

pytestmark = pytest.mark.slow

TUTORIALS = sorted((PROJECT / "docs/tutorials").glob("*.md"))


def steps_in(page):
    """Yield each command or Python example, and the lines that the page shows of its output."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    for language, text in blocks:
        if language == "python":
            yield language, text, re.findall(r"print\(.*  # (.*)", text)
        elif language == "console":
            for step in text.split("$ ")[1:]:
                command, *shown = step.splitlines()
                yield language, command, shown


def run(command):
    """Run a cliquekit command in this process, which spares the imports."""
    program, *words = shlex.split(command)
    assert program == "cliquekit"  # a script of the source folder would be missing from a wheel
    assert not cli.app(words, program, standalone_mode=False)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_the_tutorial(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    learn_quickly(monkeypatch)
    for language, step, shown in steps_in(page):
        with warnings.catch_warnings(record=True, action="always") as caught:
            if language == "python":
                exec(step, {})
            else:
                run(step)
        lines = [*capsys.readouterr().out.splitlines(), *(f"warning: {w.message}" for w in caught)]
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, each) for each in lines), (step, line, lines)


@pytest.mark.parametrize(
    ("tutorial", "own_file"),
    [("cliques", "yields.csv"), ("labelling", "photos/mine.jpg"), ("auditing", "parts/data.yaml")],
)
def test_demo_leaves_the_users_files_alone(tutorial, own_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / own_file).parent.mkdir(exist_ok=True)
    (tmp_path / own_file).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=f"{own_file.split('/')[0]} exists"):
        run(f"cliquekit demo {tutorial}")
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / own_file).read_text() == "mine"


def test_demo_accepts_the_data_that_it_wrote_before(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("cliquekit demo labelling")
    (tmp_path / "photos/.DS_Store").touch()
    run("cliquekit demo camera")
    run("cliquekit demo camera")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"photos", "new-photos", "truth.json", "clip.mp4"}
