"""COCO: one JSON file, with boxes as left, top, width and height."""

import json
from pathlib import Path, PurePosixPath

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets.records import (
    AnnotatedImage,
    ExportImage,
    Files,
    Label,
    four_numbers,
)


def read(path: Path) -> list[AnnotatedImage]:
    try:
        stored = json.loads(path.read_bytes())
        name_of = {category["id"]: str(category["name"]) for category in stored["categories"]}
        images = {
            image["id"]: AnnotatedImage(PurePosixPath(image["file_name"].replace("\\", "/")), [])
            for image in stored["images"]
        }
        for entry in stored["annotations"]:
            left, top, width, height = four_numbers(entry["bbox"])
            xyxy = (left, top, left + width, top + height)
            label = Label(name_of[entry["category_id"]], xyxy, entry.get("iscrowd") in (1, "1"))
            images[entry["image_id"]].labels.append(label)
    except KeyError as error:
        raise InputError(
            f"{path}: not COCO annotations: the key or id {error} is missing"
        ) from error
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not COCO annotations: {error}") from error
    return list(images.values())


def files(images: list[ExportImage], names: list[str]) -> Files:
    listed, annotations = [], []
    for image_id, image in enumerate(images, start=1):
        size = {"width": image.width, "height": image.height}
        listed.append({"id": image_id, "file_name": image.file.name, **size})
        for box in image.boxes:
            left, top, right, bottom = box.xyxy
            width, height = round(right - left, 2), round(bottom - top, 2)
            annotations.append(
                {
                    "image_id": image_id,
                    "category_id": box.object + 1,
                    "bbox": [left, top, width, height],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                    "score": box.score,
                }
            )
    stored = {
        "info": {"description": "Model-labelled with cliquekit"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, start=1)],
        "images": listed,
        "annotations": [{"id": n, **entry} for n, entry in enumerate(annotations, start=1)],
    }
    return {"annotations.json": json.dumps(stored)} | {
        f"images/{s.file.name}": s.file for s in images
    }
