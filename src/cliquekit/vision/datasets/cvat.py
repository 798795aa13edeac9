"""CVAT's own XML: one file for all images, or for the frames of a video."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lxml import etree

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import documents, fields, layout, writing
from cliquekit.vision.datasets.documents import Element, format_value, parse_value
from cliquekit.vision.datasets.writing import Files, tidy_number
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

OTHER_SHAPES = "cvat_shapes"  # an image's attribute, for its lines, points and tags

_GEOMETRY = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "polygon": ("points",),
    "ellipse": ("cx", "cy", "rx", "ry", "rotation"),
    "mask": ("left", "top", "width", "height", "rle"),
}
_OF_IMAGE = ("id", "name", "width", "height", "subset")
# CVAT states these in a shape's tag, and any other attribute as a child.
_DEFAULTS = {"source": "manual", "occluded": 0, "z_order": 0, "group_id": 0}
_SHARED = ("difficult", "truncated", "iscrowd", "pose", "score", "track_id")


def read(files: Iterable[tuple[Path, str | None, Element]]) -> Labels:
    """Read files, each given with its split and its content."""
    files, boxes, images = [*files], fields.BoxReader(), []
    labels = (each for *_, root in files for each in root.iterfind("meta/*/labels/label"))
    specs = {each.findtext("name", ""): documents.read_children(each, ("name",)) for each in labels}
    classes = fields.NamedClasses(
        [Category(n, k, None, v) for n, (k, v) in enumerate(specs.items())]
    )
    for path, split, root in files:
        with documents.refusing(path, "CVAT annotations"):
            for element in root.findall("image") or _list_frames(root, path):
                images.append(image := _read_image(element, path, split))
                for place, child in enumerate(element.iterchildren(*_GEOMETRY), start=1):
                    with boxes.reading(image, path, f"{image.name}, shape {place}"):
                        image.boxes.append(_read_box(child, classes))
    boxes.check()
    return fields.keep_attributes(classes.gather_dataset(images), "cvat", {})


def _list_frames(root: Element, path: Path) -> list[Element]:
    """Restate a video's tracks as images, under the names that CVAT gives to its frames."""
    if len({track.get("task_id") for track in root.iterfind("track")}) > 1:
        raise InputError(f"{path}: it holds several videos. Export it as 'CVAT for images'")
    size = {key: root.findtext(f"meta//original_size/{key}", "") for key in ("width", "height")}
    frames: dict[int, Element] = {}
    for track in root.iterfind("track"):
        for shape in track.findall("*[@frame]"):
            number, _ = int(shape.attrib.pop("frame")), shape.attrib.pop("keyframe", "")
            if shape.attrib.pop("outside", "0") == "0":
                shape.attrib.update(
                    {"label": track.get("label", ""), "track_id": track.get("id", "")}
                )
                frame = etree.Element("image", size, name=f"frame_{number:06d}.PNG")
                frames.setdefault(number, frame).append(shape)
    return [frames[number] for number in sorted(frames)]


def _read_image(element: Element, path: Path, split: str | None) -> LabelledImage:
    name, subset = str(element.attrib["name"]), element.get("subset", "default")
    if subset not in ("", "default"):
        split = layout.parse_split(subset) or subset
    attributes = {str(k): parse_value(str(v)) for k, v in element.items() if k not in _OF_IMAGE}
    if others := [
        each for each in element.iterchildren(etree.Element) if each.tag not in _GEOMETRY
    ]:
        attributes[OTHER_SHAPES] = [documents.format_xml(each).strip() for each in others]
    size = fields.parse_size(element.get("width"), element.get("height"))
    image = fields.make_image(layout.guess_photo(path, name, split), size, split, attributes)
    image.name = name
    return image


def _read_box(element: Element, classes: fields.NamedClasses) -> Box:
    tag, stated = str(element.tag), {str(k): str(v) for k, v in element.items()}
    geometry = {key: stated.pop(key) for key in _GEOMETRY[tag] if key in stated}
    number = classes.number_class(stated.pop("label", ""))
    nested = {
        each.get("name", ""): parse_value(each.text or "") for each in element.iterfind("attribute")
    }
    shape = (
        Shape() if tag in ("box", "polygon") else Shape(native={"cvat": geometry | {"tag": tag}})
    )
    if tag == "polygon":
        points = fields.parse_polygon(geometry["points"].replace(";", ",").split(","))
        shape["polygons"] = [points]
    else:
        points = fields.parse_numbers([geometry[key] for key in _GEOMETRY[tag][:4]])
    if tag == "ellipse":
        ellipse = shapes.list_ellipse_points(*points)
        points = shapes.rotate_polygon(ellipse, float(geometry.get("rotation", 0)))
        shape["polygons"] = [points]
    elif tag == "mask":
        points[2:] = points[0] + points[2], points[1] + points[3]
    if degrees := float(stated.pop("rotation", 0)):
        nested["rotation"] = degrees
    attributes = {key: parse_value(text) for key, text in stated.items()}
    attributes = {k: v for k, v in attributes.items() if k not in _DEFAULTS or _DEFAULTS[k] != v}
    attributes |= {key: nested.pop(key) for key in _SHARED if key in nested}
    box = fields.make_box(
        number, fields.enclose_points(points), attributes | {"attributes": nested}, shape
    )
    if not nested:
        del box.attributes["attributes"]
    return box


def write(dataset: Labels) -> Files:
    root, used = etree.Element("annotations"), dict[str, dict[str, None]]()
    pairs = zip(writing.list_flat_names(dataset), dataset.images, strict=True)
    for number, (name, image) in enumerate(pairs):
        stated = {"id": number, "name": name, "subset": image.split}
        stated |= {"width": image.width, "height": image.height}
        others = {
            key: value
            for key, value in image.attributes.items()
            if key not in (*_OF_IMAGE, OTHER_SHAPES) and documents.is_xml_name(key)
        }
        element = _add_element(root, "image", stated | others)
        for box in image.boxes:
            keys = _write_box(element, box, dataset.names[box.object])
            used.setdefault(dataset.names[box.object], {}).update(dict.fromkeys(keys))
        element.extend(map(documents.parse_xml, image.attributes.get(OTHER_SHAPES, [])))
    known = {each.name: each.attributes for each in dataset.classes}
    by_id = {each.id: each.name for each in dataset.classes}
    labels = [
        _describe_label(name, known.get(name, {}), [*used.get(name, ())])
        for name in (by_id.get(n, str(n)) for n in range(max(by_id, default=-1) + 1))
    ]
    images = [*root]
    documents.write_children(
        root, {"version": "1.1", "meta": {"task": {"labels": {"label": labels}}}}
    )
    root.extend(images)  # which moves them behind the rest
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + documents.format_xml(root)
    return {"annotations.xml": text} | writing.list_photos(dataset, "images")


def _describe_label(name: str, known: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """CVAT takes only those attributes of a box that its label declares."""
    spec = {"mutable": "False", "input_type": "text", "default_value": "", "values": ""}
    declared = {"attributes": {"attribute": [{"name": key} | spec for key in keys]}} if keys else {}
    return {"name": name} | declared | known | {"name": name}


def _write_box(parent: Element, box: Box, name: str) -> list[str]:
    """Add a box's element, and return the names of the attributes that are its children."""
    xyxy, attributes = writing.undo_rotation(box)
    attributes = writing.drop_id(attributes)
    nested = {**attributes.pop("attributes")} if type(attributes.get("attributes")) is dict else {}
    stated = {key: attributes.pop(key, nested.pop(key, usual)) for key, usual in _DEFAULTS.items()}
    stated |= {"label": name, "occluded": int(stated["occluded"] in (1, "True"))}
    if not stated["group_id"]:
        del stated["group_id"]
    geometry, polygons = {**writing.get_native(box, "cvat")}, writing.list_polygons(box)
    if degrees := nested.pop("rotation", 0):
        stated["rotation"], polygons = degrees, []
    if not geometry and polygons:
        points = shapes.list_points(shapes.join_polygons(polygons))
        text = ";".join(f"{tidy_number(x)},{tidy_number(y)}" for x, y in points)
        geometry = {"tag": "polygon", "points": text}
    geometry = geometry or dict(zip(_GEOMETRY["box"], map(tidy_number, xyxy), strict=True))
    element = _add_element(parent, geometry.pop("tag", "box"), stated | geometry)
    for key, value in (children := attributes | nested).items():
        _add_element(element, "attribute", {"name": key}).text = format_value(value)
    return [*children]


def _add_element(parent: Element, tag: str, values: dict[str, Any]) -> Element:
    return etree.SubElement(parent, tag, {key: format_value(v) for key, v in values.items()})
