"""Read and write labelme: one JSON file for each image, beside its photo."""

import json
import math
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from cliquekit.vision.datasets import documents
from cliquekit.vision.datasets.formats import fields, writing
from cliquekit.vision.datasets.formats.writing import Files, tidy_number
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

OTHER_SHAPES = "labelme_shapes"  # the image attribute that keeps its lines and points

_SHAPES_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_IMAGE_KEYS = ("version", "shapes", "imagePath", "imageData", "imageHeight", "imageWidth")
_BOX_KEYS = ("label", "points", "shape_type", "mask")
_DEFAULTS: dict[str, Any] = {"group_id": None, "description": "", "flags": {}}


def is_labelme(document: Any) -> bool:
    """Return whether parsed JSON is a labelme annotation."""
    return isinstance(document, dict) and "shapes" in document and "imagePath" in document


def read(files: Iterable[tuple[Path, str | None, Any]], listed_classes: list[Category]) -> Labels:
    """Read labelme files into one data set. Each comes as its path, its split and its JSON.

    `listed_classes`, from a file such as classes.txt, fix the classes' ids.
    """
    images, classes, box_errors = (
        [],
        fields.NamedClasses(listed_classes),
        fields.BoxErrorCollector(),
    )
    for path, split, document in files:
        with documents.reporting_parse_errors(path, "a labelme annotation"):
            attributes = _extract_attributes(document, _IMAGE_KEYS)
            entries = [*enumerate(document["shapes"], start=1)]
            if other_shapes := [
                entry for _, entry in entries if entry.get("shape_type") in _SHAPES_WITHOUT_AREA
            ]:
                attributes[OTHER_SHAPES] = other_shapes
            size = fields.parse_size(document.get("imageWidth"), document.get("imageHeight"))
            # A file that was renamed along with its photo still states the old name.
            stated_path = path.parent / str(document["imagePath"]).replace("\\", "/")
            photo = stated_path if stated_path.stem == path.stem and stated_path.is_file() else path
            images.append(image := fields.make_image(photo, size, split, attributes))
            for position, entry in entries:
                if entry.get("shape_type") not in _SHAPES_WITHOUT_AREA:
                    with box_errors.catch_errors(image, path, f"shape {position}"):
                        image.boxes.append(_read_box(entry, classes))
    box_errors.check_error_rate()
    return fields.record_format(classes.build_dataset(images), "labelme", {})


def _extract_attributes(entry: dict[str, Any], parsed_keys: tuple[str, ...]) -> dict[str, Any]:
    """Return an entry's items other than `parsed_keys` and labelme's empty defaults."""
    return {
        k: v
        for k, v in entry.items()
        if k not in parsed_keys and (v or k not in _DEFAULTS or v == 0)
    }


def _read_box(entry: dict[str, Any], classes: fields.NamedClasses) -> Box:
    """Build a box from one of labelme's shapes, such as a rectangle, a polygon or a circle."""
    kind, shape = entry.get("shape_type") or "polygon", Shape()
    points = fields.parse_polygon([value for point in entry["points"] for value in point])
    if kind not in ("rectangle", "polygon"):
        shape["native"] = {"labelme": {key: entry[key] for key in _BOX_KEYS[1:] if key in entry}}
        documents.check_nesting(shape["native"])
    if kind == "circle":
        radius = math.dist(points[:2], points[2:])
        points = shapes.list_ellipse_points(points[0], points[1], radius, radius)
    if kind not in ("rectangle", "mask"):
        shape["polygons"] = [points]
    class_index, xyxy = classes.register_name(entry["label"]), fields.enclose_points(points)
    return fields.make_box(class_index, xyxy, _extract_attributes(entry, _BOX_KEYS), shape)


def write(dataset: Labels) -> Files:
    """Return a labelme export's files: classes.txt, and each photo with its JSON, by split."""
    files: Files = {"classes.txt": writing.format_names(dataset)}
    for image in dataset.images:
        name = f"{image.split}/{image.name}"
        files[name] = writing.locate_staged_photo(dataset, image)
        if image.boxes or image.done:
            files[f"{writing.strip_suffix(name)}.json"] = _encode_image(image, dataset.names)
    return files


def _encode_image(image: LabelledImage, names: list[str]) -> str:
    """Return the text of an image's JSON file."""
    attributes = writing.drop_id(image.attributes)
    entries = [_encode_box(box, names[box.object]) for box in image.boxes]
    required = {
        "version": "5.0.0",
        "shapes": entries + attributes.pop(OTHER_SHAPES, []),
        "imagePath": PurePosixPath(str(image.name)).name,
        "imageData": None,
        "imageHeight": image.height,
        "imageWidth": image.width,
    }
    return json.dumps({"flags": {}} | attributes | required, indent=1)


def _encode_box(box: Box, class_name: str) -> dict[str, Any]:
    """Return a box as a labelme shape: a polygon if it has one, and otherwise a rectangle."""
    polygons = writing.list_polygons(box)
    points = shapes.list_points(shapes.join_polygons(polygons) if polygons else box.xyxy)
    required = {
        "label": class_name,
        "points": [[*map(tidy_number, point)] for point in points],
        "shape_type": "polygon" if polygons else "rectangle",
    }
    attributes = writing.drop_id(writing.collect_attributes(box))
    return (
        required | _DEFAULTS | attributes | required | writing.get_native_geometry(box, "labelme")
    )
