"""Read and write COCO: JSON files, with boxes as left, top, width and height."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.vision import masks
from cliquekit.vision.datasets import layout
from cliquekit.vision.datasets.documents import check_nesting, reporting_parse_errors
from cliquekit.vision.datasets.formats import fields, writing
from cliquekit.vision.datasets.formats.writing import Files, tidy_number
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import MAX_CLASS_ID, Category, number_duplicate_names
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

_LIST_KEYS = ("images", "annotations", "categories")
_ORIGINAL_NAME = (
    "stated name"  # a temporary key, for the original name of a category that was numbered
)
_PARSED_KEYS = ("image_id", "category_id", "bbox", "segmentation", "area", "keypoints")


def is_coco(document: Any) -> bool:
    """Return whether parsed JSON is a COCO file of boxes, and not of captions or panoptic masks."""
    if not (isinstance(document, dict) and "images" in document and "categories" in document):
        return False
    entries = document.get("annotations")
    return not (isinstance(entries, list) and entries and "segments_info" in str(entries[0])[:999])


def read(files: Iterable[tuple[Path, str | None, Any]]) -> Labels:
    """Read COCO files into one data set. Each comes as its path, its split and its parsed JSON."""
    categories: list[dict[str, Any]] = []
    images, header, box_errors = [], dict[str, Any](), fields.BoxErrorCollector()
    for path, split, document in files:
        with reporting_parse_errors(path, "COCO annotations"):
            images += [
                (path, image)
                for image in _read_images(path, split, document, categories, box_errors)
            ]
            header = {
                key: value for key, value in document.items() if key not in _LIST_KEYS
            } | header
            check_nesting([header, categories])
    box_errors.check_error_rate()
    unique_images = _drop_repeated_images(images, [category["name"] for category in categories])
    labels = fields.build_dataset(_make_classes(categories), unique_images)
    return fields.record_format(labels, "coco", header)


def normalise_id(value: Any) -> str:
    """Return an id as text, so that 1, 1.0 and "1" compare equal."""
    if isinstance(value, int | float) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _read_images(
    path: Path,
    split: str | None,
    document: Any,
    categories: list[dict[str, Any]],
    box_errors: fields.BoxErrorCollector,
) -> Iterator[LabelledImage]:
    """Read the images of one COCO file, with their boxes.

    The file's categories are appended to `categories`, and a box's class is an index into that.
    """
    class_indices, images = dict[str, int](), dict[str, LabelledImage]()
    for entry in _make_category_names_unique(document["categories"]):
        categories.append(entry)
        first = categories[class_indices.setdefault(normalise_id(entry["id"]), len(categories) - 1)]
        _check_id_is_unique(path, "categories", entry["id"], first["name"], entry["name"])
    for entry in document["images"]:
        name, size = entry["file_name"], fields.parse_size(entry.get("width"), entry.get("height"))
        attributes = {k: v for k, v in entry.items() if k not in ("file_name", "width", "height")}
        image = fields.make_image(
            layout.guess_photo_path(path, name, split), size, split, attributes
        )
        image.name, image.done = name, "annotations" in document
        first_name = images.setdefault(normalise_id(entry["id"]), image).name
        _check_id_is_unique(path, "images", entry["id"], first_name, name)
    for position, entry in enumerate(document.get("annotations", []), start=1):
        title = (
            f"annotation {entry['id']}" if "id" in entry else f"the annotation at place {position}"
        )
        if (owner := images.get(normalise_id(entry["image_id"]))) is None:
            raise InputError(f"{path}: {title} is for the image {entry['image_id']!r}, not listed")
        with box_errors.catch_errors(owner, path, title):
            if (number := class_indices.get(normalise_id(entry["category_id"]))) is None:
                raise ValueError(f"the category {entry['category_id']!r} is not listed")
            owner.boxes.append(_read_box(entry, number))
    return iter(images.values())


def _make_category_names_unique(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return a file's categories without exact repeats, and with unique names.

    Roboflow lists a supercategory that may share a real class's name. It is then the one renamed.
    """
    if any(entry["name"] is None for entry in entries):
        raise ValueError("a category has no name")
    entries = [
        *{(normalise_id(entry["id"]), str(entry["name"])): entry for entry in entries}.values()
    ]
    order = sorted(range(len(entries)), key=lambda n: entries[n].get("supercategory") == "none")
    classes = number_duplicate_names([Category(n, str(entries[n]["name"])) for n in order])
    return [
        entries[category.id] | {"name": category.name, _ORIGINAL_NAME: category.attributes}
        for category in sorted(classes, key=lambda category: category.id)
    ]


def _check_id_is_unique(
    path: Path, list_name: str, shared_id: Any, first_name: Any, second_name: Any
) -> None:
    """Raise InputError if two images or categories that have the same id differ in name."""
    if first_name != second_name:
        raise InputError(
            f"{path}: the {list_name} {first_name!r} and {second_name!r} both have the id "
            f"{shared_id!r}, so nothing says which a box belongs to. Give each an id of its own"
        )


def _read_box(entry: dict[str, Any], class_index: int) -> Box:
    """Build a box from a COCO annotation. Without a `bbox`, it encloses the segmentation."""
    shape, native, segmentation = Shape(), dict[str, Any](), entry.get("segmentation")
    if isinstance(segmentation, dict):
        check_nesting(native := {"segmentation": segmentation})
    elif segmentation:
        parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
        shape["polygons"] = [fields.parse_polygon(part) for part in parts if part]
    if numbers := entry.get("keypoints"):
        count = len(numbers) // 3 * 3
        shape["keypoints"] = fields.parse_numbers(numbers, "key points need threes of", count)
    if entry.get("bbox"):
        left, top, width, height = fields.parse_numbers(entry["bbox"])
        points = [left, top, round(left + width, 6), round(top + height, 6)]
    elif native:
        points = _enclose_run_length_mask(native["segmentation"])
    elif not (points := [value for polygon in shape.get("polygons", []) for value in polygon]):
        raise fields.NoAreaError
    xyxy = fields.enclose_points(points)
    if isinstance(area := entry.get("area"), int | float) and area != _measure_area(xyxy, []):
        native["area"] = area
    if native:
        shape["native"] = {"coco": native}
    attributes = {key: value for key, value in entry.items() if key not in _PARSED_KEYS}
    return fields.make_box(class_index, xyxy, attributes, shape)


def _enclose_run_length_mask(mask: dict[str, Any]) -> list[float]:
    """Return the bounding box of a run-length mask, without decoding its pixels."""
    counts, height = mask["counts"], int(mask["size"][0])
    ends = np.cumsum(masks.list_runs(counts) if isinstance(counts, str) else counts)
    last = ends[1::2] - 1
    first = ends[::2][: len(last)]
    if not (is_filled := last >= first).any() or height < 1:
        raise fields.NoAreaError
    (lefts, tops), (rights, bottoms) = (
        divmod(offsets[is_filled], height) for offsets in (first, last)
    )
    top, bottom = (0, height - 1) if (lefts < rights).any() else (tops.min(), bottoms.max())
    return [*map(float, (lefts.min(), top, rights.max() + 1, bottom + 1))]


def _drop_repeated_images(
    images: list[tuple[Path, LabelledImage]], names: list[str]
) -> list[LabelledImage]:
    """Keep one entry for each image that is listed more than once with the same boxes.

    Each image comes with the file that lists it. If two splits list the same photo, the entry that
    stays gets a "leak" finding.
    """
    unique_images: list[LabelledImage] = []
    listings: dict[object, list[tuple[Path, LabelledImage]]] = {}
    for file, image in sorted(
        images, key=lambda pair: (not pair[1].split, pair[1].split != "train")
    ):
        key = image.name, *((names[box.object], box.xyxy) for box in image.boxes)
        for other_file, other in listings.setdefault(key, []):
            if not image.split and other_file != file:
                break
            if other_file.parent == file.parent and (
                other.split == image.split or not _is_in_split_folder(file, image)
            ):
                if other.split != image.split:
                    reason = f"{other_file.name} and {file.name} both list it"
                    other.findings.append(Finding(kind="leak", score=1, reason=reason))
                break
        else:
            listings[key].append((file, image))
            unique_images.append(image)
    return unique_images


def _is_in_split_folder(file: Path, image: LabelledImage) -> bool:
    """Return whether the image's photo lies in a folder of its split, near the COCO `file`."""
    folders = layout.list_split_folders(file.parent, image.split)
    return any((folder / str(image.name)).is_file() for folder in folders)


def _make_classes(categories: list[dict[str, Any]]) -> list[Category]:
    """Convert COCO categories to classes, whose ids count from 0 as in YOLO.

    The COCO ids are lowered by 1, unless one of them is 0. If any is too large or not a number, the
    classes are numbered in order instead.
    """
    keys = (normalise_id(category["id"]) for category in categories)
    ids = [int(key) if key.isdecimal() and len(key) < 19 else None for key in keys]
    are_yolo_ids = all(number in range(MAX_CLASS_ID + 1) for number in ids)
    names = {
        name: n for n, name in enumerate(dict.fromkeys(category["name"] for category in categories))
    }
    if len(names) > MAX_CLASS_ID + 1:
        raise InputError(f"a data set may have {MAX_CLASS_ID + 1:,} classes at most")
    first_id, classes = int(0 not in ids), []
    for coco_id, category in zip(ids, categories, strict=True):
        number = (coco_id or 0) - first_id if are_yolo_ids else names[category["name"]]
        attributes = {key: value for key, value in category.items() if key not in ("id", "name")}
        attributes |= attributes.pop(_ORIGINAL_NAME)
        kept_coco_id = None if coco_id == number + 1 else coco_id
        classes.append(Category(number, category["name"], kept_coco_id, attributes))
    return classes


def write(dataset: Labels) -> Files:
    """Return a COCO export's files: the photos, a JSON file of all, and one for each split."""
    class_ids = list_class_ids(dataset.classes)
    has_model_boxes = any(box.author != "person" for image in dataset.images for box in image.boxes)
    description = f"{'Model-labelled' if has_model_boxes else 'Exported'} with cliquekit"
    pairs = zip(class_ids, dataset.classes, strict=True)
    header: dict[str, Any] = {"info": {"description": description}, "licenses": []}
    header |= dataset.attributes.get("coco", {})
    header["categories"] = [c.attributes | {"id": n, "name": c.exported_name} for n, c in pairs]
    image_entries, annotations = [], []
    for name, image in zip(writing.list_flat_names(dataset), dataset.images, strict=True):
        image_entries.append(image.attributes | {"file_name": name, "width": image.width})
        image_entries[-1]["height"] = image.height
        annotations.append(
            [_encode_box(box, class_ids[box.object], dataset) for box in image.boxes]
        )
    image_ids = _choose_ids([entry.get("id") for entry in image_entries])
    spare_ids = iter(_choose_ids([entry.get("id") for entries in annotations for entry in entries]))
    box_ids = [[next(spare_ids) for _ in entries] for entries in annotations]

    def encode_file(indices: Sequence[int]) -> str:
        """Return the JSON of a COCO file with the images at these indices.

        Each split may have counted its ids from 1. A split's file keeps those ids, while the file
        of all images needs new ones.
        """
        images = [image_entries[n] for n in indices]
        ids = _keep_ids(images, [image_ids[n] for n in indices])
        box_entries = [
            entry | {"image_id": image_id}
            for n, image_id in zip(indices, ids, strict=True)
            for entry in annotations[n]
        ]
        annotation_ids = _keep_ids(box_entries, [number for n in indices for number in box_ids[n]])
        lists = {"images": zip(images, ids, strict=True)}
        lists["annotations"] = zip(box_entries, annotation_ids, strict=True)
        return json.dumps(header | {k: [e | {"id": n} for e, n in v] for k, v in lists.items()})

    files: Files = {"annotations.json": encode_file(range(len(image_entries)))}
    for split in writing.list_splits(dataset):
        indices = [n for n, image in enumerate(dataset.images) if image.split == split]
        files[f"annotations/instances_{split}.json"] = encode_file(indices)
    return files | writing.list_photo_files(dataset, "images")


def _keep_ids(entries: list[dict[str, Any]], fallback_ids: list[Any]) -> list[Any]:
    """Return each entry's own id, or its fallback if it has none.

    If two ids would then be equal, return `fallback_ids` for all.
    """
    ids = [
        entry.get("id", fallback_id)
        for entry, fallback_id in zip(entries, fallback_ids, strict=True)
    ]
    return ids if len({*map(normalise_id, ids)}) == len(ids) else fallback_ids


def list_class_ids(classes: list[Category]) -> list[int]:
    """Return a unique COCO id for each class: the one it came with, or else its YOLO id plus 1."""
    return _choose_ids(
        [category.id + 1 if category.coco_id is None else category.coco_id for category in classes]
    )


def _choose_ids(wanted_ids: list[Any]) -> list[Any]:
    """Return unique ids: each wanted id, or a new one where it is None or already taken."""
    keys = [*map(normalise_id, wanted_ids)]
    spare_ids = count(max((int(key) for key in keys if key.isdecimal()), default=0) + 1)
    first_index = {key: index for index, key in reversed([*enumerate(keys)])}
    return [
        number if number is not None and first_index[key] == index else next(spare_ids)
        for index, (number, key) in enumerate(zip(wanted_ids, keys, strict=True))
    ]


def _encode_box(box: Box, class_id: int, dataset: Labels) -> dict[str, Any]:
    """Return a box as a COCO annotation, still without the id of its image."""
    (left, top, right, bottom), attributes = writing.undo_rotation(box)
    shape = box.shape or Shape()
    polygons = [] if "unturned" in shape else writing.list_polygons(box) or shape.get("polygons")
    if polygons is None:
        # pycocotools cannot make a mask of an empty list, so write the box's outline. Only a data
        # set that was read from files is handed back as it came.
        polygons = [] if dataset.attributes else [shapes.list_corners(box.xyxy)]
    area = _measure_area((left, top, right, bottom), polygons)
    entry = {
        "category_id": class_id,
        "bbox": [*map(tidy_number, (left, top, right - left, bottom - top))],
        "area": masks.count_mask_pixels(box.mask) if box.mask else area,
        "segmentation": polygons,
        "iscrowd": 0,
    }
    if "keypoints" in shape:
        entry["keypoints"] = [*map(tidy_number, shape["keypoints"])]
    if not dataset.attributes:
        entry["score"] = box.score
    other_attributes = {key: value for key, value in attributes.items() if key not in _PARSED_KEYS}
    return entry | other_attributes | writing.get_native_geometry(box, "coco")


def _measure_area(xyxy: Sequence[float], polygons: list[shapes.Polygon]) -> float:
    """Return the total area of the polygons, or that of the box if there are none."""
    if not polygons:
        return tidy_number((xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]))
    return tidy_number(sum(abs(shapes.measure_polygon(polygon)) for polygon in polygons))
