"""COCO: JSON files, with boxes as left, top, width and height."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.vision import masks
from cliquekit.vision.datasets import fields, layout, writing
from cliquekit.vision.datasets.documents import check_nesting, refusing
from cliquekit.vision.datasets.writing import Files, tidy_number
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.classes import MAX_CLASS_ID, Category, tell_namesakes_apart
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.shapes import Shape

_LISTS = ("images", "annotations", "categories")
_STATED = "stated name"
_GEOMETRY = ("image_id", "category_id", "bbox", "segmentation", "area", "keypoints")


def is_coco(stored: Any) -> bool:
    """Tell a file of boxes from those of captions and of panoptic segments."""
    if not (isinstance(stored, dict) and "images" in stored and "categories" in stored):
        return False
    entries = stored.get("annotations")
    return not (isinstance(entries, list) and entries and "segments_info" in str(entries[0])[:999])


def read(files: Iterable[tuple[Path, str | None, Any]]) -> Labels:
    """Read files, each given with its split and its content."""
    categories: list[dict[str, Any]] = []
    images, whole, boxes = [], dict[str, Any](), fields.BoxReader()
    for path, split, stored in files:
        with refusing(path, "COCO annotations"):
            images += [(path, i) for i in _read_images(path, split, stored, categories, boxes)]
            whole = {key: value for key, value in stored.items() if key not in _LISTS} | whole
            check_nesting([whole, categories])
    boxes.check()
    distinct = _drop_repeats(images, [each["name"] for each in categories])
    labels = fields.gather_dataset(_make_classes(categories), distinct)
    return fields.keep_attributes(labels, "coco", whole)


def make_key(number: Any) -> str:
    """Return one spelling for an id, which tools write as 1, 1.0 or "1"."""
    if isinstance(number, int | float) and float(number).is_integer():
        return str(int(number))
    return str(number)


def _read_images(
    path: Path,
    split: str | None,
    stored: Any,
    categories: list[dict[str, Any]],
    boxes: fields.BoxReader,
) -> Iterator[LabelledImage]:
    """Add the file's categories to the list, and number its boxes' classes by their place there."""
    numbers, images = dict[str, int](), dict[str, LabelledImage]()
    for each in _name_categories(stored["categories"]):
        categories.append(each)
        first = categories[numbers.setdefault(make_key(each["id"]), len(categories) - 1)]
        _check_is_same(path, "categories", each["id"], first["name"], each["name"])
    for each in stored["images"]:
        name, size = each["file_name"], fields.parse_size(each.get("width"), each.get("height"))
        others = {k: v for k, v in each.items() if k not in ("file_name", "width", "height")}
        image = fields.make_image(layout.guess_photo(path, name, split), size, split, others)
        image.name, image.done = name, "annotations" in stored
        first_name = images.setdefault(make_key(each["id"]), image).name
        _check_is_same(path, "images", each["id"], first_name, name)
    for place, entry in enumerate(stored.get("annotations", []), start=1):
        title = f"annotation {entry['id']}" if "id" in entry else f"the annotation at place {place}"
        if (owner := images.get(make_key(entry["image_id"]))) is None:
            raise InputError(f"{path}: {title} is for the image {entry['image_id']!r}, not listed")
        with boxes.reading(owner, path, title):
            if (number := numbers.get(make_key(entry["category_id"]))) is None:
                raise ValueError(f"the category {entry['category_id']!r} is not listed")
            owner.boxes.append(_read_box(entry, number))
    return iter(images.values())


def _name_categories(stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give each a name of its own. Roboflow lists a supercategory, which may be a namesake."""
    if any(each["name"] is None for each in stored):
        raise ValueError("a category has no name")
    stored = [*{(make_key(each["id"]), str(each["name"])): each for each in stored}.values()]
    order = sorted(range(len(stored)), key=lambda n: stored[n].get("supercategory") == "none")
    classes = tell_namesakes_apart([Category(n, str(stored[n]["name"])) for n in order])
    return [
        stored[each.id] | {"name": each.name, _STATED: each.attributes}
        for each in sorted(classes, key=lambda each: each.id)
    ]


def _check_is_same(path: Path, kind: str, number: Any, first: Any, second: Any) -> None:
    if first != second:
        raise InputError(
            f"{path}: the {kind} {first!r} and {second!r} both have the id {number!r}, so nothing "
            "says which a box belongs to. Give each an id of its own"
        )


def _read_box(entry: dict[str, Any], number: int) -> Box:
    """Read an annotation. Without a `bbox`, its box is that around its segmentation."""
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
        points = _enclose_runs(native["segmentation"])
    elif not (points := [at for polygon in shape.get("polygons", []) for at in polygon]):
        raise fields.NoAreaError
    xyxy = fields.enclose_points(points)
    if isinstance(area := entry.get("area"), int | float) and area != _measure_area(xyxy, []):
        native["area"] = area
    if native:
        shape["native"] = {"coco": native}
    attributes = {key: value for key, value in entry.items() if key not in _GEOMETRY}
    return fields.make_box(number, xyxy, attributes, shape)


def _enclose_runs(mask: dict[str, Any]) -> list[float]:
    """Return the corners of a mask in run lengths, without decoding it."""
    counts, height = mask["counts"], int(mask["size"][0])
    ends = np.cumsum(masks.list_runs(counts) if isinstance(counts, str) else counts)
    last = ends[1::2] - 1
    first = ends[::2][: len(last)]
    if not (is_filled := last >= first).any() or height < 1:
        raise fields.NoAreaError
    (lefts, tops), (rights, bottoms) = (divmod(each[is_filled], height) for each in (first, last))
    top, bottom = (0, height - 1) if (lefts < rights).any() else (tops.min(), bottoms.max())
    return [*map(float, (lefts.min(), top, rights.max() + 1, bottom + 1))]


def _drop_repeats(
    images: list[tuple[Path, LabelledImage]], names: list[str]
) -> list[LabelledImage]:
    """Keep one entry for each image that several files list. Two splits' entries are a leak."""
    kept: list[LabelledImage] = []
    listings: dict[object, list[tuple[Path, LabelledImage]]] = {}
    for file, image in sorted(
        images, key=lambda pair: (not pair[1].split, pair[1].split != "train")
    ):
        key = image.name, *((names[box.object], box.xyxy) for box in image.boxes)
        for other_file, other in listings.setdefault(key, []):
            if not image.split and other_file != file:
                break
            if other_file.parent == file.parent and (
                other.split == image.split or not _has_own_folder(file, image)
            ):
                if other.split != image.split:
                    reason = f"{other_file.name} and {file.name} both list it"
                    other.findings.append(Finding(kind="leak", score=1, reason=reason))
                break
        else:
            listings[key].append((file, image))
            kept.append(image)
    return kept


def _has_own_folder(file: Path, image: LabelledImage) -> bool:
    """Whether the image's photo lies in a folder of its split, near the file that lists it."""
    folders = layout.list_split_folders(file.parent, image.split)
    return any((folder / str(image.name)).is_file() for folder in folders)


def _make_classes(categories: list[dict[str, Any]]) -> list[Category]:
    """COCO counts from 1 and YOLO from 0. Ids that YOLO could not list go by their order there."""
    keys = (make_key(each["id"]) for each in categories)
    ids = [int(key) if key.isdecimal() and len(key) < 19 else None for key in keys]
    fit_yolo = all(number in range(MAX_CLASS_ID + 1) for number in ids)
    names = {name: n for n, name in enumerate(dict.fromkeys(each["name"] for each in categories))}
    if len(names) > MAX_CLASS_ID + 1:
        raise InputError(f"a data set may have {MAX_CLASS_ID + 1:,} classes at most")
    first, classes = int(0 not in ids), []
    for coco_id, each in zip(ids, categories, strict=True):
        number = (coco_id or 0) - first if fit_yolo else names[each["name"]]
        attributes = {key: value for key, value in each.items() if key not in ("id", "name")}
        attributes |= attributes.pop(_STATED)
        own_id = None if coco_id == number + 1 else coco_id
        classes.append(Category(number, each["name"], own_id, attributes))
    return classes


def write(dataset: Labels) -> Files:
    """Write a file of all images, and one for each split."""
    class_ids = list_class_ids(dataset.classes)
    is_modelled = any(box.author != "person" for image in dataset.images for box in image.boxes)
    description = f"{'Model-labelled' if is_modelled else 'Exported'} with cliquekit"
    pairs = zip(class_ids, dataset.classes, strict=True)
    whole: dict[str, Any] = {"info": {"description": description}, "licenses": []}
    whole |= dataset.attributes.get("coco", {})
    whole["categories"] = [c.attributes | {"id": n, "name": c.exported_name} for n, c in pairs]
    listed, annotations = [], []
    for name, image in zip(writing.list_flat_names(dataset), dataset.images, strict=True):
        listed.append(image.attributes | {"file_name": name, "width": image.width})
        listed[-1]["height"] = image.height
        annotations.append(
            [_encode_box(box, class_ids[box.object], dataset) for box in image.boxes]
        )
    image_ids = _choose_ids([each.get("id") for each in listed])
    spare_ids = iter(_choose_ids([each.get("id") for own in annotations for each in own]))
    box_ids = [[next(spare_ids) for _ in own] for own in annotations]

    def encode(places: Sequence[int]) -> str:
        """Splits may each count from 1. Their files keep those ids, and that of all cannot."""
        images = [listed[n] for n in places]
        ids = _keep_ids(images, [image_ids[n] for n in places])
        owned = [
            each | {"image_id": image_id}
            for n, image_id in zip(places, ids, strict=True)
            for each in annotations[n]
        ]
        own_ids = _keep_ids(owned, [number for n in places for number in box_ids[n]])
        lists = {"images": zip(images, ids, strict=True)}
        lists["annotations"] = zip(owned, own_ids, strict=True)
        return json.dumps(whole | {k: [e | {"id": n} for e, n in v] for k, v in lists.items()})

    content: Files = {"annotations.json": encode(range(len(listed)))}
    for split in writing.list_splits(dataset):
        places = [n for n, image in enumerate(dataset.images) if image.split == split]
        content[f"annotations/instances_{split}.json"] = encode(places)
    return content | writing.list_photos(dataset, "images")


def _keep_ids(entries: list[dict[str, Any]], others: list[Any]) -> list[Any]:
    """Return the entries' own ids where they have one, unless two would then be the same."""
    ids = [each.get("id", other) for each, other in zip(entries, others, strict=True)]
    return ids if len({*map(make_key, ids)}) == len(ids) else others


def list_class_ids(classes: list[Category]) -> list[int]:
    return _choose_ids([each.id + 1 if each.coco_id is None else each.coco_id for each in classes])


def _choose_ids(wanted: list[Any]) -> list[Any]:
    """Give each entry the id that it wants. If it has none, or that is taken, it gets a new one."""
    keys = [*map(make_key, wanted)]
    spare = count(max((int(key) for key in keys if key.isdecimal()), default=0) + 1)
    first = {key: place for place, key in reversed([*enumerate(keys)])}
    return [
        number if number is not None and first[key] == place else next(spare)
        for place, (number, key) in enumerate(zip(wanted, keys, strict=True))
    ]


def _encode_box(box: Box, class_id: int, dataset: Labels) -> dict[str, Any]:
    (left, top, right, bottom), attributes = writing.undo_rotation(box)
    shape = box.shape or Shape()
    polygons = [] if "unturned" in shape else writing.list_polygons(box) or shape.get("polygons")
    if polygons is None:
        # pycocotools cannot make a mask of an empty list, but a data set goes back as it came.
        polygons = [] if dataset.attributes else [shapes.list_corners(box.xyxy)]
    area = _measure_area((left, top, right, bottom), polygons)
    entry = {
        "category_id": class_id,
        "bbox": [*map(tidy_number, (left, top, right - left, bottom - top))],
        "area": masks.area_of(box.mask) if box.mask else area,
        "segmentation": polygons,
        "iscrowd": 0,
    }
    if "keypoints" in shape:
        entry["keypoints"] = [*map(tidy_number, shape["keypoints"])]
    if not dataset.attributes:
        entry["score"] = box.score
    others = {key: value for key, value in attributes.items() if key not in _GEOMETRY}
    return entry | others | writing.get_native(box, "coco")


def _measure_area(xyxy: Sequence[float], polygons: list[shapes.Polygon]) -> float:
    if not polygons:
        return tidy_number((xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]))
    return tidy_number(sum(abs(shapes.measure_polygon(each)) for each in polygons))
