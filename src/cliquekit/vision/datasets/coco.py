"""COCO: JSON files, with boxes as left, top, width and height."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision import masks
from cliquekit.vision.datasets.records import (
    AnnotatedImage,
    ExportImage,
    Files,
    TrueBox,
    box_around,
    four_numbers,
    stated_size,
)
from cliquekit.vision.labels import Box


def read(path: Path) -> list[AnnotatedImage]:
    try:
        stored = json.loads(path.read_bytes())
        name_of = {category["id"]: str(category["name"]) for category in stored["categories"]}
        classes = [*name_of.values()]
        images = {
            image["id"]: AnnotatedImage(
                PurePosixPath(image["file_name"].replace("\\", "/")),
                [],
                size=stated_size(image.get("width"), image.get("height")),
                classes=classes,
            )
            for image in stored["images"]
        }
        for entry in stored["annotations"]:
            left, top, width, height = four_numbers(entry["bbox"])
            xyxy = box_around((left, top, left + width, top + height))
            is_crowd = entry.get("iscrowd") in (1, "1")
            label = TrueBox(name_of[entry["category_id"]], xyxy, is_crowd, is_crowd)
            images[entry["image_id"]].labels.append(label)
    except KeyError as error:
        raise InputError(
            f"{path}: not COCO annotations: the key or id {error} is missing"
        ) from error
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not COCO annotations: {error}") from error
    return list(images.values())


def files(images: list[ExportImage], names: list[str]) -> Files:
    """An image and its boxes have the same ids in the file of all and in that of their split."""
    listed, annotations = [], []
    for image_id, image in enumerate(images, start=1):
        size = {"width": image.width, "height": image.height}
        listed.append({"id": image_id, "file_name": image.file.name, **size})
        annotations += [{"image_id": image_id, **_annotation(box)} for box in image.boxes]
    annotations = [{"id": n, **entry} for n, entry in enumerate(annotations, start=1)]
    whole = {
        "info": {"description": "Model-labelled with cliquekit"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, start=1)],
        "images": listed,
        "annotations": annotations,
    }
    content: Files = {"annotations.json": json.dumps(whole)}
    for split in ("train", "val"):
        ids = {n for n, image in enumerate(images, start=1) if image.split == split}
        part = {
            "images": [entry for entry in listed if entry["id"] in ids],
            "annotations": [entry for entry in annotations if entry["image_id"] in ids],
        }
        content[f"annotations/instances_{split}.json"] = json.dumps(whole | part)
    return content | {f"images/{image.file.name}": image.file for image in images}


def _annotation(box: Box) -> dict[str, Any]:
    left, top, right, bottom = box.xyxy
    width, height = round(right - left, 2), round(bottom - top, 2)
    # Without a mask the box's outline, since pycocotools cannot make one of an empty list.
    outline = [[left, top, right, top, right, bottom, left, bottom]]
    return {
        "category_id": box.object + 1,
        "bbox": [left, top, width, height],
        "area": masks.area_of(box.mask) if box.mask else round(width * height, 2),
        "segmentation": [masks.polygon_of(box.mask).ravel().tolist()] if box.mask else outline,
        "iscrowd": 0,
        "score": box.score,
    } | ({} if box.track is None else {"track_id": box.track})
