"""A program written against any release keeps working: the interface may only grow."""

import json
from pathlib import Path

import pytest

import interface

RELEASES = sorted((Path(__file__).parents[1] / "stored").glob("release-*"))
TODAY = interface.describe()


def released(part):
    return [
        pytest.param(name, then, id=f"{folder.name} {name}")
        for folder in RELEASES
        for name, then in json.loads((folder / "interface.json").read_text("utf-8"))[part].items()
    ]


def test_there_is_a_release_to_hold_to():
    assert released("python")
    assert released("commands")


@pytest.mark.parametrize(("name", "then"), released("python"))
def test_a_released_name_takes_the_same_calls(name, then):
    now = TODAY["python"][name]
    assert now["positional"][: len(then["positional"])] == then["positional"]
    assert {key: now["defaults"].get(key, "gone") for key in then["defaults"]} == then["defaults"]
    added = now["defaults"].keys() - then["defaults"].keys()
    assert not [key for key in added if now["defaults"][key] == "required"]
    assert set(now["bases"]) >= set(then["bases"])


@pytest.mark.parametrize(("command", "then"), released("commands"))
def test_a_released_command_takes_the_same_flags(command, then):
    now = TODAY["commands"][command]
    for flag, old in then.items():
        new = now[flag]
        assert not new["choices"] or set() < set(old["choices"]) <= set(new["choices"]), flag
        assert new | {"choices": None} == old | {"choices": None}, flag
    assert not [flag for flag in now.keys() - then.keys() if now[flag]["default"] == "required"]
