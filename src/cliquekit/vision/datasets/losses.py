"""Saying what a format cannot carry of a data set."""

import warnings
from collections.abc import Iterator

from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets import cvat, documents, labelme, writing, yolo
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

_OTHER_SHAPES = {cvat.OTHER_SHAPES: "cvat", labelme.OTHER_SHAPES: "labelme"}


def warn_of_losses(dataset: Labels, kind: str) -> None:
    """Warn of what came with a data set and is not in its export of this kind."""
    if not dataset.attributes:
        return
    has_key_points = bool(yolo.count_key_points(dataset))
    losses, keys = [*_list_class_losses(dataset, kind)], dict[str, None]()
    for image in dataset.images:
        losses += _list_image_losses(image, kind)
        for box in image.boxes:
            losses += _list_box_losses(box, kind, has_key_points=has_key_points)
        if kind == "voc" and "voc" not in dataset.attributes:
            has_fractions = any(abs(at - round(at)) > 0.01 for b in image.boxes for at in b.xyxy)
            losses += ["fractions of a pixel"] * has_fractions
        for attributes in (image.attributes, *map(writing.list_attributes, image.boxes)):
            keys |= dict.fromkeys(_list_lost_keys(attributes, kind))
    if keys:
        losses.append(f"the attributes {listed([*keys])}")
    if losses:
        text = "; ".join(dict.fromkeys(losses))
        warnings.warn(f"the {kind} export cannot carry: {text}", stacklevel=2)


def _list_class_losses(dataset: Labels, kind: str) -> Iterator[str]:
    if kind == "csv":
        yield "class ids and unused classes"
    elif kind != "coco" and any(each.coco_id is not None for each in dataset.classes):
        yield "COCO's class ids, which are not the YOLO ids plus 1"
    if kind not in ("coco", "cvat") and any(
        c.attributes.keys() - {"name"} for c in dataset.classes
    ):
        yield "the attributes of classes"
    for source, attributes in dataset.attributes.items():
        if source != kind and (
            keys := [k for k, v in attributes.items() if v and k != "kpt_shape"]
        ):
            yield f"the data set's {listed(keys)}"


def _list_image_losses(image: LabelledImage, kind: str) -> Iterator[str]:
    if any(key in image.attributes and own != kind for key, own in _OTHER_SHAPES.items()):
        yield "lines, points and tags"
    if not image.boxes and kind == "csv":
        yield "images with no box"
    elif not (image.boxes or image.done) and kind not in ("yolo", "labelme"):
        yield "that an image has no label file: it is listed as empty"


def _list_box_losses(box: Box, kind: str, *, has_key_points: bool) -> Iterator[str]:
    shape = box.shape or {}
    if "unturned" in shape:
        if kind not in ("coco", "voc", "cvat"):
            yield "rotations" + ("" if kind == "csv" else ", which become polygons")
    elif shape.get("polygons") and (polygons := writing.list_polygons(box)):
        if kind in ("voc", "csv") or (kind == "yolo" and has_key_points):
            yield "polygons"
        elif kind != "coco" and len(polygons) > 1:
            yield "the separate parts of a polygon, which are joined"
    if "keypoints" in shape and kind not in ("coco", "yolo"):
        yield "key points"
    for source, geometry in shape.get("native", {}).items():
        if source not in (kind, "voc") and geometry.keys() != {"area"}:
            yield "circles and ellipses as such" if "polygons" in shape else "masks"


def _list_lost_keys(attributes: dict[str, object], kind: str) -> Iterator[str]:
    for key, value in attributes.items():
        if key in _OTHER_SHAPES or kind == "coco" or (key == "score" and kind == "csv"):
            continue
        if kind in ("yolo", "csv") and key == "attributes" and isinstance(value, dict):
            yield from value
        elif (
            key == "id"
            or kind in ("yolo", "csv")
            or (kind != "labelme" and not documents.is_xml_name(key))
        ):
            yield key
