"""The manual's examples run, its links lead somewhere, and its reference leaves nothing out."""

import re
import shlex
from functools import partial

import pytest

from cliquekit import vision

from helpers import PROJECT, python
from interface import MODULES, commands
from scenes import SquareRecipe, learn_quickly, write_photos

pytestmark = pytest.mark.slow

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


WITH_PYTHON = [page for page in PAGES if blocks(page, "python") and page.parent.name != "tutorials"]


@pytest.mark.parametrize("page", WITH_PYTHON, ids=lambda p: p.name)
def test_the_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos")
    learn_quickly(monkeypatch)
    monkeypatch.setattr(vision, "discover", partial(vision.discover, recipe=SquareRecipe().recipe))
    for example in blocks(page, "python"):
        exec(example, names := {})
        if page.name == "svm.md":
            assert names["model"].score(names["X"], names["y"]) > 0.96
        if "export(" in example:
            assert list(tmp_path.glob("*/yolo/data.yaml"))
        for promised in re.findall(r"print\(.*  # (.*)", example):
            assert promised in capsys.readouterr().out


def test_the_example_commands_are_understood():
    known, n_checked = dict(commands()), 0
    pages = (page for page in PAGES if page.name != "reference.md")
    for line in re.findall(r"cliquekit (.*)", "".join(b for p in pages for b in blocks(p, ""))):
        words = shlex.split(line, comments=True)
        name = tuple(words[: 2 if words[0] == "svm" else 1])
        known[name].make_context("cliquekit", words[len(name) :])
        n_checked += 1
    assert n_checked > 10


def test_the_reference_is_complete():
    reference = (PROJECT / "docs/reference.md").read_text("utf-8")
    for module in MODULES:
        for name in module.__all__:
            assert f"`{module.__name__.rpartition('.')[2]}.{name}`" in reference
            assert f"::: {module.__name__}.{name}\n" in (PROJECT / "docs/api.md").read_text("utf-8")
    for words, command in commands():
        usage = re.search(rf"^cliquekit {' '.join(words)} .*(\n .*)*", reference, re.MULTILINE)[0]
        flags = (option.opts for option in command.params if option.opts[0].startswith("-"))
        assert all(any(flag in usage for flag in spellings) for spellings in flags), words


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                assert anchor in anchors, (page.name, file, anchor)


@pytest.mark.parametrize("name", ["diverse_items", "map_labelling"])
def test_an_example_with_a_picture_has_a_proof(tmp_path, name):
    printed = python(PROJECT / f"examples/{name}.py", tmp_path / "picture.png").stdout
    assert "Proved optimal: True" in printed
    assert (tmp_path / "picture.png").exists()


def test_the_point_matching_example_keeps_just_the_right_matches():
    printed = python(PROJECT / "examples/point_matching.py").stdout
    assert "50 of the 50 kept matches are right" in printed
    assert "set: True" in printed


def test_the_independent_set_example_finds_support_vectors(tmp_path):
    finished = python(PROJECT / "examples/svm_as_independent_set.py", tmp_path / "picture.png")
    assert "36 rows, 18 of them" in finished.stdout, finished.stderr
    assert "36 are among" in finished.stdout
    assert (tmp_path / "picture.png").exists()
