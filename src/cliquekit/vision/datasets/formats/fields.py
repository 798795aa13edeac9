"""Build boxes, images and classes from the values in annotation files, for all the readers."""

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
    number_duplicate_names,
)
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

# Until an image is fitted to its photo, it has the size that its annotation states. These stand
# for an annotation with no size, and for one whose coordinates run from 0 to 1.
UNSTATED_SIZE, RELATIVE_SIZE = (0, 0), (1, 1)

# Tools write these values for every box. They are dropped on reading, and the writers restore them.
_DEFAULTS = {"difficult": 0, "truncated": 0, "iscrowd": 0, "pose": "Unspecified"}
_FLAGS = dict.fromkeys(("1", "1.0", "true"), 1) | dict.fromkeys(
    ("0", "0.0", "false", "no", "none", "unspecified", ""), 0
)


class NoAreaError(ValueError):
    """Raised for a box that could be read, but has no width or no height."""

    def __init__(self, xyxy: Sequence[float] = ()) -> None:
        super().__init__("the box has no area")
        self.xyxy = xyxy


class BoxErrorCollector:
    """Lets a reader go on after a bad box, which becomes a finding of its image."""

    def __init__(self) -> None:
        self._n_boxes, self._errors = 0, list[str]()

    @contextmanager
    def catch_errors(self, image: LabelledImage, file: Path, location: str) -> Iterator[None]:
        """Wrap the reading of one box, and turn an error into a "broken" finding of its image.

        `location` says where in `file` the box is, such as "line 3".
        """
        self._n_boxes += 1
        try:
            yield
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            finding = Finding(kind="broken", score=1, reason=f"{file.name}: {location}: {reason}")
            if not isinstance(error, NoAreaError):
                self._errors.append(f"{file}: {location}: {reason}")
            elif error.xyxy:
                finding["xyxy"] = [*error.xyxy]
            image.findings.append(finding)

    def check_error_rate(self) -> None:
        """Raise InputError if half of the boxes or more were unreadable.

        The files are then probably not in this format at all.
        """
        if self._errors and 2 * len(self._errors) >= self._n_boxes:
            raise InputError(self._errors[0])


def parse_numbers(
    values: Any, error_prefix: str = "a box needs four", count: int = 4
) -> list[float]:
    """Convert `values`, which may be text, to exactly `count` finite floats. Raise ValueError."""
    with suppress(TypeError, ValueError):
        numbers = [*map(float, values)]
        if len(numbers) == count and all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(f"{error_prefix} finite numbers, not {str(values)[:60]}")


def parse_polygon(values: Sequence[Any]) -> shapes.Polygon:
    """Convert x, y, x, y and so on to finite floats. Raise ValueError unless they come in pairs."""
    return parse_numbers(values, "a polygon needs pairs of", max(len(values) // 2 * 2, 2))


def parse_size(width: Any, height: Any) -> tuple[int, int]:
    """Parse an image's width and height. Return `UNSTATED_SIZE` if they are missing or unusable."""
    with suppress(TypeError, ValueError):
        size = int(float(width)), int(float(height))
        return size if min(size) > 0 and size != RELATIVE_SIZE else UNSTATED_SIZE
    return UNSTATED_SIZE


def enclose_points(points: Sequence[float]) -> tuple[float, ...]:
    """Return the bounding box of the points x, y, x, y and so on.

    This also orders a box's two corners, which tools swap if it was dragged upwards.
    """
    xs, ys = points[0::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def make_box(
    class_index: int, xyxy: Sequence[float], attributes: dict[str, Any], shape: Shape | None = None
) -> Box:
    """Build a person's checked box from the values in an annotation.

    A score, a track and a rotation are moved from the attributes into the box, and attributes with
    default values are dropped. Raise NoAreaError if the box is empty.
    """
    for flag in _DEFAULTS.keys() & attributes.keys() - {"pose"}:
        attributes[flag] = _FLAGS.get(str(attributes[flag]).lower(), attributes[flag])
    attributes = {k: v for k, v in attributes.items() if k not in _DEFAULTS or _DEFAULTS[k] != v}
    if any(type(value) in (dict, list) for value in attributes.values()):
        check_nesting(attributes)
    nested, shape = attributes.get("attributes"), shape or Shape()
    if (
        isinstance(nested, dict)
        and _is_finite_number(degrees := nested.get("rotation"))
        and degrees
    ):
        del nested["rotation"]
        if not shape.get("polygons") or all(map(shapes.is_rectangle, shape["polygons"])):
            polygon = shapes.rotate_polygon(shapes.list_corners(xyxy), degrees)
            shape |= {"polygons": [polygon], "unturned": [*xyxy, degrees]}
            xyxy = enclose_points(polygon)
    if not (xyxy[0] < xyxy[2] and xyxy[1] < xyxy[3]):
        raise NoAreaError(xyxy)
    box = Box(class_index, tuple(xyxy), checked=True, author="person", attributes=attributes)
    box.shape = shape | {"xyxy": [*xyxy]} if shape else None
    if _is_finite_number(attributes.get("score")):
        box.score = float(attributes.pop("score"))
    if type(attributes.get("track_id")) is int:
        box.track = attributes.pop("track_id")
    return box


def _is_finite_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def make_image(
    path: Path, size: tuple[int, int], split: str | None, attributes: dict[str, Any]
) -> LabelledImage:
    """Build a done image with no boxes yet. `path` is a guess that pairing.py resolves later."""
    check_nesting(attributes)
    return LabelledImage(
        path.as_posix(), None, *size, [], done=True, split=split, attributes=attributes
    )


class NamedClasses:
    """Collects the classes of a format whose boxes have a class name but no id."""

    def __init__(self, listed_classes: Sequence[Category]) -> None:
        self._listed_classes, self._numbers = [*listed_classes], dict[str, int]()

    def register_name(self, name: Any) -> int:
        """Return a provisional number for a class name, which `build_dataset` later replaces."""
        if not (name := normalise_name(str(name or ""))):
            raise ValueError("the box has no class")
        return self._numbers.setdefault(name, len(self._numbers))

    def build_dataset(self, images: list[LabelledImage]) -> Labels:
        """Build the data set, and replace each box's provisional class number by its final index.

        The listed classes come first. Any others follow in the order of their names.
        """
        listed_names = {normalise_name(category.name) for category in self._listed_classes}
        names = sorted(
            self._numbers.keys() - listed_names,
            key=lambda name: (float(name) if name.isdecimal() else math.inf, name),
        )
        classes = number_duplicate_names(self._listed_classes) + [
            Category(*pair) for pair in enumerate(names, len(self._listed_classes))
        ]
        if len(classes) > MAX_CLASS_ID + 1:
            raise InputError(f"a data set may have {MAX_CLASS_ID + 1:,} classes at most")
        index_of_name = {
            normalise_name(category.name): n for n, category in reversed([*enumerate(classes)])
        }
        final_indices = [index_of_name[name] for name in self._numbers]
        for box in (box for image in images for box in image.boxes):
            box.object = final_indices[box.object]
        return build_dataset(classes, images)


def build_dataset(classes: list[Category], images: list[LabelledImage]) -> Labels:
    """Build `Labels` from classes and images, renumbering the boxes' classes in place.

    Classes with the same name become one, with the id of one that has boxes. A list of names has a
    number as the placeholder for each id without a class; unused placeholders are dropped.
    """
    boxes = [box for image in images for box in image.boxes]
    used_classes, index_of_name = {box.object for box in boxes}, dict[str, int]()
    has_names = any(category.name != str(category.id) for category in classes)
    for number in sorted(range(len(classes)), key=lambda number: number not in used_classes):
        is_gap = has_names and classes[number].name == str(classes[number].id)
        if number in used_classes or not is_gap or number == len(classes) - 1:
            index_of_name.setdefault(normalise_name(classes[number].name), number)
    names = dict.fromkeys(normalise_name(category.name) for category in classes)
    unique_classes, _ = join_classes(
        [], [classes[index_of_name[name]] for name in names if name in index_of_name]
    )
    _, numbers = join_classes(unique_classes, classes)
    for box in boxes:
        box.object = numbers[box.object]
    return Labels(
        None, [category.name for category in unique_classes], {}, images, classes=unique_classes
    )


def record_format(labels: Labels, format_name: str, attributes: dict[str, Any]) -> Labels:
    """Return a copy that records its format, with the attributes of the whole data set."""
    check_nesting(attributes)
    return replace(labels, attributes={format_name: attributes})
