"""Scoring a result against true boxes."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from statistics import mean
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import metrics
from cliquekit.vision.datasets.ground_truth import pair_up
from cliquekit.vision.datasets.metrics import Counts
from cliquekit.vision.datasets.naming import unique_stems
from cliquekit.vision.datasets.records import AnnotatedImage, TrueBox, class_key
from cliquekit.vision.labels import LabelledCollection, LabelledImage, ref_of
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
    names = [*map(class_key, found.names)]
    # A detector's names are classes, even those that these images lack. Discovery's may be none.
    are_classes = "recipe" not in found.settings and not {*names}.isdisjoint(classes)
    scores = []
    for number, name in enumerate(names):
        if are_classes and true_class in names and name != true_class:
            continue
        wanted = true_class or (name if are_classes or name in classes else None)
        judged = [
            (found.images[place].boxes_of(number), [t for t in each if wanted in (None, t.name)])
            for place, each in labels.items()
        ]
        n_images = sum(any(not label.difficult for label in true) for _, true in judged)
        ranked = (metrics.corloc, metrics.ap50, metrics.ap50_95) if n_images else ()
        figures = (measure(judged) for measure in ranked)
        counts = metrics.count_present(judged)
        scores.append(Score(found.names[number], wanted, n_images, counts, *figures))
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


def _labels_by_image(
    found: LabelledCollection, truth: Sequence[AnnotatedImage]
) -> dict[int, list[TrueBox]]:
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
