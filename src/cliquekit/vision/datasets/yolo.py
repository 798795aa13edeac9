"""YOLO: one text file for each image, with a class number, centre and size from 0 to 1 per line."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from cliquekit._io.errors import InputError
from cliquekit.vision import masks
from cliquekit.vision.datasets import fields
from cliquekit.vision.datasets.fields import Files
from cliquekit.vision.datasets.splits import list_splits
from cliquekit.vision.datasets.yolo_settings import Settings, lines_of
from cliquekit.vision.labels.classes import MAX_CLASS_ID, Category, list_names_by_id
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

_LABEL_LINE = re.compile(r"[\s,;]*\S+([\s,;]+[-+.\deE]+){4}")


class _Line(NamedTuple):
    place: str
    text: str
    class_number: float
    numbers: list[float]


def is_label_file(path: Path) -> bool:
    """Tell labels, even faulty ones, from the notes and lists that lie among them."""
    if path.suffix.lower() != ".txt":
        return False
    lines = [line for line in lines_of(path) if line.partition("#")[0].strip()]
    is_listing = path.stem.lower() in ("classes", "train", "val", "valid", "test", "trainval")
    starts_with_number = not lines or lines[0][0].isdigit()
    return any(map(_LABEL_LINE.match, lines)) or (starts_with_number and not is_listing)


def read(splits: Mapping[Path, str | None], settings: Settings) -> Labels:
    """Read files, each of an image of the given split. An id without a name is its own name."""
    lines_in = {path: list(_parsed_lines(path)) for path in splits}
    all_lines = [line for lines in lines_in.values() for line in lines]
    n_extra = settings.n_key_point_numbers or _n_key_point_numbers(all_lines, settings)
    images = []
    for path, lines in lines_in.items():
        boxes = [_parse_box(line, n_extra) for line in lines]
        images.append(fields.make_image(path.as_posix(), fields.RELATIVE_SIZE, boxes))
        images[-1].split = splits[path]
    last_id = max([*settings.names, *(box.object for image in images for box in image.boxes), -1])
    classes = [Category(n, settings.names.get(n, str(n))) for n in range(last_id + 1)]
    return fields.gather_dataset(classes, images)


def _parsed_lines(path: Path) -> Iterator[_Line]:
    for number, text in enumerate(lines_of(path), start=1):
        if words := text.partition("#")[0].split():
            try:
                class_number, *numbers = map(float, words)
            except ValueError:
                class_number, numbers = math.nan, []
            yield _Line(f"{path}: line {number}", text[:60], class_number, numbers)


def _n_key_point_numbers(lines: list[_Line], settings: Settings) -> int:
    """Without `kpt_shape`, only a visibility of 2 tells key points from a polygon's corners."""
    lengths = {len(line.numbers) for line in lines}
    if len(lengths) != 1 or (n_extra := lengths.pop() - 4) < 2:
        return 0
    flags = {flag for line in lines for flag in line.numbers[6::3]}
    has_flags = n_extra % 3 == 0 and flags <= {0, 1, 2}
    if has_flags and (2 in flags or n_extra % 2):
        return n_extra
    if n_extra % 2 == 0 and all(_looks_like_pose(line, 3 if has_flags else 2) for line in lines):
        doubt = f"{lines[0].place}: these labels could be polygons, or boxes with key points"
        shape = [n_extra // 3, 3] if has_flags else [n_extra // 2, 2]
        if settings.file is None:
            raise InputError(
                f"{doubt}. Give a data.yaml: with 'kpt_shape: {shape}' for key points, or "
                "without it for polygons"
            )
        warnings.warn(
            f"{doubt}. They are read as polygons, since {settings.file} has no 'kpt_shape'",
            stacklevel=2,
        )
    return 0


def _looks_like_pose(line: _Line, n_each: int) -> bool:
    """Whether it starts with a box within the image, and most of its points lie in that box."""
    left, top, right, bottom = _corners(*line.numbers[:4])
    points = zip(line.numbers[4::n_each], line.numbers[5::n_each], strict=True)
    inside = [left <= x <= right and top <= y <= bottom for x, y in points if x > 0 or y > 0]
    is_in_image = min(left, top) >= -0.01 and max(right, bottom) <= 1.01
    return is_in_image and 2 * sum(inside) >= len(inside)


def _parse_box(line: _Line, n_extra: int) -> Box:
    numbers = line.numbers
    if len(numbers) in (4, 5, 4 + n_extra, 5 + n_extra):  # one more is a confidence
        numbers = numbers[:4]
    is_polygon = not n_extra and len(numbers) >= 6 and len(numbers) % 2 == 0
    is_in_range = all(-2 <= value <= 3 for value in numbers)  # beyond that, they are pixels
    if not (line.class_number.is_integer() and is_in_range and (is_polygon or len(numbers) == 4)):
        other = f"and {n_extra} numbers for the key points" if n_extra else "or a polygon"
        advice = ". For key points, give a data.yaml with 'kpt_shape'"
        raise InputError(
            f"{line.place}: expected 'CLASS X Y WIDTH HEIGHT' {other}, from 0 to 1, but the line "
            f"is {line.text!r}{advice if len(numbers) > 5 and not n_extra else ''}"
        )
    if not 0 <= line.class_number <= MAX_CLASS_ID:
        raise InputError(f"{line.place}: a class's id must be from 0 to {MAX_CLASS_ID}")
    xyxy = fields.enclose_points(numbers if is_polygon else _corners(*numbers))
    return fields.make_box(int(line.class_number), xyxy)


def _corners(x: float, y: float, width: float, height: float) -> tuple[float, ...]:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def write(dataset: Labels) -> Files:
    names = list_names_by_id(dataset.classes)
    folders = {split: f"images/{split}" for split in list_splits(dataset)}
    if not any(image.split == "val" for image in dataset.images):
        folders["val"] = folders["train"]  # trainers refuse an empty folder
    # With no "path", trainers start from the YAML's own folder.
    settings = {**folders, "nc": len(names), "names": names}
    content: Files = {"data.yaml": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)}
    # Trainers drop all polygons of a data set that has plain boxes among them.
    has_masks = any(box.mask for image in dataset.images for box in image.boxes)
    for image in dataset.images:
        file = fields.locate_file(dataset, image)
        content[f"images/{image.split}/{file.name}"] = file
        text = _encode_boxes(image, dataset.classes, as_polygons=has_masks)
        content[f"labels/{image.split}/{file.stem}.txt"] = text
    return content


def _encode_boxes(image: LabelledImage, classes: list[Category], *, as_polygons: bool) -> str:
    lines = []
    for box in image.boxes:
        left, top, right, bottom = box.xyxy
        points = np.array([[(left + right) / 2, (top + bottom) / 2], [right - left, bottom - top]])
        if box.mask:
            points = masks.polygon_of(box.mask)
        elif as_polygons:
            points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        shares = " ".join(f"{share:.6f}" for share in (points / image.size).ravel())
        lines.append(f"{classes[box.object].id} {shares}\n")
    return "".join(lines)
