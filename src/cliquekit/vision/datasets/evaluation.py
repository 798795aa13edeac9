"""Scoring a result against true boxes."""

import warnings
from collections.abc import Sequence
from pathlib import Path, PurePath
from statistics import mean
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import metrics
from cliquekit.vision.datasets.metrics import Counts
from cliquekit.vision.datasets.naming import unique_stems
from cliquekit.vision.datasets.pairing import Faults, fit_to_photo, pair_images
from cliquekit.vision.labels.classes import normalise_name
from cliquekit.vision.labels.records import (
    Box,
    LabelledImage,
    Labels,
    list_used_classes,
    locate_image,
)
from cliquekit.vision.media.finding import is_video


class Score(NamedTuple):
    name: str
    true_class: str | None  # None: every true box counts
    n_images: int  # with a true box that is not marked difficult
    counts: Counts  # of the present boxes
    # In per cent, or None for a class that has no true box.
    corloc: float | None = None
    ap50: float | None = None
    ap50_95: float | None = None


def evaluate(result: Labels, truth: Labels, true_class: str | None) -> list[Score]:
    """Score each object against `true_class`, the class of its own name, or else all classes."""
    true_boxes, true_names = _pair_boxes(result, truth), [*map(normalise_name, truth.names)]
    classes = sorted({true_names[box.object] for each in true_boxes.values() for box in each})
    true_class = true_class and normalise_name(true_class)
    if true_class is not None and true_class not in classes:
        raise InputError(
            f"these images have no class {true_class!r}; they have: {', '.join(classes)}"
        )
    used = list_used_classes(result) or range(len(result.names))
    names = {number: normalise_name(result.names[number]) for number in used}
    # A detector's names are classes, even those that these images lack. Discovery's may be none.
    are_classes = result.labelled_by != "discover" and not {*names.values()}.isdisjoint(classes)
    scores = []
    for number, name in names.items():
        if are_classes and true_class in names.values() and name != true_class:
            continue
        wanted = true_class or (name if are_classes or name in classes else None)
        judged = [
            (
                result.images[place].boxes_of(number),
                [box for box in boxes if wanted in (None, true_names[box.object])],
            )
            for place, boxes in true_boxes.items()
        ]
        n_images = sum(any(not box.is_ignored for box in true) for _, true in judged)
        ranked = (metrics.corloc, metrics.ap50, metrics.ap50_95) if n_images else ()
        figures = (measure(judged) for measure in ranked)
        counts = metrics.count_present(judged)
        scores.append(Score(result.names[number], wanted, n_images, counts, *figures))
    if not any(score.n_images for score in scores):
        raise InputError("these images have no true box that is not marked difficult")
    return scores


def figures_of(scores: Sequence[Score]) -> dict[str, float | None]:
    """Precision, recall and F1 count all boxes alike. The others are means over the objects."""
    figures: dict[str, float | None] = {}
    for key in ("corloc", "ap50", "ap50_95"):
        values = [getattr(score, key) for score in scores if score.n_images]
        figures[key] = mean(values) if values else None
    # Objects that are scored against the same true boxes share them.
    n_true = sum({score.true_class: score.counts.n_true for score in scores}.values())
    n_right = min(sum(score.counts.n_right for score in scores), n_true)
    counts = Counts(n_right, sum(score.counts.n_found for score in scores), n_true)
    return figures | {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}


def _pair_boxes(result: Labels, truth: Labels) -> dict[int, list[Box]]:
    """Return the true boxes of the images to score, by their places in the result.

    Images without an entry in the truth are left out, since nobody may have looked at them.
    """
    photos = [locate_image(result, image).path for image in result.images]
    as_exported = [PurePath(f"{stem}.jpg") for stem in unique_stems(result.images)]
    as_given = [
        photo or exported if _goes_by_file_name(image) else exported
        for image, photo, exported in zip(result.images, photos, as_exported, strict=True)
    ]
    paired = pair_images(as_exported, truth.images) | pair_images(as_given, truth.images)
    if not paired:
        fault = "no annotation has the same name as an image of the result"
        if truth.images and as_given:
            fault += f", such as {PurePath(truth.images[0].path or '').name} and {as_given[0].name}"
        raise InputError(fault)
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
    faults = Faults()
    true_boxes = {
        place: fit_to_photo(paired[place], photos[place], result.images[place].size, faults).boxes
        for place in unseen or paired
    }
    faults.warn()
    return true_boxes


def _goes_by_file_name(image: LabelledImage) -> bool:
    """Labelling tools show the first page of a stack, as if it were a photo."""
    return image.frame is None or (image.frame == 0 and not is_video(Path(image.path or "")))
