"""PASCAL VOC: one XML file for each image, with 1-based corners that lie inside the box."""

import re
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets.records import (
    AnnotatedImage,
    ExportImage,
    Files,
    TrueBox,
    box_around,
    four_numbers,
    stated_size,
)

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
# What Windows writes under the name GB2312 is a superset of it.
_MEANT_BY = {"gb2312": "gb18030"}


def read(path: Path) -> AnnotatedImage:
    try:
        root = ElementTree.fromstring(_decoded(path.read_bytes()))
        labels = [_read_label(element) for element in root.findall("object")]
    except (ElementTree.ParseError, LookupError, UnicodeError) as error:
        raise InputError(
            f"{path}: not a VOC annotation: {error}. It must be whole XML, in UTF-8 or in the "
            "encoding that its first line declares"
        ) from error
    except ValueError as error:
        raise InputError(f"{path}: not a VOC annotation: {error}") from error
    # The file's own name, since <filename> goes stale whenever people rename their photos.
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return AnnotatedImage(PurePosixPath(path.as_posix()), labels, size=size)


def _decoded(content: bytes) -> str | bytes:
    """The parser knows UTF-8 and UTF-16, but no other encoding of several bytes a character."""
    if not (declared := _DECLARED_ENCODING.match(content)):
        return content
    encoding = declared[1].decode().lower()
    return content.decode(_MEANT_BY.get(encoding, encoding))


def _read_label(element: ElementTree.Element) -> TrueBox:
    def text(tag: str) -> str:
        if not (found := element.findtext(tag, "").strip()):
            raise ValueError(f"an <object> has no {tag}")
        return found

    corners = four_numbers([text(f"bndbox/{corner}") for corner in _CORNERS])
    left, top, right, bottom = box_around(corners)
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return TrueBox(text("name"), (max(left - 1, 0), max(top - 1, 0), right, bottom), difficult)


def files(images: list[ExportImage], names: list[str]) -> Files:
    content: Files = {}
    for image in images:
        content[f"JPEGImages/{image.file.name}"] = image.file
        content[f"Annotations/{image.file.stem}.xml"] = _as_xml(image, names)
    for split in ("train", "val", "trainval"):
        stems = (f"{image.file.stem}\n" for image in images if image.split in split)
        content[f"ImageSets/Main/{split}.txt"] = "".join(stems)
    return content


def _as_xml(image: ExportImage, names: list[str]) -> str:
    root = ElementTree.Element("annotation")
    _fill(root, folder="JPEGImages", filename=image.file.name)
    _fill(ElementTree.SubElement(root, "size"), width=image.width, height=image.height, depth=3)
    for box in image.boxes:
        element = ElementTree.SubElement(root, "object")
        name = "".join(c if c.isprintable() else " " for c in names[box.object])  # as XML demands
        _fill(element, name=name, pose="Unspecified", truncated=0, difficult=0)
        left, top, right, bottom = map(round, box.xyxy)
        corners = (
            min(left + 1, max(right, 1)),
            min(top + 1, max(bottom, 1)),
            max(right, 1),
            max(bottom, 1),
        )
        _fill(
            ElementTree.SubElement(element, "bndbox"), **dict(zip(_CORNERS, corners, strict=True))
        )
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _fill(parent: ElementTree.Element, **children: object) -> None:
    for tag, value in children.items():
        ElementTree.SubElement(parent, tag).text = str(value)
