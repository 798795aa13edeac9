"""Scoring a result against true boxes: CorLoc and AP50, as PASCAL VOC defines them."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets.export import unique_stems
from cliquekit.vision.datasets.ground_truth import pair_up
from cliquekit.vision.datasets.records import AnnotatedImage, Label, class_key
from cliquekit.vision.labels import Box, LabelledCollection, LabelledImage, ref_of
from cliquekit.vision.media.finding import is_video

_MIN_IOU = 0.5

Judged = Sequence[tuple[Sequence[Box], Sequence[Label]]]
"""For each image: one object's boxes, best first, and the true ones."""


class Score(NamedTuple):
    name: str
    true_class: str | None  # None: every true box counts
    corloc: float  # per cent
    ap50: float  # per cent
    n_images: int  # with a true box that is not marked difficult


def evaluate(
    found: LabelledCollection, truth: Sequence[AnnotatedImage], true_class: str | None
) -> list[Score]:
    """Score each object against `true_class`, the class of its own name, or else all classes."""
    labels = _labels_by_image(found, truth)
    classes = sorted({label.name for each in labels.values() for label in each})
    true_class = true_class and class_key(true_class)
    if true_class is not None and true_class not in classes:
        raise InputError(
            f"these images have no class {true_class!r}; they have: {', '.join(classes)}"
        )
    scores = []
    for number, name in enumerate(found.names):
        wanted = true_class or (class_key(name) if class_key(name) in classes else None)
        judged = [
            (found.images[place].boxes_of(number), [t for t in each if wanted in (None, t.name)])
            for place, each in labels.items()
        ]
        n_images = sum(any(not label.difficult for label in true) for _, true in judged)
        if n_images == 0:
            raise InputError("these images have no true box that is not marked difficult")
        scores.append(Score(name, wanted, corloc(judged), ap50(judged), n_images))
    return scores


def corloc(judged: Judged) -> float:
    """The share of images whose first box hits a true one, whatever `present` says."""
    hits = []
    for found, true in judged:
        if easy := [label for label in true if not label.difficult]:
            hits.append(bool(found) and _overlaps(found[0], easy).max() > _MIN_IOU)
    return 100 * float(np.mean(hits))


def ap50(judged: Judged) -> float:
    """The area under the interpolated precision-recall curve of all boxes, ranked by score."""
    ranked = sorted(
        ((box, image) for image, (found, _) in enumerate(judged) for box in found),
        key=lambda entry: -entry[0].score,
    )
    claimed, is_hit = set(), []
    for box, image in ranked:
        true = judged[image][1]
        overlaps = _overlaps(box, true)
        if overlaps.max(initial=0) <= _MIN_IOU:
            is_hit.append(False)
        elif not true[best := int(np.argmax(overlaps))].difficult:
            is_hit.append((image, best) not in claimed)
            claimed.add((image, best))
    precision = np.cumsum(is_hit) / np.arange(1, len(is_hit) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    n_true = sum(not label.difficult for _, true in judged for label in true)
    return 100 * float(envelope @ np.array(is_hit, float)) / n_true


def _overlaps(box: Box, true: Sequence[Label]) -> Floats:
    true_xyxy = np.reshape([label.xyxy for label in true], (-1, 4))
    return np.asarray(boxes.iou(np.array([box.xyxy]), true_xyxy)[0])


def _labels_by_image(
    found: LabelledCollection, truth: Sequence[AnnotatedImage]
) -> dict[int, list[Label]]:
    """Images without an entry in the truth are left out, since nobody may have looked at them."""
    as_exported = [PurePath(f"{stem}.jpg") for stem in unique_stems(found.images)]
    as_given = [
        ref_of(found, image).path or exported if _goes_by_file_name(image) else exported
        for image, exported in zip(found.images, as_exported, strict=True)
    ]
    paired = pair_up(as_exported, truth) | pair_up(as_given, truth)
    if not paired:
        fault = "no annotation has the same name as an image of the result"
        if truth and as_given:
            fault += f", such as {truth[0].path.name} and {as_given[0].name}"
        raise InputError(fault)
    return {
        place: annotated.in_pixels(found.images[place].width, found.images[place].height)
        for place, annotated in paired.items()
    }


def _goes_by_file_name(image: LabelledImage) -> bool:
    """Labelling tools show the first page of a stack, as if it were a photo."""
    return image.frame is None or (image.frame == 0 and not is_video(Path(image.path or "")))
