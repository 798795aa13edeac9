"""Check the estimators' settings against rules. scikit-learn's own rules are private."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from cliquekit._io.errors import InputError

# Why these estimators refuse some settings that scikit-learn's SVC takes.
_REASONS = {
    ("kernel", "sigmoid"): "the sigmoid kernel is indefinite, so the fit would have no minimum",
    ("kernel", "precomputed"): "a budget needs only a few columns of the matrix. Pass a function",
}


class Rule(NamedTuple):
    """A test of a setting's value, and its wording in the error message."""

    wording: str  # completes "C must be ..."
    accepts: Callable[[Any], bool]


def check(name: str, value: Any, rules: list[Rule]) -> None:
    """Raise InputError unless one of the rules accepts `value`."""
    if not any(rule.accepts(value) for rule in rules):
        allowed = " or ".join(rule.wording for rule in rules)
        reason = _REASONS.get((name, value)) if isinstance(value, str) else None
        raise InputError(
            f"{name} must be {allowed}, not {value!r}" + (f": {reason}" if reason else "")
        )


def one_of(*words: str) -> Rule:
    """Return a rule that accepts these strings."""
    wording = " or ".join(map(repr, words))
    return Rule(wording, lambda value: isinstance(value, str) and value in words)


def instance_of(kind: Any, wording: str) -> Rule:
    """Return a rule that accepts values of this type."""
    return Rule(wording, lambda value: isinstance(value, kind))


def _make_number_rule(wording: str, is_in_range: Callable[[Any], bool]) -> Rule:
    return Rule(wording, lambda value: isinstance(value, Real) and is_in_range(value))


FINITE = _make_number_rule("a finite number", math.isfinite)
POSITIVE = _make_number_rule("a finite number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = _make_number_rule("a finite number from 0", lambda value: 0 <= value < math.inf)
SHARE = _make_number_rule("above 0 and at most 1", lambda value: 0 < value <= 1)
UNLIMITED = _make_number_rule("-1", lambda value: value == -1)
INFINITE = _make_number_rule("inf", lambda value: value == math.inf)
COUNT = Rule("a whole number from 1", lambda value: isinstance(value, Integral) and int(value) >= 1)
SEED = Rule(
    "a whole number from 0 to 2**32 - 1",
    lambda value: isinstance(value, Integral) and 0 <= int(value) < 2**32,
)
BOOLEAN = instance_of(bool | np.bool_, "True or False")
JOBS = Rule("a whole number other than 0", lambda value: isinstance(value, Integral) and value != 0)
FUNCTION = Rule("a function", callable)
NONE = Rule("None", lambda value: value is None)
