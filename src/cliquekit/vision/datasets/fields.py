"""What the formats' readers and writers share."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cliquekit.vision.labels.classes import Category, join_classes, normalise_name
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

Files = dict[str, str | Path]
"""The content of an export by relative path: text, or a file to copy."""

# A data set's image has the size that its annotation states, until it is fitted to its photo.
UNSTATED_SIZE, RELATIVE_SIZE = (0, 0), (1, 1)


def parse_corners(values: Any) -> tuple[float, ...]:
    """Read a box's four numbers, which tools also write as text. Raises ValueError."""
    with suppress(TypeError, ValueError):
        if len(numbers := tuple(map(float, values))) == 4 and all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(f"a box needs four finite numbers, not {values!r}")


def parse_size(width: Any, height: Any) -> tuple[int, int]:
    """Read an image's size, for which tools also write 0, or nothing."""
    with suppress(OverflowError, TypeError, ValueError):
        size = int(float(width)), int(float(height))
        return size if min(size) > 0 and size != RELATIVE_SIZE else UNSTATED_SIZE
    return UNSTATED_SIZE


def enclose_points(points: Sequence[float]) -> tuple[float, ...]:
    """Return the box around x, y, x, y and so on. Tools swap the ends of a box dragged upwards."""
    xs, ys = points[0::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def make_box(number: int, xyxy: tuple[float, ...], **flags: bool) -> Box:
    """Make a data set's box, with the `flags` that are set as its attributes."""
    attributes = {name: 1 for name, is_set in flags.items() if is_set}
    return Box(number, xyxy, checked=True, author="person", attributes=attributes)


def make_image(path: str, size: tuple[int, int], boxes: list[Box]) -> LabelledImage:
    return LabelledImage(path, None, *size, boxes, done=True)


def gather_dataset(classes: list[Category], images: list[LabelledImage]) -> Labels:
    """Make a data set. Classes with the same name become one, under the id of one that is used."""
    boxes = [box for image in images for box in image.boxes]
    used, chosen = {box.object for box in boxes}, dict[str, int]()
    for number in sorted(range(len(classes)), key=lambda number: number not in used):
        chosen.setdefault(normalise_name(classes[number].name), number)
    distinct, _ = join_classes([], [classes[number] for number in sorted(chosen.values())])
    _, numbers = join_classes(distinct, classes)
    for box in boxes:
        box.object = numbers[box.object]
    return Labels(None, [each.name for each in distinct], {}, images, classes=distinct)


def locate_file(dataset: Labels, image: LabelledImage) -> Path:
    """Return the file of an image that is staged for an export."""
    return Path(dataset.root or "", image.path or "")
