"""Which images and boxes to learn from, in a data set or in a result."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets import layout
from cliquekit.vision.datasets.opening import (
    find_result,
    follow_photos,
    list_photos,
    pair_with_photos,
)
from cliquekit.vision.datasets.reading import Annotations, read_dataset, select_splits
from cliquekit.vision.labels import ownership
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.file import read_labels
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.media import finding
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)

_SURE_SHARE = 0.75  # of the median score of a class's boxes


class Source(NamedTuple):
    """An image to learn from. Its boxes that are not `present` were rejected by a person."""

    ref: ImageRef
    image: LabelledImage
    may_be_unlabelled: bool = False  # a data set lists it with no box, perhaps as nobody got to it
    span: float = 0  # as in `TrainingImage`, once it is known
    is_region: bool = False
    in_windows: bool = False


class Listing(NamedTuple):
    sources: list[Source]
    classes: list[Category]
    unlabelled: list[ImageRef]  # of no held-out split
    videos: list[Path]  # that were given, and that the labels do not name
    validation: list[Source]  # the val split, if it is asked for and not learnt from


def list_sources(
    labels: Any, images: Any, splits: Sequence[str] = (), *, with_validation: bool = False
) -> Listing:
    """List the images of a data set or a result, labelled and not, and all of its classes."""
    given = [] if images is None else finding.collect(images)
    if not isinstance(labels, Labels):
        try:
            path = Path(labels).expanduser()
        except TypeError:
            raise InputError(
                f"labels must be a path or a Discovery, not {type(labels).__name__}"
            ) from None
        if not (file := find_result(path)):
            return _list_dataset(read_dataset(path), given, splits, with_validation)
        labels = read_labels(file)
    named = [image.path for image in labels.images]
    kept, validation = _choose_splits(ownership.settle_marks(labels), splits, with_validation)
    labels = follow_photos(replace(kept, images=kept.images + validation), given)
    validation = labels.images[len(kept.images) :]
    labels = replace(labels, images=labels.images[: len(kept.images)])
    sources = list_result_sources(labels)
    used = {source.ref for source in sources}
    free = (i for i in labels.images if not (i.left_out or ownership.has_human_work(i)))
    unlabelled = [ref for image in free if (ref := locate_image(labels, image)) not in used]
    photos, videos = _list_others(given, named + [i.path for i in labels.images], sources)
    held_out = list_result_sources(replace(labels, images=validation))
    return Listing(sources, labels.classes, unlabelled + photos, videos, held_out)


def _choose_splits(
    labels: Labels, splits: Sequence[str], with_validation: bool
) -> tuple[Labels, list[LabelledImage]]:
    """Return the labels to learn from, and the done images of a val split that is left out.

    Those are the named splits. By default, all count unless there is a split for training.
    """
    if splits:
        return select_splits(labels, splits), []
    held_out = {image.split for image in labels.images if image.split}
    if "train" not in held_out or not (others := sorted(held_out - {"train"})):
        return labels, []
    logger.info("Learning from train, and not from %s. --split chooses.", " or ".join(others))
    validation = [i for i in labels.images if with_validation and i.split == "val" and i.done]
    return replace(labels, images=[i for i in labels.images if i.split not in others]), validation


def _list_others(
    photos: Sequence[finding.Source], listed: Iterable[str | Path | None], sources: list[Source]
) -> tuple[list[ImageRef], list[Path]]:
    """List the photos and the videos that the labels do not name, but no masks or other splits."""
    stems = {Path(path).stem for path in listed if path}  # a photo may have moved
    splits = {source.image.split for source in sources}

    def is_free(path: Path) -> bool:
        own = {layout.parse_split(name) for name in path.parent.parts[-2:]} - {None}
        is_held_out = any(splits) and own and not own & splits
        return not (path.stem in stems or is_held_out or layout.is_mask(path, path.parent.parent))

    files = [each for each in photos if isinstance(each, Path) and is_free(each)]
    return [*map(ImageRef, filter(finding.is_photo, files))], [*filter(finding.is_video, files)]


def _list_dataset(
    dataset: Annotations, given: list[finding.Source], splits: Sequence[str], with_validation: bool
) -> Listing:
    photos = list_photos(dataset, given)
    kept, validation = _choose_splits(dataset, splits, with_validation)
    wanted = [image for image in kept.images if image.done]
    paired, _ = pair_with_photos(
        dataset, photos, wanted, is_given=bool(given), may_lack=bool(given)
    )
    sources, held_out = _list_paired(paired, photos), []
    if validation:
        try:
            paired, _ = pair_with_photos(
                dataset, photos, validation, is_given=bool(given), may_lack=True
            )
            held_out = _list_paired(paired, photos)
        except InputError:
            warnings.warn("the photos of val are missing, so it is not measured on", stacklevel=4)
    # Only photos that were given count. Those found beside the labels may be plots.
    named = [image.path for image in dataset.images if image.done or image.split]
    others = _list_others(given, [*named, *(each.ref.path for each in sources + held_out)], sources)
    return Listing(sources, dataset.classes, *others, held_out)


def _list_paired(paired: dict[int, LabelledImage], photos: list[Path]) -> list[Source]:
    return [
        Source(ImageRef(photos[place]), image, may_be_unlabelled=not image.boxes)
        for place, image in paired.items()
    ]


def list_result_sources(labels: Labels) -> list[Source]:
    """Take a person's boxes, and a model's surest ones. A correction thus never costs an image."""
    images = (image for image in labels.images if not image.left_out)
    pairs = [(locate_image(labels, image), ownership.mark_checked(image)) for image in images]
    if changed := [str(ref) for ref, image in pairs if image.needs_check]:
        warnings.warn(
            f"left out {listed(changed)}, until they are checked and marked done", stacklevel=4
        )
    least_scores = _find_least_scores([image for _, image in pairs])

    def counts(box: Box, image: LabelledImage) -> bool:
        if box.author == "interpolation":  # nobody has seen it, unless its frame is done
            return image.done_for is not None or ownership.is_in_done_region(box, image)
        return box.checked or (box.author == "model" and box.score >= least_scores[box.object])

    sources = []
    for ref, image in pairs:
        boxes = [
            box if counts(box, image) else replace(box, attributes={"difficult": 1})
            for box in image.boxes
            if box.present
        ]
        boxes += ownership.list_rejected(image)
        is_of_use = image.done_for is not None or bool(image.done_regions)
        is_of_use |= not all(box.is_ignored for box in boxes)
        if is_of_use and not image.needs_check:
            is_doubtful = image.from_dataset and not (boxes or image.done_regions)
            sources.append(Source(ref, replace(image, boxes=boxes), is_doubtful))
    if n_unchecked := sum(not ownership.has_human_work(each.image) for each in sources):
        logger.info("In %d images that nobody has checked, the surest boxes count.", n_unchecked)
    return sources


def _find_least_scores(images: list[LabelledImage]) -> dict[int, float]:
    """Return the score from which a model's box is sure, for each class.

    Boxes that a person has rejected still count towards the median, so that it stays as it was.
    """
    scores = defaultdict(list)
    for box in (box for image in images for box in image.boxes):
        if box.author == "model" and (box.present or box.checked):
            scores[box.object].append(box.score)
    return {number: _SURE_SHARE * median(own) for number, own in scores.items()}
