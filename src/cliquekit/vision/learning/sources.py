"""What annotations, or a result, say about which images."""

import json
import logging
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from statistics import median
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets.ground_truth import pair_up, read_ground_truth
from cliquekit.vision.datasets.records import AnnotatedImage, TrueBox
from cliquekit.vision.labels import (
    Box,
    LabelledCollection,
    checked_boxes,
    is_edited,
    rejected_boxes,
)
from cliquekit.vision.learning.training_set import LabelledSource
from cliquekit.vision.media import finding
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.result import load
from cliquekit.vision.worklist import labelled_refs

logger = logging.getLogger(__name__)

_IMAGE_FOLDER = re.compile(r"(?i)(jpeg)?images?|imgs?|photos|(train|val|valid|test)\d*")
_SURE_SHARE = 0.75  # of the median score of an object's boxes


def sources_of(labels: Any, images: Any) -> tuple[list[LabelledSource], list[str]]:
    """Also return the names of the classes, where the labels give them an order."""
    given = [] if images is None else finding.collect(images)
    if not isinstance(labels, LabelledCollection):
        try:
            path = Path(labels).expanduser()
        except TypeError:
            raise InputError(
                f"labels must be a path or a Discovery, not {type(labels).__name__}"
            ) from None
        if not _is_result(path / "result.json" if path.is_dir() else path):
            sources = _from_annotations(path, [p for p in given if isinstance(p, Path)])
            return sources, [*sources[0].annotated.classes]
        labels = load(path)
    return _from_result(labels, given), labels.names


def _is_result(path: Path) -> bool:
    """By its keys, since Label Studio gives its COCO files the same name."""
    with suppress(OSError, TypeError, ValueError):  # the reader of annotations reports those
        return {"format", "names"} <= {*json.loads(path.read_bytes())}
    return False


def _from_annotations(path: Path, given: list[Path]) -> list[LabelledSource]:
    truth = read_ground_truth(path)
    photos = [*filter(finding.is_photo, given or _files_near(path, truth))]
    paired = pair_up(photos, truth)
    found = {id(annotated) for annotated in paired.values()}
    missing = [str(annotated.path) for annotated in truth if id(annotated) not in found]
    if not paired:
        raise InputError(
            f"{path}: no photo has the name of an annotation ({listed(missing[:3])}). Give the "
            "folder of the photos with --images"
        )
    if missing:
        warnings.warn(f"these annotations have no photo: {listed(missing)}", stacklevel=4)
    return [LabelledSource(ImageRef(photos[place]), paired[place]) for place in sorted(paired)]


def _files_near(path: Path, truth: Sequence[AnnotatedImage]) -> list[Path]:
    """Data sets keep their images among the labels, beside them, or in YOLO's twin folder."""
    home = (path if path.is_dir() else path.parent).resolve()
    folders = [home]
    for folder in {each.path.parent for each in truth if each.path.suffix in (".txt", ".xml")}:
        twin = re.sub(r"(.*/)labels(/|$)", r"\1images\2", Path(folder).resolve().as_posix())
        folders += [Path(folder).resolve(), Path(twin)]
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


def _from_result(found: LabelledCollection, given: list[finding.Source]) -> list[LabelledSource]:
    pairs = labelled_refs(found, given)
    is_corrected = is_edited(found) or any(image.done for _, image in pairs)
    checked = [image for _, image in pairs if image.done or image.reviewed] if is_corrected else []
    shown = {box.object for image in checked for box in checked_boxes(image) if box.present}
    # A person who only rejected boxes still wants the object that the others show.
    lacking = [] if any(image.done for image in checked) else range(len(found.names))
    boxed = {box.object for _, image in pairs for box in image.boxes if box.present}
    sure = {n: _sure_from(found, n) for n in lacking if n in boxed - shown}
    if sure:
        names = listed([found.names[number] for number in sure])
        logger.info("No person has boxed %s, so the result's surest boxes stand in.", names)

    def label(box: Box, *, is_doubtful: bool = False) -> TrueBox:
        return TrueBox(found.names[box.object], box.xyxy, is_doubtful)

    def is_sure(box: Box) -> bool:
        return box.score >= sure.get(box.object, math.inf)

    sources = []
    for ref, image in pairs:
        decided = {*map(id, checked_boxes(image))}
        labels = [
            label(box, is_doubtful=id(box) not in decided and not is_sure(box))
            for box in image.boxes
            if box.present
        ]
        rejected = [*map(label, rejected_boxes(image))]
        if image.done or rejected or not all(each.difficult for each in labels):
            annotated = AnnotatedImage(PurePosixPath(), labels, size=(image.width, image.height))
            sources.append(LabelledSource(ref, annotated, image.done, rejected))
    return sources


def _sure_from(found: LabelledCollection, number: int) -> float:
    scores = [box.score for image in found.images for box in image.boxes_of(number) if box.present]
    return _SURE_SHARE * median(scores)
