"""The public interface that the manual must cover: names, parameters and commands."""

import inspect

import typer.main

import cliquekit
from cliquekit import cli, svm, vision

MODULES = (cliquekit, svm, vision)


def public_objects():
    """Map each dotted name to its object, with the methods and properties that cliquekit wrote."""
    found = {f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__}
    for owner, kind in [item for item in found.items() if inspect.isclass(item[1])]:
        for name, member in inspect.getmembers(kind):
            home = getattr(getattr(member, "fget", member), "__module__", None) or ""
            if not name.startswith("_") and home.startswith("cliquekit"):
                found[f"{owner}.{name}"] = member
    return found


def parameters_of(thing):
    """None for what cannot be called, or has no signature of its own."""
    try:
        return [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    except (TypeError, ValueError):
        return None


def commands(group=None, words=()):
    """Yield each command, after the words that call it."""
    for name, command in (group or typer.main.get_command(cli.app)).commands.items():
        is_group = hasattr(command, "commands")
        yield from commands(command, (*words, name)) if is_group else [((*words, name), command)]
