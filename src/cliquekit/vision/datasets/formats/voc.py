"""Read and write PASCAL VOC: an XML file for each image, with 1-based, inclusive corners."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from lxml import etree

from cliquekit.vision.datasets import documents
from cliquekit.vision.datasets.documents import Element, read_children, write_children
from cliquekit.vision.datasets.formats import fields, writing
from cliquekit.vision.datasets.formats.writing import Files
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_IMAGE_KEYS, _BOX_KEYS = ("folder", "filename", "path", "size", "object"), ("name", "bndbox")


def read(
    files: Iterable[tuple[Path, str | None, Element]], listed_classes: list[Category]
) -> Labels:
    """Read VOC files into one data set. Each comes as its path, its split and its XML root.

    `listed_classes`, from a file such as classes.txt, fix the classes' ids.
    """
    images, classes, box_errors = (
        [],
        fields.NamedClasses(listed_classes),
        fields.BoxErrorCollector(),
    )
    for path, split, root in files:
        with documents.reporting_parse_errors(path, "a VOC annotation"):
            size = fields.parse_size(root.findtext("size/width"), root.findtext("size/height"))
            # <filename> goes stale when photos are renamed, so it is used only if its stem agrees.
            stated_path = PurePosixPath(root.findtext("filename", ""))
            photo = path.with_name(stated_path.name) if stated_path.stem == path.stem else path
            images.append(
                image := fields.make_image(photo, size, split, read_children(root, _IMAGE_KEYS))
            )
            for position, element in enumerate(root.findall("object"), start=1):
                with box_errors.catch_errors(image, path, f"object {position}"):
                    image.boxes.append(_read_box(element, classes))
    box_errors.check_error_rate()
    return fields.record_format(classes.build_dataset(images), "voc", {})


def _read_box(element: Element, classes: fields.NamedClasses) -> Box:
    """Build a box from an <object> element, converting its corners to count from 0."""
    texts = [element.findtext(f"bndbox/{corner}", "").strip() for corner in _CORNERS]
    if "" in texts:
        raise ValueError(f"it has no bndbox/{_CORNERS[texts.index('')]}")
    left, top, right, bottom = fields.enclose_points(fields.parse_numbers(texts))
    if left == right and top == bottom:  # a stray click, not a box of one pixel
        raise fields.NoAreaError((left, top, right, bottom))
    attributes = read_children(element, (*_BOX_KEYS, "attributes"))
    if nested := element.findall("attributes/attribute"):
        attributes["attributes"] = {
            attribute.findtext("name", ""): documents.parse_value(attribute.findtext("value", ""))
            for attribute in nested
        }
    xyxy = (round(max(left - 1, 0), 6), round(max(top - 1, 0), 6), right, bottom)
    # Some tools count from 0. Remember such corners, so that an export writes them as 0 again.
    zeros = {key: 0 for key, value in zip(_CORNERS, (left, top), strict=False) if value == 0}
    shape = Shape(native={"voc": zeros}) if zeros else None
    return fields.make_box(classes.register_name(element.findtext("name")), xyxy, attributes, shape)


def write(dataset: Labels) -> Files:
    """Return a VOC export's files: the photos, an XML file for each, and the lists of splits."""
    files: Files = {"classes.txt": writing.format_names(dataset)}
    lists = {name: list[str]() for name in (*writing.list_splits(dataset), "trainval")}
    for name, image in zip(writing.list_flat_names(dataset), dataset.images, strict=True):
        stem = writing.strip_suffix(name)
        files[f"Annotations/{stem}.xml"] = _encode_image(image, name, dataset)
        for split in (str(image.split), *["trainval"] * (image.split in ("train", "val"))):
            lists[split].append(f"{stem}\n")
    files |= {f"ImageSets/Main/{name}.txt": "".join(lines) for name, lines in lists.items()}
    return files | writing.list_photo_files(dataset, "JPEGImages")


def _encode_image(image: LabelledImage, name: str, dataset: Labels) -> str:
    """Return the text of an image's XML file."""
    size = {"width": image.width, "height": image.height, "depth": 3}
    header = {"folder": "JPEGImages", "filename": PurePosixPath(name).name, "size": size}
    attributes = {
        k: v for k, v in writing.drop_id(image.attributes).items() if k not in _IMAGE_KEYS
    }
    objects = [_encode_box(box, dataset) for box in image.boxes]
    write_children(root := etree.Element("annotation"), header | attributes | {"object": objects})
    return documents.format_xml(root)


def _encode_box(box: Box, dataset: Labels) -> dict[str, Any]:
    """Return a box as the children of its <object> element, with corners that count from 1."""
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
    bndbox = dict(zip(_CORNERS, corners, strict=True)) | writing.get_native_geometry(box, "voc")
    other_attributes = {k: v for k, v in writing.drop_id(attributes).items() if k not in _BOX_KEYS}
    defaults = {"name": dataset.names[box.object], "pose": "Unspecified", "truncated": 0}
    return defaults | {"difficult": 0} | other_attributes | {"bndbox": bndbox}
