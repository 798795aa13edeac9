"""A command and the library function behind it have the same defaults."""

import inspect

import pytest

import cliquekit as ck
from cliquekit import vision
from cliquekit.cli import audit, detect, discover, export, learn, solve

LIBRARY_NAMES = {"objects": "n_objects"}
# Here None stands for "not given", and the command passes the library's empty default.
LIST_OPTIONS = {"include", "exclude", "split"}


@pytest.mark.parametrize(
    ("command", "function"),
    [
        (audit.audit, vision.audit),
        (detect.detect, vision.Detector.detect),
        (discover.discover, vision.discover),
        (export.export, vision.Discovery.export),
        (learn.learn, vision.learn),
        (solve.solve, ck.solve),
    ],
)
def test_a_command_has_the_defaults_of_its_library_function(command, function):
    options = inspect.signature(command).parameters
    command_defaults = {
        LIBRARY_NAMES.get(name, name): option.default
        for name, option in options.items()
        if option.default is not option.empty
    }
    parameters = inspect.signature(function).parameters
    shared = (command_defaults.keys() & parameters.keys()) - LIST_OPTIONS
    assert shared
    assert {name: command_defaults[name] for name in shared} == {
        name: parameters[name].default for name in shared
    }
