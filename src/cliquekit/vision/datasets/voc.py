"""PASCAL VOC: one XML file for each image, with 1-based corners that lie inside the box."""

import math
from collections.abc import Mapping
from pathlib import Path

from lxml import etree

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import fields
from cliquekit.vision.datasets.fields import Files
from cliquekit.vision.datasets.splits import list_splits
from cliquekit.vision.labels.classes import Category, normalise_name
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(splits: Mapping[Path, str | None]) -> Labels:
    """Read files, each of an image of the given split. VOC has no ids, so classes go by name."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    images, numbers = [], dict[str, int]()
    for path, split in splits.items():
        try:
            root = etree.fromstring(path.read_bytes(), parser)
            boxes = [_read_box(element, numbers) for element in root.findall("object")]
        except etree.XMLSyntaxError as error:
            raise InputError(
                f"{path}: not a VOC annotation: {error.msg}. It must be whole XML, in UTF-8 or in "
                "the encoding that its first line declares"
            ) from error
        except ValueError as error:
            raise InputError(f"{path}: not a VOC annotation: {error}") from error
        size = fields.parse_size(root.findtext("size/width"), root.findtext("size/height"))
        # The file's own name, since <filename> goes stale whenever people rename their photos.
        images.append(fields.make_image(path.as_posix(), size, boxes))
        images[-1].split = split
    names = sorted(numbers, key=lambda name: (float(name) if name.isdecimal() else math.inf, name))
    places = {numbers[name]: place for place, name in enumerate(names)}
    for box in (box for image in images for box in image.boxes):
        box.object = places[box.object]
    return fields.gather_dataset([Category(*each) for each in enumerate(names)], images)


def _read_box(element: etree._Element, numbers: dict[str, int]) -> Box:
    """`numbers` has the classes so far, and gets any new one."""

    def read_text(tag: str) -> str:
        if not (text := element.findtext(tag, "").strip()):
            raise ValueError(f"an <object> has no {tag}")
        return text

    corners = fields.parse_corners([read_text(f"bndbox/{corner}") for corner in _CORNERS])
    left, top, right, bottom = fields.enclose_points(corners)
    number = numbers.setdefault(normalise_name(read_text("name")), len(numbers))
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    xyxy = (max(left - 1, 0), max(top - 1, 0), right, bottom)
    return fields.make_box(number, xyxy, difficult=difficult)


def write(dataset: Labels) -> Files:
    content: Files = {}
    lists = dict.fromkeys([*list_splits(dataset), "trainval"], "")
    for image in dataset.images:
        file = fields.locate_file(dataset, image)
        content[f"JPEGImages/{file.name}"] = file
        content[f"Annotations/{file.stem}.xml"] = _encode_image(image, dataset.names)
        for name in (str(image.split), *["trainval"] * (image.split in ("train", "val"))):
            lists[name] += f"{file.stem}\n"
    return content | {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()}


def _encode_image(image: LabelledImage, names: list[str]) -> str:
    root = etree.Element("annotation")
    _fill(root, folder="JPEGImages", filename=image.path)
    _fill(etree.SubElement(root, "size"), width=image.width, height=image.height, depth=3)
    for box in image.boxes:
        element = etree.SubElement(root, "object")
        name = "".join(c if c.isprintable() else " " for c in names[box.object])  # as XML demands
        _fill(element, name=name, pose="Unspecified", truncated=0, difficult=int(box.is_ignored))
        left, top, right, bottom = map(round, box.xyxy)
        right, bottom = max(right, 1), max(bottom, 1)
        corners = (min(left + 1, right), min(top + 1, bottom), right, bottom)
        _fill(etree.SubElement(element, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    return etree.tostring(root, encoding="unicode", pretty_print=True)


def _fill(parent: etree._Element, **children: object) -> None:
    for tag, value in children.items():
        etree.SubElement(parent, tag).text = str(value)
