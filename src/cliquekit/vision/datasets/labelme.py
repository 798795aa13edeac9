"""labelme: one JSON file for each image, beside its photo."""

import json
import math
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from cliquekit.vision.datasets import documents, fields, writing
from cliquekit.vision.datasets.writing import Files, tidy_number
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

OTHER_SHAPES = "labelme_shapes"  # an image's attribute, for its lines and points

_NO_AREA = ("point", "points", "line", "linestrip")
_OF_IMAGE = ("version", "shapes", "imagePath", "imageData", "imageHeight", "imageWidth")
_OF_BOX = ("label", "points", "shape_type", "mask")
_DEFAULTS: dict[str, Any] = {"group_id": None, "description": "", "flags": {}}


def is_labelme(stored: Any) -> bool:
    return isinstance(stored, dict) and "shapes" in stored and "imagePath" in stored


def read(files: Iterable[tuple[Path, str | None, Any]], listed: list[Category]) -> Labels:
    """Read files, each given with its split and its content."""
    images, classes, boxes = [], fields.NamedClasses(listed), fields.BoxReader()
    for path, split, stored in files:
        with documents.refusing(path, "a labelme annotation"):
            attributes = _list_others(stored, _OF_IMAGE)
            entries = [*enumerate(stored["shapes"], start=1)]
            if others := [each for _, each in entries if each.get("shape_type") in _NO_AREA]:
                attributes[OTHER_SHAPES] = others
            size = fields.parse_size(stored.get("imageWidth"), stored.get("imageHeight"))
            # A file that was renamed along with its photo still states the old name.
            stated = path.parent / str(stored["imagePath"]).replace("\\", "/")
            photo = stated if stated.stem == path.stem and stated.is_file() else path
            images.append(image := fields.make_image(photo, size, split, attributes))
            for place, entry in entries:
                if entry.get("shape_type") not in _NO_AREA:
                    with boxes.reading(image, path, f"shape {place}"):
                        image.boxes.append(_read_box(entry, classes))
    boxes.check()
    return fields.keep_attributes(classes.gather_dataset(images), "labelme", {})


def _list_others(stored: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    return {
        k: v for k, v in stored.items() if k not in known and (v or k not in _DEFAULTS or v == 0)
    }


def _read_box(entry: dict[str, Any], classes: fields.NamedClasses) -> Box:
    kind, shape = entry.get("shape_type") or "polygon", Shape()
    points = fields.parse_polygon([at for point in entry["points"] for at in point])
    if kind not in ("rectangle", "polygon"):
        shape["native"] = {"labelme": {key: entry[key] for key in _OF_BOX[1:] if key in entry}}
        documents.check_nesting(shape["native"])
    if kind == "circle":
        radius = math.dist(points[:2], points[2:])
        points = shapes.list_ellipse_points(points[0], points[1], radius, radius)
    if kind not in ("rectangle", "mask"):
        shape["polygons"] = [points]
    number, xyxy = classes.number_class(entry["label"]), fields.enclose_points(points)
    return fields.make_box(number, xyxy, _list_others(entry, _OF_BOX), shape)


def write(dataset: Labels) -> Files:
    content: Files = {"classes.txt": writing.format_names(dataset)}
    for image in dataset.images:
        name = f"{image.split}/{image.name}"
        content[name] = writing.locate_file(dataset, image)
        if image.boxes or image.done:
            content[f"{writing.strip_suffix(name)}.json"] = _encode_image(image, dataset.names)
    return content


def _encode_image(image: LabelledImage, names: list[str]) -> str:
    attributes = writing.drop_id(image.attributes)
    entries = [_encode_box(box, names[box.object]) for box in image.boxes]
    stated = {
        "version": "5.0.0",
        "shapes": entries + attributes.pop(OTHER_SHAPES, []),
        "imagePath": PurePosixPath(str(image.name)).name,
        "imageData": None,
        "imageHeight": image.height,
        "imageWidth": image.width,
    }
    return json.dumps({"flags": {}} | attributes | stated, indent=1)


def _encode_box(box: Box, name: str) -> dict[str, Any]:
    polygons = writing.list_polygons(box)
    points = shapes.list_points(shapes.join_polygons(polygons) if polygons else box.xyxy)
    stated = {
        "label": name,
        "points": [[*map(tidy_number, point)] for point in points],
        "shape_type": "polygon" if polygons else "rectangle",
    }
    attributes = writing.drop_id(writing.list_attributes(box))
    return stated | _DEFAULTS | attributes | stated | writing.get_native(box, "labelme")
