"""Read and write CVAT's own XML: one file for all images, or for the frames of a video."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lxml import etree

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import documents, layout
from cliquekit.vision.datasets.documents import Element, format_value, parse_value
from cliquekit.vision.datasets.formats import fields, writing
from cliquekit.vision.datasets.formats.writing import Files, tidy_number
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

OTHER_SHAPES = "cvat_shapes"  # the image attribute that keeps its lines, points and tags

_GEOMETRY_KEYS = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "polygon": ("points",),
    "ellipse": ("cx", "cy", "rx", "ry", "rotation"),
    "mask": ("left", "top", "width", "height", "rle"),
}
_IMAGE_KEYS = ("id", "name", "width", "height", "subset")
# CVAT writes these as XML attributes of a shape, and any other attribute as a child element.
_DEFAULTS = {"source": "manual", "occluded": 0, "z_order": 0, "group_id": 0}
# Other formats know these too, so they are kept at the top level of a box's attributes.
_COMMON_ATTRIBUTES = ("difficult", "truncated", "iscrowd", "pose", "score", "track_id")


def read(files: Iterable[tuple[Path, str | None, Element]]) -> Labels:
    """Read CVAT files into one data set. Each comes as its path, its split and its XML root."""
    files, box_errors, images = [*files], fields.BoxErrorCollector(), []
    labels = (label for *_, root in files for label in root.iterfind("meta/*/labels/label"))
    specs = {
        label.findtext("name", ""): documents.read_children(label, ("name",)) for label in labels
    }
    classes = fields.NamedClasses(
        [Category(n, k, None, v) for n, (k, v) in enumerate(specs.items())]
    )
    for path, split, root in files:
        with documents.reporting_parse_errors(path, "CVAT annotations"):
            for element in root.findall("image") or _convert_tracks_to_images(root, path):
                images.append(image := _read_image(element, path, split))
                for position, child in enumerate(element.iterchildren(*_GEOMETRY_KEYS), start=1):
                    with box_errors.catch_errors(image, path, f"{image.name}, shape {position}"):
                        image.boxes.append(_read_box(child, classes))
    box_errors.check_error_rate()
    return fields.record_format(classes.build_dataset(images), "cvat", {})


def _convert_tracks_to_images(root: Element, path: Path) -> list[Element]:
    """Convert a video's <track> elements to an <image> element for each frame with a shape.

    The images get the names that CVAT gives to exported frames.
    """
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
    """Build an image, still without boxes, from an <image> element."""
    name, subset = str(element.attrib["name"]), element.get("subset", "default")
    if subset not in ("", "default"):
        split = layout.parse_split(subset) or subset
    attributes = {str(k): parse_value(str(v)) for k, v in element.items() if k not in _IMAGE_KEYS}
    if other_shapes := [
        child for child in element.iterchildren(etree.Element) if child.tag not in _GEOMETRY_KEYS
    ]:
        attributes[OTHER_SHAPES] = [documents.format_xml(child).strip() for child in other_shapes]
    size = fields.parse_size(element.get("width"), element.get("height"))
    image = fields.make_image(layout.guess_photo_path(path, name, split), size, split, attributes)
    image.name = name
    return image


def _read_box(element: Element, classes: fields.NamedClasses) -> Box:
    """Build a box from a <box>, <polygon>, <ellipse> or <mask> element."""
    tag, xml_attributes = str(element.tag), {str(k): str(v) for k, v in element.items()}
    geometry = {
        key: xml_attributes.pop(key) for key in _GEOMETRY_KEYS[tag] if key in xml_attributes
    }
    class_index = classes.register_name(xml_attributes.pop("label", ""))
    nested = {
        child.get("name", ""): parse_value(child.text or "")
        for child in element.iterfind("attribute")
    }
    shape = (
        Shape() if tag in ("box", "polygon") else Shape(native={"cvat": geometry | {"tag": tag}})
    )
    if tag == "polygon":
        points = fields.parse_polygon(geometry["points"].replace(";", ",").split(","))
        shape["polygons"] = [points]
    else:
        points = fields.parse_numbers([geometry[key] for key in _GEOMETRY_KEYS[tag][:4]])
    if tag == "ellipse":
        ellipse = shapes.list_ellipse_points(*points)
        points = shapes.rotate_polygon(ellipse, float(geometry.get("rotation", 0)))
        shape["polygons"] = [points]
    elif tag == "mask":
        points[2:] = points[0] + points[2], points[1] + points[3]
    if degrees := float(xml_attributes.pop("rotation", 0)):
        nested["rotation"] = degrees
    attributes = {key: parse_value(text) for key, text in xml_attributes.items()}
    attributes = {k: v for k, v in attributes.items() if k not in _DEFAULTS or _DEFAULTS[k] != v}
    attributes |= {key: nested.pop(key) for key in _COMMON_ATTRIBUTES if key in nested}
    box = fields.make_box(
        class_index, fields.enclose_points(points), attributes | {"attributes": nested}, shape
    )
    if not nested:
        del box.attributes["attributes"]
    return box


def write(dataset: Labels) -> Files:
    """Return a CVAT export's files: annotations.xml and the photos."""
    root, keys_by_class = etree.Element("annotations"), dict[str, dict[str, None]]()
    pairs = zip(writing.list_flat_names(dataset), dataset.images, strict=True)
    for number, (name, image) in enumerate(pairs):
        image_values = {"id": number, "name": name, "subset": image.split}
        image_values |= {"width": image.width, "height": image.height}
        attributes = {
            key: value
            for key, value in image.attributes.items()
            if key not in (*_IMAGE_KEYS, OTHER_SHAPES) and documents.is_xml_name(key)
        }
        element = _add_element(root, "image", image_values | attributes)
        for box in image.boxes:
            keys = _write_box(element, box, dataset.names[box.object])
            keys_by_class.setdefault(dataset.names[box.object], {}).update(dict.fromkeys(keys))
        element.extend(map(documents.parse_xml, image.attributes.get(OTHER_SHAPES, [])))
    class_attributes = {category.name: category.attributes for category in dataset.classes}
    by_id = {category.id: category.name for category in dataset.classes}
    labels = [
        _describe_label(name, class_attributes.get(name, {}), [*keys_by_class.get(name, ())])
        for name in (by_id.get(n, str(n)) for n in range(max(by_id, default=-1) + 1))
    ]
    images = [*root]
    documents.write_children(
        root, {"version": "1.1", "meta": {"task": {"labels": {"label": labels}}}}
    )
    root.extend(images)  # this moves the images behind the metadata
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + documents.format_xml(root)
    return {"annotations.xml": text} | writing.list_photo_files(dataset, "images")


def _describe_label(name: str, class_attributes: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """Return a class's <label> as a dict, declaring the box attributes `keys`.

    CVAT imports only those attributes of a box that its label declares.
    """
    spec = {"mutable": "False", "input_type": "text", "default_value": "", "values": ""}
    declarations = (
        {"attributes": {"attribute": [{"name": key} | spec for key in keys]}} if keys else {}
    )
    return {"name": name} | declarations | class_attributes | {"name": name}


def _write_box(parent: Element, box: Box, class_name: str) -> list[str]:
    """Add a box's element to `parent`, and return the names of its <attribute> children."""
    xyxy, attributes = writing.undo_rotation(box)
    attributes = writing.drop_id(attributes)
    nested = {**attributes.pop("attributes")} if type(attributes.get("attributes")) is dict else {}
    xml_attributes = {
        key: attributes.pop(key, nested.pop(key, default)) for key, default in _DEFAULTS.items()
    }
    xml_attributes |= {
        "label": class_name,
        "occluded": int(xml_attributes["occluded"] in (1, "True")),
    }
    if not xml_attributes["group_id"]:
        del xml_attributes["group_id"]
    geometry, polygons = {**writing.get_native_geometry(box, "cvat")}, writing.list_polygons(box)
    if degrees := nested.pop("rotation", 0):
        xml_attributes["rotation"], polygons = degrees, []
    if not geometry and polygons:
        points = shapes.list_points(shapes.join_polygons(polygons))
        text = ";".join(f"{tidy_number(x)},{tidy_number(y)}" for x, y in points)
        geometry = {"tag": "polygon", "points": text}
    geometry = geometry or dict(zip(_GEOMETRY_KEYS["box"], map(tidy_number, xyxy), strict=True))
    element = _add_element(parent, geometry.pop("tag", "box"), xml_attributes | geometry)
    for key, value in (children := attributes | nested).items():
        _add_element(element, "attribute", {"name": key}).text = format_value(value)
    return [*children]


def _add_element(parent: Element, tag: str, values: dict[str, Any]) -> Element:
    """Add a child element with `values` as its XML attributes, and return it."""
    return etree.SubElement(parent, tag, {key: format_value(v) for key, v in values.items()})
