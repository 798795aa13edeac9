"""Which images and boxes to learn from, in a data set or in a result."""

import json
import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets.pairing import pair_images
from cliquekit.vision.datasets.reading import read_dataset, select_splits
from cliquekit.vision.labels import ownership
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.file import RESULT_NAME, read_labels
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.labels.relinking import relink_images
from cliquekit.vision.learning.training_set import Source
from cliquekit.vision.media import finding
from cliquekit.vision.media.images import ImageRef, identify
from cliquekit.vision.media.photos import UnreadableError

logger = logging.getLogger(__name__)

_IMAGE_FOLDER = re.compile(r"(?i)(jpeg)?images?|imgs?|photos|(train|val|valid|test)\d*")
_SURE_SHARE = 0.75  # of the median score of a class's boxes


def list_sources(
    labels: Any, images: Any, splits: Sequence[str] = ()
) -> tuple[list[Source], list[Category]]:
    """Return the labelled images of a data set or a result, and all of its classes."""
    given = [] if images is None else finding.collect(images)
    if not isinstance(labels, Labels):
        try:
            path = Path(labels).expanduser()
        except TypeError:
            raise InputError(
                f"labels must be a path or a Discovery, not {type(labels).__name__}"
            ) from None
        if not _is_result(file := path / RESULT_NAME if path.is_dir() else path):
            dataset, photos = read_dataset(path), [each for each in given if isinstance(each, Path)]
            return _list_dataset(dataset, path, photos, splits), dataset.classes
        labels = read_labels(file)
    labels = ownership.settle_marks(_choose_splits(labels, splits))
    return _list_result(labels, given), labels.classes


def _is_result(path: Path) -> bool:
    """Tell a result by its keys, since Label Studio gives its COCO files the same name."""
    with suppress(OSError, TypeError, ValueError):  # the reader of data sets reports those
        return {"format", "names"} <= {*json.loads(path.read_bytes())}
    return False


def _choose_splits(labels: Labels, splits: Sequence[str]) -> Labels:
    """Keep the named splits. By default, leave out the others where there is one for training."""
    if splits:
        return select_splits(labels, splits)
    held_out = {image.split for image in labels.images if image.split}
    if "train" not in held_out or not (others := sorted(held_out - {"train"})):
        return labels
    logger.info("Learning from train, and not from %s. --split chooses.", " or ".join(others))
    return replace(labels, images=[i for i in labels.images if i.split not in others])


def _list_dataset(
    dataset: Labels, path: Path, given: list[Path], splits: Sequence[str]
) -> list[Source]:
    photos = [*filter(finding.is_photo, given or _find_photos_near(path, dataset))]
    # All splits are paired, or an image could take the photo of its namesake in another one.
    paired, chosen = pair_images(photos, dataset.images), _choose_splits(dataset, splits).images
    paired_ids, chosen_ids = {*map(id, paired.values())}, {*map(id, chosen)}
    missing = [str(image.path) for image in chosen if id(image) not in paired_ids]
    if len(missing) == len(chosen):
        raise InputError(
            f"{path}: no photo has the name of an annotation ({listed(missing[:3])}). Give the "
            "folder of the photos with --images"
        )
    if missing:
        warnings.warn(f"these annotations have no photo: {listed(missing)}", stacklevel=4)
    return [
        Source(ImageRef(photos[place]), image, may_be_unlabelled=not image.boxes)
        for place, image in sorted(paired.items())
        if id(image) in chosen_ids
    ]


def _find_photos_near(path: Path, dataset: Labels) -> list[Path]:
    """List the photos among the labels, beside them, and in YOLO's twin folder."""
    home = (path if path.is_dir() else path.parent).resolve()
    folders, stated = [home], (Path(image.path or "") for image in dataset.images)
    for folder in {each.parent for each in stated if each.suffix in (".txt", ".xml")}:
        twin = re.sub(r"(.*/)labels(/|$)", r"\1images\2", folder.resolve().as_posix())
        folders += [folder.resolve(), Path(twin)]
    if re.match("(?i)annot|label|xml", home.name):
        folders += [each for each in home.parent.iterdir() if _IMAGE_FOLDER.fullmatch(each.name)]
    below = (
        finding.files_below(each, skip_exports=True) for each in filter(Path.is_dir, {*folders})
    )
    files = sorted({file for each in below for file in each if finding.is_photo(file)})
    # Masks have their photos' stems too, but lie elsewhere.
    usual = {file for file in files if _IMAGE_FOLDER.fullmatch(file.parent.name)}
    stems = {file.stem for file in usual}
    return [file for file in files if file in usual or file.stem not in stems]


def _list_result(labels: Labels, given: list[finding.Source]) -> list[Source]:
    """Take a person's boxes, and a model's surest ones. A correction thus never costs an image."""
    refs = []
    for source in given:
        with suppress(UnreadableError):
            refs.append(identify(source))
    pairs = [(ref, ownership.mark_checked(image)) for ref, image in relink_images(labels, refs)]
    if changed := [str(ref) for ref, image in pairs if image.needs_check]:
        warnings.warn(
            f"left out {listed(changed)}, until they are checked and marked done", stacklevel=4
        )
    least_scores = _find_least_scores([image for _, image in pairs])

    def counts(box: Box) -> bool:
        return box.checked or (box.author == "model" and box.score >= least_scores[box.object])

    sources = []
    for ref, image in pairs:
        boxes = [
            box if counts(box) else replace(box, attributes={"difficult": 1})
            for box in image.boxes
            if box.present
        ]
        boxes += ownership.list_rejected(image)
        is_of_use = image.done_for is not None or not all(box.is_ignored for box in boxes)
        if is_of_use and not image.needs_check:
            sources.append(Source(ref, replace(image, boxes=boxes)))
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
