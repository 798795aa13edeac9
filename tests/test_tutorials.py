"""Each tutorial works from top to bottom, with the real networks, and prints what it shows."""

import re
import runpy
import shlex
import sys
import warnings

import pytest

from cliquekit import cli

from helpers import PROJECT
from scenes import learn_quickly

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


def run(command, monkeypatch):
    """In this process, which spares the imports."""
    program, *words = shlex.split(command)
    if program == "python":
        monkeypatch.setattr(sys, "argv", words)
        runpy.run_path(PROJECT / words[0], run_name="__main__")
    else:
        assert not cli.app(words, program, standalone_mode=False)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_the_tutorial(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(PROJECT / "examples")
    learn_quickly(monkeypatch)
    for language, step, shown in steps_in(page):
        with warnings.catch_warnings(record=True, action="always") as caught:
            if language == "python":
                exec(step, {})
            else:
                run(step, monkeypatch)
        lines = [*capsys.readouterr().out.splitlines(), *(f"warning: {w.message}" for w in caught)]
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, each) for each in lines), (step, line, lines)
