"""Read and write YOLO: a text file for each image, with a class, centre and size per line.

Coordinates run from 0 to 1.
"""

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import layout
from cliquekit.vision.datasets.documents import load_lines
from cliquekit.vision.datasets.formats import fields, writing
from cliquekit.vision.datasets.formats.data_yaml import YoloConfig, is_yaml
from cliquekit.vision.datasets.formats.writing import Files
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import (
    MAX_CLASS_ID,
    Category,
    list_names_by_id,
    number_duplicate_names,
)
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

_LABEL_LINE = re.compile(r"[\s,;]*[^\s,;]+([\s,;]+[-+.\d][-+.\deE]*){4}")
_NUMBERS = re.compile(r"\d[-+.\deE]*(\s+[-+.\deE]+)+")
_NOTES_AND_LISTS = re.compile(
    r"(?i)readme(\.\w+)?|licen[cs]e|requirements|citation|train(val)?|val(id)?|test|default"
)


class _Line(NamedTuple):
    """One non-empty line of a label file, with its line number."""

    number: int
    words: list[str]  # the first is the class
    numbers: list[float]  # the words after the class; empty if any word is not a number


def is_label_file(path: Path) -> bool:
    """Return whether a file holds YOLO labels, even faulty ones, rather than notes or a list."""
    if path.suffix.lower() != ".txt" or "ImageSets" in path.parts[-3:]:
        return False
    text = path.read_bytes().decode("ascii", "ignore").replace("\0", "")
    lines = [words for line in text.splitlines() if (words := line.partition("#")[0].strip())]
    if _NOTES_AND_LISTS.fullmatch(path.stem) or layout.is_names_file(path):
        return any(_LABEL_LINE.match(line) and _NUMBERS.fullmatch(line) for line in lines)
    return not lines or bool(_NUMBERS.fullmatch(lines[0])) or any(map(_LABEL_LINE.match, lines))


def read(splits: Mapping[Path, str | None], config: YoloConfig) -> Labels:
    """Read YOLO label files, given with their splits, into one data set.

    If `config` has no names, each class is named by its id.
    """
    lines_by_file = {path: [*_parse_lines(path)] for path in splits}
    all_lines = [line for lines in lines_by_file.values() for line in lines]
    if not config.key_point_shape[0] and all_lines:
        first_location = next(
            f"{path}: line {lines[0].number}" for path, lines in lines_by_file.items() if lines
        )
        config = _infer_key_point_shape(config, all_lines, first_location)
    n_extra = math.prod(config.key_point_shape)
    images, box_errors, has_tracks = (
        [],
        fields.BoxErrorCollector(),
        _has_track_ids(all_lines, n_extra),
    )
    for path, lines in lines_by_file.items():
        images.append(image := fields.make_image(path, fields.RELATIVE_SIZE, splits[path], {}))
        for line in lines:
            with box_errors.catch_errors(image, path, f"line {line.number}"):
                class_id = _parse_class(line, path, config)
                image.boxes.append(_parse_box(line, class_id, config, has_tracks=has_tracks))
    box_errors.check_error_rate()
    last_id = max([*config.names, *(box.object for image in images for box in image.boxes), -1])
    classes = [Category(n, config.names.get(n, str(n))) for n in range(last_id + 1)]
    classes = number_duplicate_names(classes)
    return fields.record_format(fields.build_dataset(classes, images), "yolo", config.others)


def _parse_lines(path: Path) -> Iterator[_Line]:
    """Yield the lines of a label file, without comments and empty lines."""
    for number, text in enumerate(load_lines(path), start=1):
        if words := text.partition("#")[0].split():
            try:
                yield _Line(number, words, [*map(float, words)][1:])
            except ValueError:
                yield _Line(number, words, [])


def _infer_key_point_shape(config: YoloConfig, lines: list[_Line], location: str) -> YoloConfig:
    """Return `config` with a `kpt_shape` added if the lines evidently hold key points.

    They do if they have visibility flags and cannot be polygons, or if a flag is 2. Lines that fit
    both readings are refused, or are polygons with a warning if there is a data.yaml. `location` is
    for those messages.
    """
    lengths = {len(line.numbers) for line in lines}
    if len(lengths) != 1 or (n_extra := lengths.pop() - 4) < 2:
        return config
    if n_extra == 2 and _has_track_ids(lines, 0):  # a score and a track
        return config
    flags = {flag for line in lines for flag in line.numbers[6::3]}
    has_flags = n_extra % 3 == 0 and flags <= {0, 1, 2}
    if has_flags and (2 in flags or n_extra % 2):
        return config._replace(others=config.others | {"kpt_shape": [n_extra // 3, 3]})
    if n_extra % 2 == 0 and all(_looks_like_pose(line, 3 if has_flags else 2) for line in lines):
        doubt = f"{location}: these labels could be polygons, or boxes with key points"
        shape = [n_extra // 3, 3] if has_flags else [n_extra // 2, 2]
        if not (config.file and is_yaml(config.file)):
            raise InputError(
                f"{doubt}. Give a data.yaml: with 'kpt_shape: {shape}' for key points, or "
                "without it for polygons"
            )
        warnings.warn(
            f"{doubt}. They are read as polygons, since {config.file} has no 'kpt_shape'",
            stacklevel=2,
        )
    return config


def _looks_like_pose(line: _Line, n_per_point: int) -> bool:
    """Return whether a line could be a box within the image, and key points mostly in that box."""
    left, top, right, bottom = _to_xyxy(*line.numbers[:4])
    points = zip(line.numbers[4::n_per_point], line.numbers[5::n_per_point], strict=True)
    inside = [left <= x <= right and top <= y <= bottom for x, y in points if x > 0 or y > 0]
    is_in_image = min(left, top) >= -0.01 and max(right, bottom) <= 1.01
    return is_in_image and 2 * sum(inside) >= len(inside)


def _has_track_ids(lines: list[_Line], n_extra: int) -> bool:
    """Return whether the whole numbers that end lines are track ids, and no scores or corners.

    They are if one is above 1, or if every line that could be a triangle or an oriented box has
    one. `n_extra` is the count of numbers for key points in a line.
    """
    long_lines = [line for line in lines if len(line.numbers) > 4 + n_extra]
    if any(line.words[-1].isdecimal() and line.numbers[-1] > 1 for line in long_lines):
        return True
    unscored_lines = [line for line in long_lines if len(line.numbers) != 5 + n_extra]
    lengths = {len(line.numbers) - n_extra for line in unscored_lines}
    return lengths in ({6}, {9}) and all(line.words[-1].isdecimal() for line in unscored_lines)


def _parse_class(line: _Line, path: Path, config: YoloConfig) -> int:
    """Return a line's class id.

    Raise ValueError for a malformed line, and InputError for an id that is out of range or unnamed.
    """
    if not line.numbers or not (math.isinf(number := float(line.words[0])) or number.is_integer()):
        raise ValueError(_describe_fault(line, config))
    if not 0 <= number <= MAX_CLASS_ID:
        raise InputError(
            f"{path}: line {line.number}: a class's id must be from 0 to {MAX_CLASS_ID}"
        )
    if config.names and number not in config.names:
        raise InputError(
            f"{path}: line {line.number}: the class {number:.0f} has no name in {config.file}, "
            f"whose last id is {max(config.names)}. Add it there, or correct the line"
        )
    return int(number)


def _parse_box(line: _Line, class_id: int, config: YoloConfig, *, has_tracks: bool) -> Box:
    """Build a box from a line: a box with any key points, or a polygon.

    A score and a track id may follow. Raise ValueError if the line fits none of these.
    """
    numbers, attributes, shape = [*line.numbers], dict[str, Any](), Shape()
    n_points, n_per_point = config.key_point_shape
    if has_tracks and len(numbers) > 4 + n_points * n_per_point and line.words[-1].isdecimal():
        attributes["track_id"] = int(numbers.pop())
    if len(numbers) == 5 or (len(numbers) > 5 and (len(numbers) - n_points * n_per_point) % 2):
        attributes["score"] = numbers.pop()
    is_polygon = not n_points and len(numbers) >= 6
    is_in_range = all(-2 <= value <= 3 for value in numbers)  # or they are pixels
    is_scored = 0 <= attributes.get("score", 1) <= 1
    if not (
        is_in_range
        and is_scored
        and (is_polygon or len(numbers) in (4, 4 + n_points * n_per_point))
    ):
        raise ValueError(_describe_fault(line, config))
    if is_polygon:
        shape["polygons"] = [numbers]
    elif len(numbers) > 4:
        points = (
            numbers[start : start + n_per_point] for start in range(4, len(numbers), n_per_point)
        )
        shape["keypoints"] = [value for point in points for value in (*point, 2 * any(point))[:3]]
    xyxy = fields.enclose_points(numbers if is_polygon else _to_xyxy(*numbers[:4]))
    return fields.make_box(class_id, xyxy, attributes, shape)


def _describe_fault(line: _Line, config: YoloConfig) -> str:
    """Return the error message for a line that cannot be parsed."""
    n_extra = math.prod(config.key_point_shape)
    other = f"and {n_extra} numbers for the key points" if n_extra else "or a polygon"
    text = " ".join(line.words)[:60]
    return f"expected 'CLASS X Y WIDTH HEIGHT' {other}, from 0 to 1, but the line is {text!r}"


def _to_xyxy(x: float, y: float, width: float, height: float) -> tuple[float, ...]:
    """Convert a box's centre and size to left, top, right and bottom."""
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def count_key_points(dataset: Labels) -> int:
    """Return the largest number of key points that any box of the data set has."""
    return max(
        (
            len(box.shape.get("keypoints", ())) // 3
            for image in dataset.images
            for box in image.boxes
            if box.shape
        ),
        default=0,
    )


def write(dataset: Labels) -> Files:
    """Return a YOLO export's files: data.yaml, and the photos and label files by split."""
    names = list_names_by_id(dataset.classes)
    folders = {split: f"images/{split}" for split in writing.list_splits(dataset)}
    if not any(image.split == "val" for image in dataset.images):
        folders["val"] = folders["train"]  # trainers refuse an empty folder
    other_keys = {**dataset.attributes.get("yolo", {})}
    n_points, n_per_point = (
        count_key_points(dataset),
        YoloConfig({}, None, other_keys).key_point_shape[1],
    )
    if n_points:
        other_keys["kpt_shape"] = [n_points, n_per_point]
    # With no "path", trainers start from the YAML's own folder.
    document = {**folders, "nc": len(names), "names": names, **other_keys}
    files: Files = {"data.yaml": yaml.safe_dump(document, sort_keys=False, allow_unicode=True)}
    # Trainers drop all polygons of a data set that has plain boxes among them.
    as_polygons = not n_points and any(
        box.mask or writing.list_polygons(box) or ("yolo" in dataset.attributes and box.shape)
        for image in dataset.images
        for box in image.boxes
    )
    for image in dataset.images:
        name = f"{image.split}/{image.name}"
        files[f"images/{name}"] = writing.locate_staged_photo(dataset, image)
        lines = []
        for box in image.boxes:
            words = _encode_polygon(box, image) if as_polygons else _encode_box(box, image)
            words += _encode_key_points(box, image, n_points, n_per_point)
            lines.append(f"{dataset.classes[box.object].id} {' '.join(words)}\n")
        if lines or image.done:
            files[f"labels/{writing.strip_suffix(name)}.txt"] = "".join(lines)
    return files


def _encode_box(box: Box, image: LabelledImage) -> list[str]:
    """Return a box's centre, width and height as text, in fractions of the image."""
    left, top, right, bottom = box.xyxy
    return _format_fractions(
        [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top], image
    )


def _encode_polygon(box: Box, image: LabelledImage) -> list[str]:
    """Return a box's polygon, or else its four corners, as text in fractions of the image."""
    polygons = writing.list_polygons(box) or (box.shape or {}).get("polygons")
    points = shapes.join_polygons(polygons or [shapes.list_corners(box.xyxy)])
    return _format_fractions(points if len(points) >= 6 else shapes.list_corners(box.xyxy), image)


def _encode_key_points(
    box: Box, image: LabelledImage, n_points: int, n_per_point: int
) -> list[str]:
    """Return `n_points` key points of a box as text, padded with zeros."""
    numbers = (box.shape or {}).get("keypoints", []) + [0] * 3 * n_points
    points = (numbers[3 * n : 3 * n + 3] for n in range(n_points))
    return [
        w for x, y, v in points for w in (*_format_fractions([x, y], image), f"{v:g}")[:n_per_point]
    ]


def _format_fractions(points: list[float], image: LabelledImage) -> list[str]:
    """Format the pixel values x, y, x, y and so on as fractions of the image's width and height."""
    return [f"{value / image.size[n % 2]:.6f}" for n, value in enumerate(points)]
