"""Read predictions of any kind, and pair each image's predicted boxes with its true ones."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from cliquekit._io import defaults
from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets import documents
from cliquekit.vision.datasets.formats import coco, fields
from cliquekit.vision.datasets.naming import make_image_stems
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
from cliquekit.vision.labels.resizing import transform_boxes
from cliquekit.vision.media.file_search import is_video
from cliquekit.vision.media.images import ImageRef, read_size


class Predictions(NamedTuple):
    """The predicted and the true boxes of each image, ready to be scored."""

    names: dict[int, str]  # of the classes to score, by their boxes' `object`
    box_pairs: list[
        tuple[list[Box], list[Box]]
    ]  # each image's boxes, best first, and its true ones
    are_classes: bool = True  # False if the names need not be classes, as after `discover`


def read_truth(path: Path, splits: Sequence[str]) -> Annotations:
    """Read the ground truth: a data set, or a result's done images and backgrounds.

    Any `splits` restrict it.
    """
    if file := find_result(path):
        result, images = read_labels(file), []
        for image, stem in zip(result.images, make_image_stems(result.images), strict=True):
            photo = locate_image(result, image).path if _is_named_by_file(image) else None
            boxes = [box for box in image.boxes if box.present]
            is_background = image.from_dataset and not (boxes or image.needs_check)
            if image.done or is_background:
                stated_path = str(photo or f"{stem}.jpg")
                images.append(replace(image, path=stated_path, boxes=boxes, done=True))
        if not any(image.done for image in result.images):
            raise InputError(f"{file}: no image is marked done, so none can serve as the truth")
        # Without "yolo", the photos of its unfinished images are not taken for backgrounds.
        attributes = {key: value for key, value in result.attributes.items() if key != "yolo"}
        result = replace(result, images=images, attributes=attributes)
        truth = Annotations(**vars(result), source=file.resolve())
    else:
        truth = read_dataset(path)
    return select_splits(truth, splits) if splits else truth


def read_predictions(path: Path, truth: Annotations, min_score: float | None) -> Predictions:
    """Read a result, COCO results or a data set with scores, and pair its boxes with the truth.

    Boxes count as present from `min_score` up. Without it, a result keeps its own marks, and the
    other kinds use `defaults.PREDICTION_MIN_SCORE`.
    """
    is_list = path.is_file() and _read_first_character(path) == b"["
    if not is_list and (file := find_result(path)):
        predictions = pair_result(read_labels(file), truth)
    else:
        truth = replace(truth, images=truth.images + _list_backgrounds(truth))
        predictions = (
            _read_coco_results(path, truth) if is_list else _read_dataset_predictions(path, truth)
        )
        min_score = defaults.PREDICTION_MIN_SCORE if min_score is None else min_score
    for boxes, _ in predictions.box_pairs if min_score is not None else ():
        boxes.sort(key=lambda box: -box.score)
        for box in boxes:
            box.present = box.score >= (min_score or 0)
    return predictions


def _list_backgrounds(truth: Labels) -> list[LabelledImage]:
    """List a YOLO data set's photos that have no label file, which trainers score as empty."""
    if not (isinstance(truth, Annotations) and "yolo" in truth.attributes):
        return []
    photos = find_photos(truth)
    image_of_photo = pair_images(photos, truth.images, within_splits=True)
    unlabelled_images = list_unlabelled(
        truth, photos, {photos[n]: image for n, image in image_of_photo.items()}, is_given=False
    )
    splits = {image.split for image in truth.images}
    return [
        fields.make_image(photo, fields.RELATIVE_SIZE, image.split, {})
        for photo, image in unlabelled_images.items()
        if image.path and image.split in splits
    ]


def _read_first_character(path: Path) -> bytes:
    """Return a file's first byte after any byte order mark and whitespace."""
    with path.open("rb") as file:
        return file.read(1000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]


def pair_result(result: Labels, truth: Labels) -> Predictions:
    """Pair each image of a result with its true boxes, leaving out those that the truth lacks.

    Images that the detector was learnt from are left out too, unless that leaves no annotated
    one. Both cases give a warning.
    """
    photos = [locate_image(result, image).path for image in result.images]
    true_stems = {PurePath(image.path or "").stem for image in truth.images}
    paths: list[PurePath] = []
    for image, photo, stem in zip(
        result.images, photos, make_image_stems(result.images), strict=True
    ):
        if photo and _is_named_by_file(image) and (stem == photo.stem or stem not in true_stems):
            paths.append(photo)
        else:
            paths.append(PurePath(f"{stem}.jpg"))  # the name that an export gives it
    annotated_ids = {*map(id, truth.images)}
    truth = replace(truth, images=truth.images + _list_backgrounds(truth))
    true_images = pair_images(paths, [*truth.images, *_list_unlabelled_with_same_stem(truth)])
    true_images = {index: image for index, image in sorted(true_images.items()) if image.done}
    annotated = {index: image for index, image in true_images.items() if id(image) in annotated_ids}
    _require_pairs(annotated, paths, truth)
    indices = [index for index in true_images if not result.images[index].learnt_from]
    if annotated.keys().isdisjoint(indices):
        indices = [*true_images]
        warnings.warn(
            "the detector was learnt from all of the annotated images, so the figures are too "
            "high. Score it on other images",
            stacklevel=3,
        )
    elif n_seen := len(true_images) - len(indices):
        warnings.warn(
            f"left out {n_seen:,} of {len(true_images):,} images, "
            "which the detector was learnt from",
            stacklevel=3,
        )
    if 2 * (n_backgrounds := len(true_images) - len(annotated)) > len(indices):
        warnings.warn(
            f"{n_backgrounds:,} of {len(indices):,} images have no label file, and count as empty. "
            "If they are not labelled yet, move them out of the truth",
            stacklevel=3,
        )
    faults, pairs = Faults(), []
    for index in indices:
        image = result.images[index]
        faults.add_broken_boxes(
            true_image := fit_to_photo(true_images[index], photos[index], image.size, faults)
        )
        pairs.append((image.boxes, true_image.boxes))
    faults.warn()
    is_searched = any(image.searched_for for image in result.images) and not result.attributes
    used_classes = list_used_classes(result) if is_searched else range(len(result.names))
    return Predictions(
        {n: result.names[n] for n in used_classes}, pairs, result.labelled_by != "discover"
    )


def _is_named_by_file(image: LabelledImage) -> bool:
    """Return whether annotations would name this image by its file, with no frame number.

    That holds for a photo, and for a stack's first page, which labelling tools show as a photo.
    """
    return image.frame is None or (image.frame == 0 and not is_video(Path(image.path or "")))


def _list_unlabelled_with_same_stem(truth: Labels) -> list[LabelledImage]:
    """Return an empty image for each unlabelled photo that shares its stem with another photo.

    In pairing, these keep such a photo from getting the other one's true boxes.
    """
    photos = find_photos(truth) if isinstance(truth, Annotations) else []
    counts = Counter(photo.stem for photo in photos)
    photos = [photo for photo in photos if counts[photo.stem] > 1]
    with suppress(InputError):  # the result's own paths may still tell them apart
        image_of_photo = pair_images(photos, truth.images)
        unpaired_photos = (
            photo for index, photo in enumerate(photos) if index not in image_of_photo
        )
        folders = {Path(image.path or "").parent for image in image_of_photo.values()}
        return [
            LabelledImage(str(p), None, 0, 0, [])
            for p in unpaired_photos
            if p.parent not in folders
        ]
    return []


def _require_pairs(pairs: dict[int, Any], paths: Sequence[PurePath], truth: Labels) -> None:
    """Raise InputError if no predicted image was paired with a true one."""
    if not pairs:
        fault = "no annotation has the same name as an image of the predictions"
        if truth.images and paths:
            fault += f", such as {PurePath(truth.images[0].path or '').name} and {paths[0].name}"
        raise InputError(fault)


def _read_dataset_predictions(path: Path, truth: Annotations) -> Predictions:
    """Read predictions in a data set's format, and pair them with the truth.

    YOLO files without a list of classes take the truth's names.
    """
    dataset = read_dataset(path, names={category.id: category.name for category in truth.classes})
    uses_first = any(box.object == 0 for image in dataset.images for box in image.boxes)
    if uses_first and dataset.names == truth.names and _starts_with_supercategory(truth):
        dataset = read_dataset(path, names=dict(enumerate(truth.names[1:])))
    # The folders above the predictions, such as runs/val, say nothing about their split.
    root = dataset.source if dataset.source.is_dir() else dataset.source.parent
    stated_paths = (Path(image.path or "") for image in dataset.images)
    paths = [
        stated_path.relative_to(root) if stated_path.is_relative_to(root) else stated_path
        for stated_path in stated_paths
    ]
    _require_pairs(true_images := pair_images(paths, truth.images), paths, truth)
    faults, predicted_images = (
        Faults(),
        {id(true_image): dataset.images[index] for index, true_image in true_images.items()},
    )
    for index, image in enumerate(dataset.images):
        faults.add_broken_boxes(image)
        if index not in true_images:
            faults["left out, since the truth lacks them"].append(paths[index].name)
    faults.warn()
    return Predictions(
        dict(enumerate(dataset.names)), _pair_with_true_boxes(predicted_images, truth)
    )


def _starts_with_supercategory(truth: Labels) -> bool:
    """Return whether the first class is only a supercategory, which Roboflow's YOLO files omit."""
    parents = {str(category.attributes.get("supercategory")) for category in truth.classes[1:]}
    is_used = any(box.object == 0 for image in truth.images for box in image.boxes)
    return not is_used and parents == {truth.classes[0].exported_name}


def _read_coco_results(path: Path, truth: Annotations) -> Predictions:
    """Read a COCO results file, and pair its boxes with the truth.

    An `image_id` may also be a photo's stem, as Ultralytics writes it.
    """
    entries, boxes_of = documents.load_json(path), defaultdict(list)
    with documents.reporting_parse_errors(path, "COCO results"):
        class_ids = _choose_class_ids({entry["category_id"] for entry in entries}, truth)
        numbers = {coco.normalise_id(class_id): n for n, class_id in enumerate(class_ids)}
        for entry in entries:
            if (number := numbers.get(coco.normalise_id(entry["category_id"]))) is None:
                raise InputError(
                    f"{path}: the truth has no category {entry['category_id']!r}. Its ids are "
                    f"{join_quoted_names(class_ids)}"
                )
            left, top, width, height = fields.parse_numbers(entry["bbox"])
            [score] = fields.parse_numbers([entry["score"]], "a score needs one of the", 1)
            box = Box(number, (left, top, left + max(width, 0), top + max(height, 0)), score)
            boxes_of[coco.normalise_id(entry["image_id"])].append(box)
    by_id, by_stem = defaultdict(list), defaultdict(list)
    for image in truth.images:
        by_id[coco.normalise_id(image.attributes.get("id"))].append(image)
        stem = PurePath(image.path or "").stem
        for key in {stem, stem.lstrip("0") or "0"} if stem.isdecimal() else [stem]:
            by_stem[key].append(image)
    lookup, predicted_images = (
        max(by_id, by_stem, key=lambda images_by_key: len(images_by_key.keys() & boxes_of.keys())),
        {},
    )
    for key, boxes in boxes_of.items():
        if key not in lookup:
            raise InputError(f"{path}: the truth has no image with the id or the stem {key!r}")
        if len(lookup[key]) > 1:
            raise InputError(f"{path}: several images have the id {key}. Choose one --split")
        predicted_images[id(lookup[key][0])] = LabelledImage(
            None, None, *fields.UNSTATED_SIZE, boxes
        )
    return Predictions(dict(enumerate(truth.names)), _pair_with_true_boxes(predicted_images, truth))


def _choose_class_ids(used_ids: set[Any], truth: Annotations) -> Sequence[Any]:
    """Return the id that COCO results give each true class, going by the ids that they use.

    Against another format than COCO they may count from 0 or from 1. Warn if both fit.
    """
    coco_ids, own_ids = coco.list_class_ids(truth.classes), [c.id for c in truth.classes]
    if "coco" in truth.attributes:
        return coco_ids
    if 0 in used_ids:
        return own_ids
    if used_ids and used_ids <= {*own_ids} & {*coco_ids}:
        warnings.warn(
            f"the categories could count from 0 or from 1. So {min(used_ids)} is taken to be "
            f"{truth.names[coco_ids.index(min(used_ids))]!r}; if it is not, add 1 to each",
            stacklevel=3,
        )
    return coco_ids


def _pair_with_true_boxes(
    predicted_images: dict[int, LabelledImage], truth: Annotations
) -> list[tuple[list[Box], list[Box]]]:
    """Return the predicted and the true boxes, at one scale, of each image to be scored.

    `predicted_images` is keyed by the `id()` of the true image. All done images of the splits that
    have predictions are scored, since tools write nothing for an image in which they find nothing.
    """
    splits = {
        image.split
        for image in truth.images
        if id(image) in predicted_images or not predicted_images
    }
    images = [image for image in truth.images if image.split in splits and image.done]
    with suppress(KeyError, TypeError):  # pycocotools breaks ties between scores in this order
        images = sorted(images, key=lambda image: image.attributes["id"])
    unsized_images = [
        image
        for image in images
        if id(image) in predicted_images
        and _needs_photo(image.size, predicted_images[id(image)].size)
    ]
    photos = find_photos(truth) if unsized_images else []
    photo_of = {
        id(image): photos[n]
        for n, image in pair_images(photos, truth.images if unsized_images else []).items()
    }
    faults, pairs = Faults(), []
    for true_image in images:
        faults.add_broken_boxes(true_image)
        predicted_image = predicted_images.get(id(true_image), replace(true_image, boxes=[]))
        if _needs_photo(true_image.size, predicted_image.size):
            if not (photo := photo_of.get(id(true_image))):
                raise InputError(
                    f"{true_image.path}: its photo is needed for its size, and is not found"
                )
            size = read_size(ImageRef(photo))
            predicted_image, true_image = (
                fit_to_photo(image, photo, size, faults) for image in (predicted_image, true_image)
            )
        elif predicted_image.size != true_image.size and fields.UNSTATED_SIZE not in (
            predicted_image.size,
            true_image.size,
        ):
            predicted_image = transform_boxes(predicted_image, true_image.size)
        pairs.append((predicted_image.boxes, true_image.boxes))
    faults.warn()
    if 2 * len(predicted_images) < len(images):
        warnings.warn(
            f"only {len(predicted_images):,} of {len(images):,} images have predictions. "
            "The others count as missed; --split chooses fewer",
            stacklevel=2,
        )
    return pairs


def _needs_photo(size: tuple[int, int], other: tuple[int, int]) -> bool:
    """Return whether only the photo's size can relate the boxes of two annotations of it.

    That is so if one is in fractions of the image, and the other in pixels with no stated size.
    """
    return {size, other} == {fields.RELATIVE_SIZE, fields.UNSTATED_SIZE}
