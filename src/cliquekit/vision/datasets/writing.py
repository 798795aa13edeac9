"""What the formats' writers share. They get a data set that staging.py has prepared."""

from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from cliquekit.vision import masks
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import list_names_by_id
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

Files = dict[str, str | Path]
"""The content of an export by relative path: text, or a file to copy."""


def locate_file(dataset: Labels, image: LabelledImage) -> Path:
    return Path(dataset.root or "", str(image.split), str(image.name))


def list_splits(dataset: Labels) -> list[str]:
    return [*dict.fromkeys(["train", "val", *(str(image.split) for image in dataset.images)])]


def list_flat_names(dataset: Labels) -> list[str]:
    """Name each image for a folder that holds all splits. Namesakes get their split's folder."""
    stems = [strip_suffix(str(image.name)).casefold() for image in dataset.images]
    counts = Counter(stems)
    return [
        f"{image.split}/{image.name}" if counts[stem] > 1 else str(image.name)
        for image, stem in zip(dataset.images, stems, strict=True)
    ]


def list_photos(dataset: Labels, folder: str) -> Files:
    pairs = zip(list_flat_names(dataset), dataset.images, strict=True)
    return {f"{folder}/{name}": locate_file(dataset, image) for name, image in pairs}


def strip_suffix(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def format_names(dataset: Labels) -> str:
    """Return a line for each id, with its class's name."""
    return "".join(f"{' '.join(name.split())}\n" for name in list_names_by_id(dataset.classes))


def list_polygons(box: Box) -> list[shapes.Polygon]:
    """List the polygons that a data set gave the box, or else the outline of its mask."""
    polygons = (box.shape or {}).get("polygons", [])
    if any(not shapes.is_rectangle(each) for each in polygons) or len(polygons) > 1:
        return polygons
    return [masks.polygon_of(box.mask).ravel().tolist()] if box.mask else []


def get_native(box: Box, kind: str) -> dict[str, Any]:
    """Return the geometry that the box had in this format, unless it has changed since."""
    return (box.shape or {}).get("native", {}).get(kind, {})


def list_attributes(box: Box) -> dict[str, Any]:
    """Return the box's attributes, with its track, and its score if a model gave that."""
    score = {} if box.author == "person" and box.score == 1 else {"score": box.score}
    return box.attributes | score | ({} if box.track is None else {"track_id": box.track})


def undo_rotation(box: Box) -> tuple[list[float], dict[str, Any]]:
    """Return the corners and attributes as CVAT states them, with the rotation among the latter."""
    attributes = list_attributes(box)
    if not (unturned := (box.shape or {}).get("unturned")):
        return [*box.xyxy], attributes
    nested = attributes.get("attributes", {}) | {"rotation": unturned[4]}
    return unturned[:4], attributes | {"attributes": nested}


def drop_id(attributes: dict[str, Any]) -> dict[str, Any]:
    """Leave out the id that an image or a box has in COCO, which means nothing elsewhere."""
    return {key: value for key, value in attributes.items() if key != "id"}


def tidy_number(value: float) -> float:
    """Drop the noise of arithmetic, and write a whole number as one."""
    return int(rounded) if (rounded := round(float(value), 6)).is_integer() else rounded
