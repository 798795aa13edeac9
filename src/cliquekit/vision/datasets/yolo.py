"""YOLO: one text file for each image, with a class number, centre and size from 0 to 1 per line."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import fields, layout, writing
from cliquekit.vision.datasets.data_yaml import Settings, is_yaml
from cliquekit.vision.datasets.documents import load_lines
from cliquekit.vision.datasets.writing import Files
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import (
    MAX_CLASS_ID,
    Category,
    list_names_by_id,
    tell_namesakes_apart,
)
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

_LABEL_LINE = re.compile(r"[\s,;]*[^\s,;]+([\s,;]+[-+.\d][-+.\deE]*){4}")
_NUMBERS = re.compile(r"\d[-+.\deE]*(\s+[-+.\deE]+)+")
_NOTES_AND_LISTS = re.compile(
    r"(?i)readme(\.\w+)?|licen[cs]e|requirements|citation|train(val)?|val(id)?|test|default"
)


class _Line(NamedTuple):
    number: int
    words: list[str]  # the first is the class
    numbers: list[float]  # the others, if they all are numbers


def is_label_file(path: Path) -> bool:
    """Tell labels, even faulty ones, from the notes and lists that lie among them."""
    if path.suffix.lower() != ".txt" or "ImageSets" in path.parts[-3:]:
        return False
    text = path.read_bytes().decode("ascii", "ignore").replace("\0", "")
    lines = [words for line in text.splitlines() if (words := line.partition("#")[0].strip())]
    if _NOTES_AND_LISTS.fullmatch(path.stem) or layout.is_names_file(path):
        return any(_LABEL_LINE.match(line) and _NUMBERS.fullmatch(line) for line in lines)
    return not lines or bool(_NUMBERS.fullmatch(lines[0])) or any(map(_LABEL_LINE.match, lines))


def read(splits: Mapping[Path, str | None], settings: Settings) -> Labels:
    """Read files, each of an image of the given split. With no names, an id is its own name."""
    lines_in = {path: [*_parse_lines(path)] for path in splits}
    all_lines = [line for lines in lines_in.values() for line in lines]
    if not settings.key_point_shape[0] and all_lines:
        first = next(f"{path}: line {lines[0].number}" for path, lines in lines_in.items() if lines)
        settings = _add_key_point_shape(settings, all_lines, first)
    n_extra = math.prod(settings.key_point_shape)
    images, boxes, has_tracks = [], fields.BoxReader(), _ends_in_tracks(all_lines, n_extra)
    for path, lines in lines_in.items():
        images.append(image := fields.make_image(path, fields.RELATIVE_SIZE, splits[path], {}))
        for line in lines:
            with boxes.reading(image, path, f"line {line.number}"):
                number = _parse_class(line, path, settings)
                image.boxes.append(_parse_box(line, number, settings, has_tracks=has_tracks))
    boxes.check()
    last_id = max([*settings.names, *(box.object for image in images for box in image.boxes), -1])
    classes = [Category(n, settings.names.get(n, str(n))) for n in range(last_id + 1)]
    classes = tell_namesakes_apart(classes)
    return fields.keep_attributes(fields.gather_dataset(classes, images), "yolo", settings.others)


def _parse_lines(path: Path) -> Iterator[_Line]:
    for number, text in enumerate(load_lines(path), start=1):
        if words := text.partition("#")[0].split():
            try:
                yield _Line(number, words, [*map(float, words)][1:])
            except ValueError:
                yield _Line(number, words, [])


def _add_key_point_shape(settings: Settings, lines: list[_Line], place: str) -> Settings:
    """Without `kpt_shape`, only a visibility of 2 tells key points from a polygon's corners."""
    lengths = {len(line.numbers) for line in lines}
    if len(lengths) != 1 or (n_extra := lengths.pop() - 4) < 2:
        return settings
    if n_extra == 2 and _ends_in_tracks(lines, 0):  # a score and a track
        return settings
    flags = {flag for line in lines for flag in line.numbers[6::3]}
    has_flags = n_extra % 3 == 0 and flags <= {0, 1, 2}
    if has_flags and (2 in flags or n_extra % 2):
        return settings._replace(others=settings.others | {"kpt_shape": [n_extra // 3, 3]})
    if n_extra % 2 == 0 and all(_looks_like_pose(line, 3 if has_flags else 2) for line in lines):
        doubt = f"{place}: these labels could be polygons, or boxes with key points"
        shape = [n_extra // 3, 3] if has_flags else [n_extra // 2, 2]
        if not (settings.file and is_yaml(settings.file)):
            raise InputError(
                f"{doubt}. Give a data.yaml: with 'kpt_shape: {shape}' for key points, or "
                "without it for polygons"
            )
        warnings.warn(
            f"{doubt}. They are read as polygons, since {settings.file} has no 'kpt_shape'",
            stacklevel=2,
        )
    return settings


def _looks_like_pose(line: _Line, n_each: int) -> bool:
    """Whether it starts with a box within the image, and most of its points lie in that box."""
    left, top, right, bottom = _list_corners(*line.numbers[:4])
    points = zip(line.numbers[4::n_each], line.numbers[5::n_each], strict=True)
    inside = [left <= x <= right and top <= y <= bottom for x, y in points if x > 0 or y > 0]
    is_in_image = min(left, top) >= -0.01 and max(right, bottom) <= 1.01
    return is_in_image and 2 * sum(inside) >= len(inside)


def _ends_in_tracks(lines: list[_Line], n_extra: int) -> bool:
    """Whether a whole number that ends a line is a track's, and no score or corner.

    It is if one is above 1, or if every line that could be a triangle or an oriented box has one.
    """
    longer = [line for line in lines if len(line.numbers) > 4 + n_extra]
    if any(line.words[-1].isdecimal() and line.numbers[-1] > 1 for line in longer):
        return True
    unscored = [line for line in longer if len(line.numbers) != 5 + n_extra]
    lengths = {len(line.numbers) - n_extra for line in unscored}
    return lengths in ({6}, {9}) and all(line.words[-1].isdecimal() for line in unscored)


def _parse_class(line: _Line, path: Path, settings: Settings) -> int:
    if not line.numbers or not (math.isinf(number := float(line.words[0])) or number.is_integer()):
        raise ValueError(_describe_fault(line, settings))
    if not 0 <= number <= MAX_CLASS_ID:
        raise InputError(
            f"{path}: line {line.number}: a class's id must be from 0 to {MAX_CLASS_ID}"
        )
    if settings.names and number not in settings.names:
        raise InputError(
            f"{path}: line {line.number}: the class {number:.0f} has no name in {settings.file}, "
            f"whose last id is {max(settings.names)}. Add it there, or correct the line"
        )
    return int(number)


def _parse_box(line: _Line, number: int, settings: Settings, *, has_tracks: bool) -> Box:
    """A line has a box and any key points, or a polygon. A score and a track may follow."""
    numbers, attributes, shape = [*line.numbers], dict[str, Any](), Shape()
    n_points, n_each = settings.key_point_shape
    if has_tracks and len(numbers) > 4 + n_points * n_each and line.words[-1].isdecimal():
        attributes["track_id"] = int(numbers.pop())
    if len(numbers) == 5 or (len(numbers) > 5 and (len(numbers) - n_points * n_each) % 2):
        attributes["score"] = numbers.pop()
    is_polygon = not n_points and len(numbers) >= 6
    is_in_range = all(-2 <= value <= 3 for value in numbers)  # beyond that, they are pixels
    is_scored = 0 <= attributes.get("score", 1) <= 1
    if not (
        is_in_range and is_scored and (is_polygon or len(numbers) in (4, 4 + n_points * n_each))
    ):
        raise ValueError(_describe_fault(line, settings))
    if is_polygon:
        shape["polygons"] = [numbers]
    elif len(numbers) > 4:
        points = (numbers[start : start + n_each] for start in range(4, len(numbers), n_each))
        shape["keypoints"] = [at for point in points for at in (*point, 2 * any(point))[:3]]
    xyxy = fields.enclose_points(numbers if is_polygon else _list_corners(*numbers[:4]))
    return fields.make_box(number, xyxy, attributes, shape)


def _describe_fault(line: _Line, settings: Settings) -> str:
    n_extra = math.prod(settings.key_point_shape)
    other = f"and {n_extra} numbers for the key points" if n_extra else "or a polygon"
    text = " ".join(line.words)[:60]
    return f"expected 'CLASS X Y WIDTH HEIGHT' {other}, from 0 to 1, but the line is {text!r}"


def _list_corners(x: float, y: float, width: float, height: float) -> tuple[float, ...]:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def count_key_points(dataset: Labels) -> int:
    return max(
        (
            len(b.shape.get("keypoints", ())) // 3
            for i in dataset.images
            for b in i.boxes
            if b.shape
        ),
        default=0,
    )


def write(dataset: Labels) -> Files:
    names = list_names_by_id(dataset.classes)
    folders = {split: f"images/{split}" for split in writing.list_splits(dataset)}
    if not any(image.split == "val" for image in dataset.images):
        folders["val"] = folders["train"]  # trainers refuse an empty folder
    others = {**dataset.attributes.get("yolo", {})}
    n_points, n_each = count_key_points(dataset), Settings({}, None, others).key_point_shape[1]
    if n_points:
        others["kpt_shape"] = [n_points, n_each]
    # With no "path", trainers start from the YAML's own folder.
    settings = {**folders, "nc": len(names), "names": names, **others}
    content: Files = {"data.yaml": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)}
    # Trainers drop all polygons of a data set that has plain boxes among them.
    as_polygons = not n_points and any(
        box.mask or writing.list_polygons(box) or ("yolo" in dataset.attributes and box.shape)
        for image in dataset.images
        for box in image.boxes
    )
    for image in dataset.images:
        name = f"{image.split}/{image.name}"
        content[f"images/{name}"] = writing.locate_file(dataset, image)
        lines = []
        for box in image.boxes:
            shares = _encode_polygon(box, image) if as_polygons else _encode_box(box, image)
            shares += _encode_key_points(box, image, n_points, n_each)
            lines.append(f"{dataset.classes[box.object].id} {' '.join(shares)}\n")
        if lines or image.done:
            content[f"labels/{writing.strip_suffix(name)}.txt"] = "".join(lines)
    return content


def _encode_box(box: Box, image: LabelledImage) -> list[str]:
    left, top, right, bottom = box.xyxy
    return _format_shares(
        [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top], image
    )


def _encode_polygon(box: Box, image: LabelledImage) -> list[str]:
    polygons = writing.list_polygons(box) or (box.shape or {}).get("polygons")
    points = shapes.join_polygons(polygons or [shapes.list_corners(box.xyxy)])
    return _format_shares(points if len(points) >= 6 else shapes.list_corners(box.xyxy), image)


def _encode_key_points(box: Box, image: LabelledImage, n_points: int, n_each: int) -> list[str]:
    numbers = (box.shape or {}).get("keypoints", []) + [0] * 3 * n_points
    points = (numbers[3 * n : 3 * n + 3] for n in range(n_points))
    return [w for x, y, v in points for w in (*_format_shares([x, y], image), f"{v:g}")[:n_each]]


def _format_shares(points: list[float], image: LabelledImage) -> list[str]:
    return [f"{at / image.size[n % 2]:.6f}" for n, at in enumerate(points)]
