"""Provide what the formats' writers share. They get a data set that staging.py has prepared."""

from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from cliquekit.vision import masks
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import list_names_by_id
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

Files = dict[str, str | Path]
"""The content of an export by relative path: text, or a file to copy."""


def locate_staged_photo(dataset: Labels, image: LabelledImage) -> Path:
    """Return the path of the copy of an image's photo that was prepared for the export."""
    return Path(dataset.root or "", str(image.split), str(image.name))


def list_splits(dataset: Labels) -> list[str]:
    """List the data set's splits, always starting with "train" and "val"."""
    return [*dict.fromkeys(["train", "val", *(str(image.split) for image in dataset.images)])]


def list_flat_names(dataset: Labels) -> list[str]:
    """Return each image's name in a folder that holds all splits.

    Images that share a stem are put in a subfolder for their split.
    """
    stems = [strip_suffix(str(image.name)).casefold() for image in dataset.images]
    counts = Counter(stems)
    return [
        f"{image.split}/{image.name}" if counts[stem] > 1 else str(image.name)
        for image, stem in zip(dataset.images, stems, strict=True)
    ]


def list_photo_files(dataset: Labels, folder: str) -> Files:
    """Return the export's photos: for each path in `folder`, the staged file to copy there."""
    pairs = zip(list_flat_names(dataset), dataset.images, strict=True)
    return {f"{folder}/{name}": locate_staged_photo(dataset, image) for name, image in pairs}


def strip_suffix(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def format_names(dataset: Labels) -> str:
    """Return the text of a class list, with a line for each id from 0."""
    return "".join(f"{' '.join(name.split())}\n" for name in list_names_by_id(dataset.classes))


def list_polygons(box: Box) -> list[shapes.Polygon]:
    """List the polygons that a data set gave the box, or else the outline of its mask.

    A single polygon that is just a rectangle does not count. The list may be empty.
    """
    polygons = (box.shape or {}).get("polygons", [])
    if any(not shapes.is_rectangle(polygon) for polygon in polygons) or len(polygons) > 1:
        return polygons
    return [masks.trace_polygon(box.mask).ravel().tolist()] if box.mask else []


def get_native_geometry(box: Box, format_name: str) -> dict[str, Any]:
    """Return the box's geometry that only this format can hold, such as a circle, or {}."""
    return (box.shape or {}).get("native", {}).get(format_name, {})


def collect_attributes(box: Box) -> dict[str, Any]:
    """Return the box's attributes for export, with its track and any score from a model."""
    score = {} if box.author == "person" and box.score == 1 else {"score": box.score}
    return box.attributes | score | ({} if box.track is None else {"track_id": box.track})


def undo_rotation(box: Box) -> tuple[list[float], dict[str, Any]]:
    """Return a box's corners before its rotation, and its attributes with the angle added.

    This is how CVAT states a rotated box. Any other box gives its own corners and attributes.
    """
    attributes = collect_attributes(box)
    if not (unrotated := (box.shape or {}).get("unturned")):
        return [*box.xyxy], attributes
    nested = attributes.get("attributes", {}) | {"rotation": unrotated[4]}
    return unrotated[:4], attributes | {"attributes": nested}


def drop_id(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes without COCO's `id`, which means nothing in other formats."""
    return {key: value for key, value in attributes.items() if key != "id"}


def tidy_number(value: float) -> float:
    """Round a number to six decimals, and return it as an int if it is whole."""
    return int(number) if (number := round(float(value), 6)).is_integer() else number
