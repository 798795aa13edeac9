"""What the estimators' settings may be. scikit-learn keeps its own way of saying so private."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from cliquekit._io.errors import InputError

# What LIBSVM's estimators take, and these cannot.
_REASONS = {
    ("kernel", "sigmoid"): "the sigmoid kernel is indefinite, so the fit would have no minimum",
    ("kernel", "precomputed"): "a budget needs only a few columns of the matrix. Pass a function",
}


class Rule(NamedTuple):
    wording: str  # completes "C must be ..."
    accepts: Callable[[Any], bool]


def check(name: str, value: Any, rules: list[Rule]) -> None:
    if not any(rule.accepts(value) for rule in rules):
        allowed = " or ".join(rule.wording for rule in rules)
        reason = _REASONS.get((name, value)) if isinstance(value, str) else None
        raise InputError(
            f"{name} must be {allowed}, not {value!r}" + (f": {reason}" if reason else "")
        )


def one_of(*words: str) -> Rule:
    wording = " or ".join(map(repr, words))
    return Rule(wording, lambda value: isinstance(value, str) and value in words)


def instance_of(kind: Any, wording: str) -> Rule:
    return Rule(wording, lambda value: isinstance(value, kind))


def _number(wording: str, is_in_range: Callable[[Any], bool]) -> Rule:
    return Rule(wording, lambda value: isinstance(value, Real) and is_in_range(value))


FINITE = _number("a finite number", math.isfinite)
POSITIVE = _number("a finite number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = _number("a finite number from 0", lambda value: 0 <= value < math.inf)
SHARE = _number("above 0 and at most 1", lambda value: 0 < value <= 1)
UNLIMITED = _number("-1", lambda value: value == -1)
INFINITE = _number("inf", lambda value: value == math.inf)
COUNT = Rule("a whole number from 1", lambda value: isinstance(value, Integral) and int(value) >= 1)
SEED = Rule(
    "a whole number from 0 to 2**32 - 1",
    lambda value: isinstance(value, Integral) and 0 <= int(value) < 2**32,
)
BOOLEAN = instance_of(bool | np.bool_, "True or False")
JOBS = Rule("a whole number other than 0", lambda value: isinstance(value, Integral) and value != 0)
FUNCTION = Rule("a function", callable)
NONE = Rule("None", lambda value: value is None)
