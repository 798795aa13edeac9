"""What the formats' readers share: making boxes, images and classes of what a file states."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets.documents import check_nesting
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import (
    MAX_CLASS_ID,
    Category,
    join_classes,
    normalise_name,
    tell_namesakes_apart,
)
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

# A data set's image has the size that its annotation states, until it is fitted to its photo.
UNSTATED_SIZE, RELATIVE_SIZE = (0, 0), (1, 1)

# Tools write these for every box, and the writers put them back.
_DEFAULTS = {"difficult": 0, "truncated": 0, "iscrowd": 0, "pose": "Unspecified"}
_FLAGS = dict.fromkeys(("1", "1.0", "true"), 1) | dict.fromkeys(
    ("0", "0.0", "false", "no", "none", "unspecified", ""), 0
)


class NoAreaError(ValueError):
    """A box was read, but covers nothing."""

    def __init__(self, xyxy: Sequence[float] = ()) -> None:
        super().__init__("the box has no area")
        self.xyxy = xyxy


class BoxReader:
    """Lets a reader go on after a bad box, which becomes a finding of its image."""

    def __init__(self) -> None:
        self._n_boxes, self._unreadable = 0, list[str]()

    @contextmanager
    def reading(self, image: LabelledImage, file: Path, place: str) -> Iterator[None]:
        self._n_boxes += 1
        try:
            yield
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            finding = Finding(kind="broken", score=1, reason=f"{file.name}: {place}: {reason}")
            if not isinstance(error, NoAreaError):
                self._unreadable.append(f"{file}: {place}: {reason}")
            elif error.xyxy:
                finding["xyxy"] = [*error.xyxy]
            image.findings.append(finding)

    def check(self) -> None:
        """Refuse labels of which half cannot be read, since they are then of another kind."""
        if self._unreadable and 2 * len(self._unreadable) >= self._n_boxes:
            raise InputError(self._unreadable[0])


def parse_numbers(values: Any, what: str = "a box needs four", count: int = 4) -> list[float]:
    """Read `count` numbers, which tools also write as text. Raises ValueError."""
    with suppress(TypeError, ValueError):
        numbers = [*map(float, values)]
        if len(numbers) == count and all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(f"{what} finite numbers, not {str(values)[:60]}")


def parse_polygon(values: Sequence[Any]) -> shapes.Polygon:
    return parse_numbers(values, "a polygon needs pairs of", max(len(values) // 2 * 2, 2))


def parse_size(width: Any, height: Any) -> tuple[int, int]:
    """Read an image's size, for which tools also write 0, or nothing."""
    with suppress(TypeError, ValueError):
        size = int(float(width)), int(float(height))
        return size if min(size) > 0 and size != RELATIVE_SIZE else UNSTATED_SIZE
    return UNSTATED_SIZE


def enclose_points(points: Sequence[float]) -> tuple[float, ...]:
    """Return the box around x, y, x, y and so on. Tools swap the ends of a box dragged upwards."""
    xs, ys = points[0::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def make_box(
    number: int, xyxy: Sequence[float], attributes: dict[str, Any], shape: Shape | None = None
) -> Box:
    """Make a data set's box. Its score, its track and its rotation may be among the attributes."""
    for flag in _DEFAULTS.keys() & attributes.keys() - {"pose"}:
        attributes[flag] = _FLAGS.get(str(attributes[flag]).lower(), attributes[flag])
    attributes = {k: v for k, v in attributes.items() if k not in _DEFAULTS or _DEFAULTS[k] != v}
    if any(type(value) in (dict, list) for value in attributes.values()):
        check_nesting(attributes)
    nested, shape = attributes.get("attributes"), shape or Shape()
    if isinstance(nested, dict) and _is_number(degrees := nested.get("rotation")) and degrees:
        del nested["rotation"]
        if not shape.get("polygons") or all(map(shapes.is_rectangle, shape["polygons"])):
            polygon = shapes.rotate_polygon(shapes.list_corners(xyxy), degrees)
            shape |= {"polygons": [polygon], "unturned": [*xyxy, degrees]}
            xyxy = enclose_points(polygon)
    if not (xyxy[0] < xyxy[2] and xyxy[1] < xyxy[3]):
        raise NoAreaError(xyxy)
    box = Box(number, tuple(xyxy), checked=True, author="person", attributes=attributes)
    box.shape = shape | {"xyxy": [*xyxy]} if shape else None
    if _is_number(attributes.get("score")):
        box.score = float(attributes.pop("score"))
    if type(attributes.get("track_id")) is int:
        box.track = attributes.pop("track_id")
    return box


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def make_image(
    path: Path, size: tuple[int, int], split: str | None, attributes: dict[str, Any]
) -> LabelledImage:
    """Make an image with no boxes yet. `path` is the best guess at its photo: see pairing.py."""
    check_nesting(attributes)
    return LabelledImage(
        path.as_posix(), None, *size, [], done=True, split=split, attributes=attributes
    )


class NamedClasses:
    """The classes of a format whose boxes name them, and have no id."""

    def __init__(self, listed: Sequence[Category]) -> None:
        self._listed, self._numbers = [*listed], dict[str, int]()

    def number_class(self, name: Any) -> int:
        if not (name := normalise_name(str(name or ""))):
            raise ValueError("the box has no class")
        return self._numbers.setdefault(name, len(self._numbers))

    def gather_dataset(self, images: list[LabelledImage]) -> Labels:
        """Classes that no list names follow the listed ones, in the order of their names."""
        listed = {normalise_name(each.name) for each in self._listed}
        names = sorted(
            self._numbers.keys() - listed,
            key=lambda name: (float(name) if name.isdecimal() else math.inf, name),
        )
        classes = tell_namesakes_apart(self._listed) + [
            Category(*each) for each in enumerate(names, len(self._listed))
        ]
        if len(classes) > MAX_CLASS_ID + 1:
            raise InputError(f"a data set may have {MAX_CLASS_ID + 1:,} classes at most")
        places = {normalise_name(each.name): n for n, each in reversed([*enumerate(classes)])}
        place_of = [places[name] for name in self._numbers]
        for box in (box for image in images for box in image.boxes):
            box.object = place_of[box.object]
        return gather_dataset(classes, images)


def gather_dataset(classes: list[Category], images: list[LabelledImage]) -> Labels:
    """Make a data set. Classes with the same name become one, under the id of one that is used.

    A list of names holds a number in the place of each id that has no class. Those are dropped.
    """
    boxes = [box for image in images for box in image.boxes]
    used, chosen = {box.object for box in boxes}, dict[str, int]()
    has_names = any(each.name != str(each.id) for each in classes)
    for number in sorted(range(len(classes)), key=lambda number: number not in used):
        is_gap = has_names and classes[number].name == str(classes[number].id)
        if number in used or not is_gap or number == len(classes) - 1:
            chosen.setdefault(normalise_name(classes[number].name), number)
    names = dict.fromkeys(normalise_name(each.name) for each in classes)
    distinct, _ = join_classes([], [classes[chosen[name]] for name in names if name in chosen])
    _, numbers = join_classes(distinct, classes)
    for box in boxes:
        box.object = numbers[box.object]
    return Labels(None, [each.name for each in distinct], {}, images, classes=distinct)


def keep_attributes(labels: Labels, kind: str, attributes: dict[str, Any]) -> Labels:
    """Note the data set's format, with what its files say about the whole."""
    check_nesting(attributes)
    return replace(labels, attributes={kind: attributes})
