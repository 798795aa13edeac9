"""Choose the images and boxes to learn from, in a data set or in a result."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets import layout
from cliquekit.vision.datasets.opening import (
    find_result,
    list_photos,
    pair_with_photos,
    relink_to_photos,
)
from cliquekit.vision.datasets.reading import Annotations, read_dataset, select_splits
from cliquekit.vision.labels import ownership
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.file import read_labels
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.media import file_search
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)

_SURE_SHARE = 0.75  # a model's box is sure from this share of its class's median score


class Source(NamedTuple):
    """An image to learn from. Its boxes that are not `present` were rejected by a person."""

    ref: ImageRef
    image: LabelledImage
    # A data set lists it with no box, so it may not be labelled yet.
    may_be_unlabelled: bool = False
    span: float = 0  # as in `TrainingImage`, once it is known
    is_region: bool = False
    in_windows: bool = False


class Listing(NamedTuple):
    """The labelled and the unlabelled images that `learn` has been given, and their classes."""

    sources: list[Source]
    classes: list[Category]
    unlabelled: list[ImageRef]  # without those of held-out splits
    videos: list[Path]  # those among the inputs that the labels do not name
    validation: list[Source]  # the val split, if it is asked for and not learnt from


def list_sources(
    labels: Any, images: Any, splits: Sequence[str] = (), *, with_validation: bool = False
) -> Listing:
    """List the labelled and the unlabelled images of a data set or a result, and its classes.

    `images` says where the photos are, and may add unlabelled ones. With `with_validation`, the val
    split is listed apart.
    """
    inputs = [] if images is None else file_search.collect_sources(images)
    if not isinstance(labels, Labels):
        try:
            path = Path(labels).expanduser()
        except TypeError:
            raise InputError(
                f"labels must be a path or a Discovery, not {type(labels).__name__}"
            ) from None
        if not (file := find_result(path)):
            return _list_dataset(read_dataset(path), inputs, splits, with_validation)
        labels = read_labels(file)
    labelled_paths = [image.path for image in labels.images]
    training_labels, validation = _choose_splits(
        ownership.reconcile_marks(labels), splits, with_validation
    )
    labels = relink_to_photos(
        replace(training_labels, images=training_labels.images + validation), inputs
    )
    validation = labels.images[len(training_labels.images) :]
    labels = replace(labels, images=labels.images[: len(training_labels.images)])
    sources = list_result_sources(labels)
    used_refs = {source.ref for source in sources}
    untouched_images = (
        image for image in labels.images if not (image.left_out or ownership.has_human_work(image))
    )
    unlabelled = [
        ref for image in untouched_images if (ref := locate_image(labels, image)) not in used_refs
    ]
    photos, videos = _list_unlabelled_files(
        inputs, labelled_paths + [image.path for image in labels.images], sources
    )
    held_out = list_result_sources(replace(labels, images=validation))
    return Listing(sources, labels.classes, unlabelled + photos, videos, held_out)


def _choose_splits(
    labels: Labels, splits: Sequence[str], with_validation: bool
) -> tuple[Labels, list[LabelledImage]]:
    """Return the labels to learn from, and the images to validate on.

    The labels are those of the named splits. By default they are all but the splits other than
    train, if there is a train split. In that case, `with_validation` gives the done images of val.
    """
    if splits:
        return select_splits(labels, splits), []
    split_names = {image.split for image in labels.images if image.split}
    if "train" not in split_names or not (other_splits := sorted(split_names - {"train"})):
        return labels, []
    logger.info("Learning from train, and not from %s. --split chooses.", " or ".join(other_splits))
    validation = [
        image for image in labels.images if with_validation and image.split == "val" and image.done
    ]
    images = [image for image in labels.images if image.split not in other_splits]
    return replace(labels, images=images), validation


def _list_unlabelled_files(
    inputs: Sequence[file_search.Source],
    labelled_paths: Iterable[str | Path | None],
    sources: list[Source],
) -> tuple[list[ImageRef], list[Path]]:
    """List the photos and the videos among the inputs that the labels do not name.

    Segmentation masks, and files in the folders of other splits, are left out.
    """
    stems = {Path(path).stem for path in labelled_paths if path}  # a photo may have moved
    splits = {source.image.split for source in sources}

    def is_unlabelled(path: Path) -> bool:
        """Return whether a file is neither labelled, nor a mask, nor of a held-out split."""
        folder_splits = {layout.parse_split(name) for name in path.parent.parts[-2:]} - {None}
        is_held_out = any(splits) and folder_splits and not folder_splits & splits
        return not (
            path.stem in stems or is_held_out or layout.is_in_mask_folder(path, path.parent.parent)
        )

    files = [path for path in inputs if isinstance(path, Path) and is_unlabelled(path)]
    return [*map(ImageRef, filter(file_search.is_photo, files))], [
        *filter(file_search.is_video, files)
    ]


def _list_dataset(
    dataset: Annotations,
    inputs: list[file_search.Source],
    splits: Sequence[str],
    with_validation: bool,
) -> Listing:
    """Pair a data set's annotations with their photos, and list what there is to learn from."""
    photos = list_photos(dataset, inputs)
    training_labels, validation = _choose_splits(dataset, splits, with_validation)
    done_images = [image for image in training_labels.images if image.done]
    images_by_photo, _ = pair_with_photos(
        dataset, photos, done_images, is_given=bool(inputs), may_lack=bool(inputs)
    )
    sources, held_out = _to_sources(images_by_photo, photos), []
    if validation:
        try:
            images_by_photo, _ = pair_with_photos(
                dataset, photos, validation, is_given=bool(inputs), may_lack=True
            )
            held_out = _to_sources(images_by_photo, photos)
        except InputError:
            warnings.warn("the photos of val are missing, so it is not measured on", stacklevel=4)
    # Only photos that were given count. Those found beside the labels may be plots.
    labelled_paths = [image.path for image in dataset.images if image.done or image.split]
    unlabelled_files = _list_unlabelled_files(
        inputs, [*labelled_paths, *(source.ref.path for source in sources + held_out)], sources
    )
    return Listing(sources, dataset.classes, *unlabelled_files, held_out)


def _to_sources(images_by_photo: dict[int, LabelledImage], photos: list[Path]) -> list[Source]:
    """Make a source of each annotated image, which is keyed by the place of its photo."""
    return [
        Source(ImageRef(photos[place]), image, may_be_unlabelled=not image.boxes)
        for place, image in images_by_photo.items()
    ]


def list_result_sources(labels: Labels) -> list[Source]:
    """List a result's images to learn from, with a person's boxes and a model's surest ones.

    Other boxes are marked to be ignored. A model's boxes count beside a person's, so that
    correcting an image never shrinks the training set.
    """
    images = (image for image in labels.images if not image.left_out)
    pairs = [(locate_image(labels, image), ownership.mark_checked(image)) for image in images]
    if changed_names := [str(ref) for ref, image in pairs if image.needs_check]:
        warnings.warn(
            f"left out {join_quoted_names(changed_names)}, until they are checked and marked done",
            stacklevel=4,
        )
    sure_scores = _find_sure_scores([image for _, image in pairs])

    def is_reliable(box: Box, image: LabelledImage) -> bool:
        """Return whether a box is reliable enough to learn from."""
        if box.author == "interpolation":  # nobody has seen it, unless its frame is done
            return image.done_for is not None or ownership.is_in_done_region(box, image)
        return box.checked or (box.author == "model" and box.score >= sure_scores[box.object])

    sources = []
    for ref, image in pairs:
        boxes = [
            box if is_reliable(box, image) else replace(box, attributes={"difficult": 1})
            for box in image.boxes
            if box.present
        ]
        boxes += ownership.list_rejected(image)
        is_of_use = image.done_for is not None or bool(image.done_regions)
        is_of_use |= not all(box.is_ignored for box in boxes)
        if is_of_use and not image.needs_check:
            may_be_unlabelled = image.from_dataset and not (boxes or image.done_regions)
            sources.append(Source(ref, replace(image, boxes=boxes), may_be_unlabelled))
    if n_unchecked := sum(not ownership.has_human_work(source.image) for source in sources):
        logger.info("In %d images that nobody has checked, the surest boxes count.", n_unchecked)
    return sources


def _find_sure_scores(images: list[LabelledImage]) -> dict[int, float]:
    """Return for each class the score from which a model's box is sure enough to learn from.

    That is a share of the class's median score. Boxes that a person has rejected still count
    towards the median, so that a rejection does not shift it.
    """
    scores = defaultdict(list)
    for box in (box for image in images for box in image.boxes):
        if box.author == "model" and (box.present or box.checked):
            scores[box.object].append(box.score)
    return {number: _SURE_SHARE * median(class_scores) for number, class_scores in scores.items()}
