"""Pairing each image's predicted boxes with its true ones, for any kind of predictions."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets import coco, documents, fields
from cliquekit.vision.datasets.naming import unique_stems
from cliquekit.vision.datasets.opening import find_result, list_unlabelled
from cliquekit.vision.datasets.pairing import Faults, find_photos, fit_to_photo, pair_images
from cliquekit.vision.datasets.reading import Annotations, read_dataset, select_splits
from cliquekit.vision.labels.file import read_labels
from cliquekit.vision.labels.records import (
    Box,
    LabelledImage,
    Labels,
    list_used_classes,
    locate_image,
)
from cliquekit.vision.labels.resizing import move_boxes
from cliquekit.vision.media.finding import is_video
from cliquekit.vision.media.images import ImageRef, read_size

USUAL_CUT = 0.25  # from which another tool's prediction counts as present


class Predictions(NamedTuple):
    names: dict[int, str]  # of the classes to score, by their boxes' `object`
    judged: list[tuple[list[Box], list[Box]]]  # each image's boxes, best first, and its true ones
    are_classes: bool = True  # or the names may be mere labels, as those of `discover` are


def read_truth(path: Path, splits: Sequence[str]) -> Annotations:
    """Read a data set, or the images of a result that are done."""
    if file := find_result(path):
        result, images = read_labels(file), []
        for image, stem in zip(result.images, unique_stems(result.images), strict=True):
            photo = locate_image(result, image).path if _goes_by_file_name(image) else None
            boxes = [box for box in image.boxes if box.present]
            images += [replace(image, path=str(photo or f"{stem}.jpg"), boxes=boxes)] * image.done
        if not images:
            raise InputError(f"{file}: no image is marked done, so none can serve as the truth")
        truth = Annotations(**vars(replace(result, images=images)), given=file.resolve())
    else:
        truth = read_dataset(path)
    return select_splits(truth, splits) if splits else truth


def read_predictions(path: Path, truth: Annotations, min_score: float | None) -> Predictions:
    """Read a result, COCO results, or a data set whose boxes have scores."""
    is_list = path.is_file() and _read_start(path) == b"["
    if not is_list and (file := find_result(path)):
        predictions = pair_result(read_labels(file), truth)
    else:
        truth = _add_backgrounds(truth)
        predictions = _read_coco_results(path, truth) if is_list else _read_files(path, truth)
        min_score = USUAL_CUT if min_score is None else min_score
    for found, _ in predictions.judged if min_score is not None else ():
        found.sort(key=lambda box: -box.score)
        for box in found:
            box.present = box.score >= (min_score or 0)
    return predictions


def _add_backgrounds(truth: Annotations) -> Annotations:
    """Add a YOLO set's photos that have no label file, which trainers score as empty."""
    photos = find_photos(truth) if "yolo" in truth.attributes else []
    paired = pair_images(photos, truth.images, within_splits=True)
    unlabelled = list_unlabelled(
        truth, photos, {photos[n]: i for n, i in paired.items()}, is_given=False
    )
    splits = {image.split for image in truth.images}
    backgrounds = [
        fields.make_image(photo, fields.RELATIVE_SIZE, image.split, {})
        for photo, image in unlabelled.items()
        if image.path and image.split in splits
    ]
    return replace(truth, images=truth.images + backgrounds)


def _read_start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]


def pair_result(result: Labels, truth: Labels) -> Predictions:
    """Pair a result's boxes with the true ones, leaving out the images that the truth lacks."""
    photos = [locate_image(result, image).path for image in result.images]
    true_stems = {PurePath(image.path or "").stem for image in truth.images}
    paths: list[PurePath] = []
    for image, photo, stem in zip(result.images, photos, unique_stems(result.images), strict=True):
        if photo and _goes_by_file_name(image) and (stem == photo.stem or stem not in true_stems):
            paths.append(photo)
        else:
            paths.append(PurePath(f"{stem}.jpg"))  # as an export names it
    paired = pair_images(paths, [*truth.images, *_list_unlabelled_namesakes(truth)])
    paired = {place: image for place, image in sorted(paired.items()) if image.done}
    _require_pairs(paired, paths, truth)
    unseen = [place for place in paired if not result.images[place].learnt_from]
    if not unseen:
        warnings.warn(
            "the detector was learnt from all of these images, so the figures are too high. "
            "Score it on other images",
            stacklevel=3,
        )
    elif n_seen := len(paired) - len(unseen):
        warnings.warn(
            f"left out {n_seen:,} of {len(paired):,} images, which the detector was learnt from",
            stacklevel=3,
        )
    faults, judged = Faults(), []
    for place in unseen or paired:
        image = result.images[place]
        faults.add_broken(true := fit_to_photo(paired[place], photos[place], image.size, faults))
        judged.append((image.boxes, true.boxes))
    faults.warn()
    is_searched = any(image.searched_for for image in result.images) and not result.attributes
    used = list_used_classes(result) if is_searched else range(len(result.names))
    return Predictions({n: result.names[n] for n in used}, judged, result.labelled_by != "discover")


def _goes_by_file_name(image: LabelledImage) -> bool:
    """Labelling tools show the first page of a stack, as if it were a photo."""
    return image.frame is None or (image.frame == 0 and not is_video(Path(image.path or "")))


def _list_unlabelled_namesakes(truth: Labels) -> list[LabelledImage]:
    """List the data set's photos that have no labels but another's stem, and must not get its."""
    photos = find_photos(truth) if isinstance(truth, Annotations) else []
    counts = Counter(photo.stem for photo in photos)
    photos = [photo for photo in photos if counts[photo.stem] > 1]
    with suppress(InputError):  # the result's own paths may still tell them apart
        paired = pair_images(photos, truth.images)
        lacking = (photo for place, photo in enumerate(photos) if place not in paired)
        folders = {Path(image.path or "").parent for image in paired.values()}
        return [LabelledImage(str(p), None, 0, 0, []) for p in lacking if p.parent not in folders]
    return []


def _require_pairs(paired: dict[int, Any], paths: Sequence[PurePath], truth: Labels) -> None:
    if not paired:
        fault = "no annotation has the same name as an image of the predictions"
        if truth.images and paths:
            fault += f", such as {PurePath(truth.images[0].path or '').name} and {paths[0].name}"
        raise InputError(fault)


def _read_files(path: Path, truth: Annotations) -> Predictions:
    """Read predictions in a data set's format. YOLO files take the truth's names by default."""
    given = read_dataset(path, names={each.id: each.name for each in truth.classes})
    uses_first = any(box.object == 0 for image in given.images for box in image.boxes)
    if uses_first and given.names == truth.names and _starts_with_parent(truth):
        given = read_dataset(path, names=dict(enumerate(truth.names[1:])))
    # The folders above the predictions, such as runs/val, say nothing about their split.
    home = given.given if given.given.is_dir() else given.given.parent
    stated = (Path(image.path or "") for image in given.images)
    paths = [each.relative_to(home) if each.is_relative_to(home) else each for each in stated]
    _require_pairs(paired := pair_images(paths, truth.images), paths, truth)
    faults, found = Faults(), {id(true): given.images[place] for place, true in paired.items()}
    for place, image in enumerate(given.images):
        faults.add_broken(image)
        if place not in paired:
            faults["left out, since the truth lacks them"].append(paths[place].name)
    faults.warn()
    return Predictions(dict(enumerate(given.names)), _pair_all(found, truth))


def _starts_with_parent(truth: Labels) -> bool:
    """Whether the first class is only a supercategory, which Roboflow's YOLO files leave out."""
    parents = {str(each.attributes.get("supercategory")) for each in truth.classes[1:]}
    is_used = any(box.object == 0 for image in truth.images for box in image.boxes)
    return not is_used and parents == {truth.classes[0].exported_name}


def _read_coco_results(path: Path, truth: Annotations) -> Predictions:
    """Read COCO results. An `image_id` may also be a photo's stem, as Ultralytics writes it."""
    stored, boxes_of = documents.load_json(path), defaultdict(list)
    with documents.refusing(path, "COCO results"):
        class_ids = coco.list_class_ids(truth.classes)
        if "coco" not in truth.attributes and any(e["category_id"] == 0 for e in stored):
            class_ids = [each.id for each in truth.classes]
        numbers = {coco.make_key(each): n for n, each in enumerate(class_ids)}
        for entry in stored:
            if (number := numbers.get(coco.make_key(entry["category_id"]))) is None:
                raise InputError(
                    f"{path}: the truth has no category {entry['category_id']!r}. Its ids are "
                    f"{listed(class_ids)}"
                )
            left, top, width, height = fields.parse_numbers(entry["bbox"])
            [score] = fields.parse_numbers([entry["score"]], "a score needs one of the", 1)
            box = Box(number, (left, top, left + max(width, 0), top + max(height, 0)), score)
            boxes_of[coco.make_key(entry["image_id"])].append(box)
    by_id, by_stem = defaultdict(list), defaultdict(list)
    for image in truth.images:
        by_id[coco.make_key(image.attributes.get("id"))].append(image)
        stem = PurePath(image.path or "").stem
        for key in {stem, stem.lstrip("0") or "0"} if stem.isdecimal() else [stem]:
            by_stem[key].append(image)
    lookup, found = max(by_id, by_stem, key=lambda each: len(each.keys() & boxes_of.keys())), {}
    for key, boxes in boxes_of.items():
        if key not in lookup:
            raise InputError(f"{path}: the truth has no image with the id or the stem {key!r}")
        if len(lookup[key]) > 1:
            raise InputError(f"{path}: several images have the id {key}. Choose one --split")
        found[id(lookup[key][0])] = LabelledImage(None, None, *fields.UNSTATED_SIZE, boxes)
    return Predictions(dict(enumerate(truth.names)), _pair_all(found, truth))


def _pair_all(
    found: dict[int, LabelledImage], truth: Annotations
) -> list[tuple[list[Box], list[Box]]]:
    """Pair every image of the splits that have predictions, since tools omit an empty one."""
    splits = {image.split for image in truth.images if id(image) in found or not found}
    images = [image for image in truth.images if image.split in splits and image.done]
    with suppress(KeyError, TypeError):  # pycocotools breaks ties between scores in this order
        images = sorted(images, key=lambda image: image.attributes["id"])
    unsized = [i for i in images if id(i) in found and _needs_photo(i.size, found[id(i)].size)]
    photos = find_photos(truth) if unsized else []
    photo_of = {
        id(i): photos[n] for n, i in pair_images(photos, truth.images if unsized else []).items()
    }
    faults, judged = Faults(), []
    for true in images:
        faults.add_broken(true)
        own = found.get(id(true), replace(true, boxes=[]))
        if _needs_photo(true.size, own.size):
            if not (photo := photo_of.get(id(true))):
                raise InputError(f"{true.path}: its photo is needed for its size, and is not found")
            size = read_size(ImageRef(photo))
            own, true = (fit_to_photo(each, photo, size, faults) for each in (own, true))
        elif own.size != true.size and fields.UNSTATED_SIZE not in (own.size, true.size):
            own = move_boxes(own, true.size)
        judged.append((own.boxes, true.boxes))
    faults.warn()
    if 2 * len(found) < len(images):
        warnings.warn(
            f"only {len(found):,} of {len(images):,} images have predictions. The others count "
            "as missed; --split chooses fewer",
            stacklevel=2,
        )
    return judged


def _needs_photo(size: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether one side is in shares of the image, and the other in pixels of an unknown size."""
    return {size, other} == {fields.RELATIVE_SIZE, fields.UNSTATED_SIZE}
