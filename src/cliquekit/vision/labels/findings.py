"""Define an audit's findings, which are labels that are probably wrong, and validate them."""

import math
from typing import Any, Literal, NotRequired, TypedDict, cast, get_args

Kind = Literal[
    "missing_box",
    "spurious_box",
    "wrong_class",
    "loose_box",
    "duplicate_box",
    "duplicate_image",
    "leak",
    "broken",
]


class Finding(TypedDict):
    """A label or an image that is probably wrong, with a suggested fix if there is one.

    Classes are given by id, since their indices change when the list of classes does.
    """

    kind: Kind
    score: float  # from 0 to 1: how likely the fault is real
    xyxy: NotRequired[list[float]]  # of the box that it is about
    class_id: NotRequired[int]
    new_xyxy: NotRequired[list[float]]  # the suggested fix
    new_class_id: NotRequired[int]
    new_split: NotRequired[str]
    other: NotRequired[str]  # the path of the image that this one repeats
    reason: NotRequired[str]  # why an entry is broken
    state: NotRequired[Literal["accepted", "dismissed"]]  # absent until a person decides


def read_finding(entry: dict[str, Any]) -> Finding:
    """Validate and return a finding of result.json. Raise KeyError, TypeError or ValueError."""
    corners = (entry[key] for key in ("xyxy", "new_xyxy") if key in entry)
    if not all(len(xyxy) == 4 and all(map(math.isfinite, xyxy)) for xyxy in corners):
        raise ValueError("a finding's box needs four finite numbers")
    if entry["kind"] not in get_args(Kind) or not 0 <= entry["score"] <= 1:
        raise ValueError(f"a finding needs a score from 0 to 1, and a kind of {get_args(Kind)}")
    return cast(Finding, {**entry})
