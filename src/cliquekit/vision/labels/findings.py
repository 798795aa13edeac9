"""Labels that are probably wrong, as an image's record holds them."""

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
    """Classes go by their ids, which outlast a change of the list."""

    kind: Kind
    score: float  # from 0 to 1: how likely the fault is real
    xyxy: NotRequired[list[float]]  # of the box that it is about
    class_id: NotRequired[int]
    new_xyxy: NotRequired[list[float]]  # the suggested fix
    new_class_id: NotRequired[int]
    new_split: NotRequired[str]
    other: NotRequired[str]  # the path of the image that this one repeats
    reason: NotRequired[str]  # why an entry is broken
    state: NotRequired[Literal["accepted", "dismissed"]]  # left out while it is open


def read_finding(stored: dict[str, Any]) -> Finding:
    """Read a finding from result.json. Raises KeyError, TypeError or ValueError."""
    corners = (stored[key] for key in ("xyxy", "new_xyxy") if key in stored)
    if not all(len(xyxy) == 4 and all(map(math.isfinite, xyxy)) for xyxy in corners):
        raise ValueError("a finding's box needs four finite numbers")
    if stored["kind"] not in get_args(Kind) or not 0 <= stored["score"] <= 1:
        raise ValueError(f"a finding needs a score from 0 to 1, and a kind of {get_args(Kind)}")
    return cast(Finding, {**stored})
