"""PASCAL VOC: one XML file for each image, with 1-based corners that lie inside the box."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from lxml import etree

from cliquekit.vision.datasets import documents, fields, writing
from cliquekit.vision.datasets.documents import Element, read_children, write_children
from cliquekit.vision.datasets.writing import Files
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_OF_IMAGE, _OF_BOX = ("folder", "filename", "path", "size", "object"), ("name", "bndbox")


def read(files: Iterable[tuple[Path, str | None, Element]], listed: list[Category]) -> Labels:
    """Read files, each given with its split and its content."""
    images, classes, boxes = [], fields.NamedClasses(listed), fields.BoxReader()
    for path, split, root in files:
        with documents.refusing(path, "a VOC annotation"):
            size = fields.parse_size(root.findtext("size/width"), root.findtext("size/height"))
            # <filename> goes stale whenever people rename their photos, so it only breaks ties.
            stated = PurePosixPath(root.findtext("filename", ""))
            photo = path.with_name(stated.name) if stated.stem == path.stem else path
            images.append(
                image := fields.make_image(photo, size, split, read_children(root, _OF_IMAGE))
            )
            for place, element in enumerate(root.findall("object"), start=1):
                with boxes.reading(image, path, f"object {place}"):
                    image.boxes.append(_read_box(element, classes))
    boxes.check()
    return fields.keep_attributes(classes.gather_dataset(images), "voc", {})


def _read_box(element: Element, classes: fields.NamedClasses) -> Box:
    texts = [element.findtext(f"bndbox/{corner}", "").strip() for corner in _CORNERS]
    if "" in texts:
        raise ValueError(f"it has no bndbox/{_CORNERS[texts.index('')]}")
    left, top, right, bottom = fields.enclose_points(fields.parse_numbers(texts))
    if left == right and top == bottom:  # a click that was meant as none
        raise fields.NoAreaError((left, top, right, bottom))
    attributes = read_children(element, (*_OF_BOX, "attributes"))
    if nested := element.findall("attributes/attribute"):
        attributes["attributes"] = {
            each.findtext("name", ""): documents.parse_value(each.findtext("value", ""))
            for each in nested
        }
    xyxy = (round(max(left - 1, 0), 6), round(max(top - 1, 0), 6), right, bottom)
    # Some tools count from 0, and should get that back.
    zeros = {key: 0 for key, at in zip(_CORNERS, (left, top), strict=False) if at == 0}
    shape = Shape(native={"voc": zeros}) if zeros else None
    return fields.make_box(classes.number_class(element.findtext("name")), xyxy, attributes, shape)


def write(dataset: Labels) -> Files:
    content: Files = {"classes.txt": writing.format_names(dataset)}
    lists = {name: list[str]() for name in (*writing.list_splits(dataset), "trainval")}
    for name, image in zip(writing.list_flat_names(dataset), dataset.images, strict=True):
        stem = writing.strip_suffix(name)
        content[f"Annotations/{stem}.xml"] = _encode_image(image, name, dataset)
        for split in (str(image.split), *["trainval"] * (image.split in ("train", "val"))):
            lists[split].append(f"{stem}\n")
    content |= {f"ImageSets/Main/{name}.txt": "".join(lines) for name, lines in lists.items()}
    return content | writing.list_photos(dataset, "JPEGImages")


def _encode_image(image: LabelledImage, name: str, dataset: Labels) -> str:
    size = {"width": image.width, "height": image.height, "depth": 3}
    stated = {"folder": "JPEGImages", "filename": PurePosixPath(name).name, "size": size}
    others = {k: v for k, v in writing.drop_id(image.attributes).items() if k not in _OF_IMAGE}
    objects = [_encode_box(box, dataset) for box in image.boxes]
    write_children(root := etree.Element("annotation"), stated | others | {"object": objects})
    return documents.format_xml(root)


def _encode_box(box: Box, dataset: Labels) -> dict[str, Any]:
    xyxy, attributes = writing.undo_rotation(box)
    if isinstance(nested := attributes.get("attributes"), dict):
        pairs = [{"name": k, "value": documents.format_value(v)} for k, v in nested.items()]
        attributes["attributes"] = {"attribute": pairs} if pairs else None
    # Many readers take only whole numbers, so fractions stay only where VOC files had them.
    left, top, right, bottom = xyxy if "voc" in dataset.attributes else map(round, xyxy)
    if "voc" not in dataset.attributes:
        right, bottom = max(right, 1), max(bottom, 1)
        left, top = min(left, right - 1), min(top, bottom - 1)
    corners = map(writing.tidy_number, (left + 1, top + 1, right, bottom))
    bndbox = dict(zip(_CORNERS, corners, strict=True)) | writing.get_native(box, "voc")
    others = {k: v for k, v in writing.drop_id(attributes).items() if k not in _OF_BOX}
    usual = {"name": dataset.names[box.object], "pose": "Unspecified", "truncated": 0}
    return usual | {"difficult": 0} | others | {"bndbox": bndbox}
