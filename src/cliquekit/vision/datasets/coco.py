"""COCO: JSON files, with boxes as left, top, width and height."""

import json
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision import masks
from cliquekit.vision.datasets import fields
from cliquekit.vision.datasets.fields import Files
from cliquekit.vision.datasets.splits import list_splits
from cliquekit.vision.labels.classes import MAX_CLASS_ID, Category
from cliquekit.vision.labels.records import Box, LabelledImage, Labels


def read(splits: Mapping[Path, str | None]) -> Labels:
    """Read files, each of which holds the images of the given split."""
    categories: list[dict[str, Any]] = []
    images: dict[object, LabelledImage] = {}
    for path, split in splits.items():
        try:
            for image in _read_images(json.loads(path.read_bytes()), categories):
                # An image is listed twice where a file of all lies beside those of the splits.
                boxes = ((categories[box.object]["name"], box.xyxy) for box in image.boxes)
                image = images.setdefault((image.path, *boxes), image)
                image.split = image.split if image.split == "train" else split or image.split
        except KeyError as error:
            raise InputError(
                f"{path}: not COCO annotations: the key or id {error} is missing"
            ) from error
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"{path}: not COCO annotations: {error}") from error
    return fields.gather_dataset(_make_classes(categories), [*images.values()])


def _read_images(stored: Any, categories: list[dict[str, Any]]) -> Iterator[LabelledImage]:
    """Add the file's categories to the list, and number its boxes' classes by their place there."""
    numbers = {each["id"]: n for n, each in enumerate(stored["categories"], len(categories))}
    categories += [each | {"name": str(each["name"])} for each in stored["categories"]]
    images = {
        each["id"]: fields.make_image(
            each["file_name"].replace("\\", "/"),
            fields.parse_size(each.get("width"), each.get("height")),
            [],
        )
        for each in stored["images"]
    }
    for entry in stored["annotations"]:
        left, top, width, height = fields.parse_corners(entry["bbox"])
        xyxy = fields.enclose_points((left, top, left + width, top + height))
        is_crowd = entry.get("iscrowd") in (1, "1")
        box = fields.make_box(numbers[entry["category_id"]], xyxy, iscrowd=is_crowd)
        images[entry["image_id"]].boxes.append(box)
    return iter(images.values())


def _make_classes(categories: list[dict[str, Any]]) -> list[Category]:
    """COCO counts from 1 and YOLO from 0. Ids that YOLO could not list go by their order there."""
    ids = [int(each["id"]) if str(each["id"]).isdecimal() else None for each in categories]
    fit_yolo = all(number in range(MAX_CLASS_ID + 1) for number in ids)
    first, names = int(0 not in ids), [*dict.fromkeys(each["name"] for each in categories)]
    classes = []
    for coco_id, each in zip(ids, categories, strict=True):
        number = (coco_id or 0) - first if fit_yolo else names.index(each["name"])
        attributes = {key: value for key, value in each.items() if key not in ("id", "name")}
        own_id = None if coco_id == number + 1 else coco_id
        classes.append(Category(number, each["name"], own_id, attributes))
    return classes


def write(dataset: Labels) -> Files:
    """An image and its boxes have the same ids in the file of all and in that of their split."""
    class_ids = _choose_ids(dataset.classes)
    listed, annotations = [], []
    for image_id, image in enumerate(dataset.images, start=1):
        size = {"width": image.width, "height": image.height}
        listed.append({"id": image_id, "file_name": image.path, **size})
        annotations += [
            {"image_id": image_id, "category_id": class_ids[box.object], **_encode_box(box)}
            for box in image.boxes
        ]
    annotations = [{"id": n, **entry} for n, entry in enumerate(annotations, start=1)]
    pairs = zip(class_ids, dataset.classes, strict=True)
    whole = {
        "info": {"description": "Model-labelled with cliquekit"},
        "licenses": [],
        "categories": [each.attributes | {"id": n, "name": each.name} for n, each in pairs],
        "images": listed,
        "annotations": annotations,
    }
    content: Files = {"annotations.json": json.dumps(whole)}
    for split in list_splits(dataset):
        ids = {n for n, image in enumerate(dataset.images, start=1) if image.split == split}
        part = {
            "images": [entry for entry in listed if entry["id"] in ids],
            "annotations": [entry for entry in annotations if entry["image_id"] in ids],
        }
        content[f"annotations/instances_{split}.json"] = json.dumps(whole | part)
    return content | {f"images/{i.path}": fields.locate_file(dataset, i) for i in dataset.images}


def _choose_ids(classes: list[Category]) -> list[int]:
    """Return each class's id. If two data sets used the same one, the first class keeps it."""
    wanted = [each.id + 1 if each.coco_id is None else each.coco_id for each in classes]
    spare = count(max(wanted, default=0) + 1)
    return [next(spare) if number in wanted[:n] else number for n, number in enumerate(wanted)]


def _encode_box(box: Box) -> dict[str, Any]:
    left, top, right, bottom = box.xyxy
    width, height = round(right - left, 2), round(bottom - top, 2)
    # Without a mask the box's outline, since pycocotools cannot make one of an empty list.
    outline = [[left, top, right, top, right, bottom, left, bottom]]
    return {
        "bbox": [left, top, width, height],
        "area": masks.area_of(box.mask) if box.mask else round(width * height, 2),
        "segmentation": [masks.polygon_of(box.mask).ravel().tolist()] if box.mask else outline,
        "iscrowd": int(bool(box.attributes.get("iscrowd"))),
        "score": box.score,
    } | ({} if box.track is None else {"track_id": box.track})
