"""The public interface as plain data: names, signatures, commands and flags."""

import enum
import inspect
import typing

import typer.main

import cliquekit
from cliquekit import cli, svm, vision

MODULES = (cliquekit, svm, vision)
# Users get these from a Discovery, and never import them.
RECORDS = {name: getattr(vision.result, name) for name in ("Box", "LabelledImage", "Skipped")}


def public_objects():
    """Map each dotted name to its object, with the methods and properties that cliquekit wrote."""
    found = {f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__}
    found |= {f"cliquekit.vision.result.{name}": record for name, record in RECORDS.items()}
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


def describe():
    everything = [((), typer.main.get_command(cli.app)), *commands()]
    return {
        "python": {name: _describe_object(thing) for name, thing in public_objects().items()},
        "commands": {
            " ".join(["cliquekit", *words]): _describe_command(command)
            for words, command in everything
        },
    }


def _describe_object(thing):
    parameters = parameters_of(thing) or []
    bases = thing.__mro__[1:] if inspect.isclass(thing) else ()
    return {
        "positional": [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD],
        "defaults": {p.name: _default_of(p) for p in parameters},
        "bases": [base.__name__ for base in bases if base.__module__ == "builtins"],
    }


def _default_of(parameter):
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "any number"
    return "required" if parameter.default is parameter.empty else repr(parameter.default)


def _describe_command(command):
    described, n_arguments, hints = {}, 0, typing.get_type_hints(command.callback)
    for parameter in command.params:
        spellings = [*parameter.opts, *parameter.secondary_opts]
        if not spellings[0].startswith("-"):  # its name is never typed
            n_arguments += 1
            spellings = [f"argument {n_arguments}"]
        for spelling in spellings:
            described[spelling] = {
                "default": "required" if parameter.required else str(parameter.default),
                "takes a value": not getattr(parameter, "is_flag", False),
                "repeats": parameter.multiple or parameter.nargs != 1,
                "choices": _choices_in(hints[parameter.name]),
            }
    return described


def _choices_in(hint):
    """From the annotation, since typer's own record of them differs among its versions."""
    if isinstance(hint, enum.EnumType):
        return [member.value for member in hint]
    if isinstance(hint, str):  # one of a Literal's
        return [hint]
    return [choice for part in typing.get_args(hint) for choice in _choices_in(part)]
