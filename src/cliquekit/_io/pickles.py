"""Keeping users' pickles loadable. A pickle names each class by the module that held it."""

import sys
from collections.abc import Mapping
from importlib import import_module


def alias_modules(package: str, moved: Mapping[str, str]) -> None:
    """Let modules of `package` answer to the names that they had in a release, given as keys.

    Call it in the package's `__init__`, which pickle imports before it looks for the module.
    """
    for old, new in moved.items():
        sys.modules[f"{package}.{old}"] = import_module(f"{package}.{new}")
