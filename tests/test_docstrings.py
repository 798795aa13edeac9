"""Each public docstring names its parameters and its result, and has an example that runs."""

import doctest
import inspect
import re
from functools import partial

import pytest

from cliquekit import vision

from interface import parameters_of, public_objects
from scenes import SquareRecipe, learn_quickly, write_photos

pytestmark = pytest.mark.slow

PUBLIC = public_objects()


def sections_of(thing):
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(thing), flags=re.MULTILINE)
    return dict(zip(parts[0::2], parts[1::2], strict=True))


def entries_in(section):
    """The names that start a line, as in `gamma, degree : float`."""
    heads = re.findall(r"^([\w*][\w*, ]*?)(?: :.*)?$", section, re.MULTILINE)
    return {name.strip(" *") for head in heads for name in head.split(",")}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_parameters_and_the_result_are_described(name):
    thing = PUBLIC[name]
    sections = sections_of(thing)
    described = entries_in(sections.get("Parameters", "") + sections.get("Attributes", ""))
    wanted = {p.name for p in parameters_of(thing) or [] if not p.name.startswith("_")}
    assert wanted <= described
    if not inspect.isclass(thing):
        assert entries_in(sections.get("Parameters", "")) <= wanted
        returned = inspect.signature(getattr(thing, "fget", thing)).return_annotation
        assert returned is None or "Returns" in sections


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos")
    learn_quickly(monkeypatch)
    monkeypatch.setattr(vision, "discover", partial(vision.discover, recipe=SquareRecipe().recipe))
    text = sections_of(PUBLIC[name])["Examples"]
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    assert any(step.want for step in example.examples), "an example should show a result"
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(example).failed == 0
