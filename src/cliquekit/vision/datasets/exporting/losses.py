"""Warn of what an export format cannot carry of a data set."""

import warnings
from collections.abc import Iterator

from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets import documents
from cliquekit.vision.datasets.formats import cvat, labelme, writing, yolo
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

_OTHER_SHAPES = {cvat.OTHER_SHAPES: "cvat", labelme.OTHER_SHAPES: "labelme"}


def warn_of_losses(dataset: Labels, format_name: str) -> None:
    """Warn once of all that a data set came with and that an export in this format loses."""
    if not dataset.attributes:
        return
    has_key_points = bool(yolo.count_key_points(dataset))
    losses, keys = [*_list_class_losses(dataset, format_name)], dict[str, None]()
    for image in dataset.images:
        losses += _list_image_losses(image, format_name)
        for box in image.boxes:
            losses += _list_box_losses(box, format_name, has_key_points=has_key_points)
        if format_name == "voc" and "voc" not in dataset.attributes:
            has_fractions = any(
                abs(value - round(value)) > 0.01 for box in image.boxes for value in box.xyxy
            )
            losses += ["fractions of a pixel"] * has_fractions
        for attributes in (image.attributes, *map(writing.collect_attributes, image.boxes)):
            keys |= dict.fromkeys(_list_lost_keys(attributes, format_name))
    if keys:
        losses.append(f"the attributes {join_quoted_names([*keys])}")
    if losses:
        text = "; ".join(dict.fromkeys(losses))
        warnings.warn(f"the {format_name} export cannot carry: {text}", stacklevel=2)


def _list_class_losses(dataset: Labels, format_name: str) -> Iterator[str]:
    """Describe what the format loses of the classes, and of the whole data set's attributes."""
    if format_name == "csv":
        yield "class ids and unused classes"
    elif format_name != "coco" and any(
        category.coco_id is not None for category in dataset.classes
    ):
        yield "COCO's class ids, which are not the YOLO ids plus 1"
    if format_name not in ("coco", "cvat") and any(
        category.attributes.keys() - {"name"} for category in dataset.classes
    ):
        yield "the attributes of classes"
    for source, attributes in dataset.attributes.items():
        if source != format_name and (
            keys := [k for k, v in attributes.items() if v and k != "kpt_shape"]
        ):
            yield f"the data set's {join_quoted_names(keys)}"


def _list_image_losses(image: LabelledImage, format_name: str) -> Iterator[str]:
    """Describe what the format loses of an image, apart from its boxes and attributes."""
    if any(
        key in image.attributes and source_format != format_name
        for key, source_format in _OTHER_SHAPES.items()
    ):
        yield "lines, points and tags"
    if not image.boxes and format_name == "csv":
        yield "images with no box"
    elif not (image.boxes or image.done) and format_name not in ("yolo", "labelme"):
        yield "that an image has no label file: it is listed as empty"


def _list_box_losses(box: Box, format_name: str, *, has_key_points: bool) -> Iterator[str]:
    """Describe what the format loses of a box's geometry, such as polygons or key points."""
    shape = box.shape or {}
    if "unturned" in shape:
        if format_name not in ("coco", "voc", "cvat"):
            yield "rotations" + ("" if format_name == "csv" else ", which become polygons")
    elif shape.get("polygons") and (polygons := writing.list_polygons(box)):
        if format_name in ("voc", "csv") or (format_name == "yolo" and has_key_points):
            yield "polygons"
        elif format_name != "coco" and len(polygons) > 1:
            yield "the separate parts of a polygon, which are joined"
    if "keypoints" in shape and format_name not in ("coco", "yolo"):
        yield "key points"
    for source, geometry in shape.get("native", {}).items():
        if source not in (format_name, "voc") and geometry.keys() != {"area"}:
            yield "circles and ellipses as such" if "polygons" in shape else "masks"


def _list_lost_keys(attributes: dict[str, object], format_name: str) -> Iterator[str]:
    """Yield the names of the attributes that the format cannot store."""
    for key, value in attributes.items():
        if (
            key in _OTHER_SHAPES
            or format_name == "coco"
            or (key == "score" and format_name == "csv")
        ):
            continue
        if format_name in ("yolo", "csv") and key == "attributes" and isinstance(value, dict):
            yield from value
        elif (
            key == "id"
            or format_name in ("yolo", "csv")
            or (format_name != "labelme" and not documents.is_xml_name(key))
        ):
            yield key
