"""How well each class was learnt, by cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, TypedDict

import numpy as np

from cliquekit._io.tables.table import listed
from cliquekit.vision.learning.calibration import Calibration, HeldOutImage
from cliquekit.vision.learning.training_set import TrainingSet

_ENOUGH_BOXES, _ENOUGH_IMAGES = 5, 2
_CONFUSED_SHARE = 0.2  # of a class's objects that were found


class ClassReport(TypedDict):
    name: str
    n_boxes: int
    n_images: int
    precision: float | None  # per cent; None if nothing was there to measure it on
    recall: float | None
    # Per cent of the true count: the mean error of an image's count, without and with its sign.
    count_error: float | None
    count_bias: float | None
    confused_with: list[str]


class Trial(TypedDict):
    """How well a detector did on images that it had not learnt from, and how fast it is."""

    detector: Literal["compact", "frozen"]
    n_learnt: int  # images
    n_held_out: int
    truth: Literal["labels", "labels, cross-validated", "the teacher's boxes"]
    ap50: float | None  # per cent; None if no object was held out
    ap50_95: float | None
    milliseconds: float  # for one frame


def report_on(
    training: TrainingSet, held_out: Sequence[HeldOutImage], calibration: Calibration, cut: float
) -> list[ClassReport]:
    verdicts: Counter[tuple[int, int]] = Counter()  # by true class, or -1, and the class given
    n_classes = len(training.learnt)
    true_counts, counts = np.zeros((2, len(held_out), n_classes), int)
    for row, image in enumerate(held_out):
        scored = calibration.scored(image.found)
        is_present = scored.scores >= cut
        true, given = image.true_classes[is_present], scored.classes[is_present]
        verdicts.update(zip(true.tolist(), given.tolist(), strict=True))
        if image.is_complete:
            is_counted = ~np.isin(range(n_classes), image.open_classes)
            true_counts[row] = np.bincount(image.objects.classes, minlength=n_classes) * is_counted
            counts[row] = np.bincount(given, minlength=n_classes) * is_counted
    n_tried = Counter(number for image in held_out for number in image.objects.classes.tolist())
    labels: dict[object, list[int]] = defaultdict(list)  # the pieces of an image count as one
    for each in training.images:
        labels[each.ref.whole] += each.objects.classes[each.objects.present].tolist()

    def report(place: int, name: str) -> ClassReport:
        if place not in training.learnt:
            return ClassReport(
                name=name,
                n_boxes=0,
                n_images=0,
                precision=None,
                recall=None,
                count_error=None,
                count_bias=None,
                confused_with=[],
            )
        number = training.learnt.index(place)
        n_found = sum(n for (_, given), n in verdicts.items() if given == number)
        taken_for = Counter({given: n for (true, given), n in verdicts.items() if true == number})
        often = max(2, _CONFUSED_SHARE * taken_for.total())
        others = [given for given, n in taken_for.most_common() if given != number and n >= often]
        errors, n_true = (counts - true_counts)[:, number], int(true_counts[:, number].sum())
        return ClassReport(
            name=name,
            n_boxes=sum(each.count(number) for each in labels.values()),
            n_images=sum(number in each for each in labels.values()),
            precision=100 * taken_for[number] / n_found if n_found else None,
            recall=100 * taken_for[number] / n_tried[number] if n_tried[number] else None,
            count_error=100 * int(abs(errors).sum()) / n_true if n_true else None,
            count_bias=100 * int(errors.sum()) / n_true if n_true else None,
            confused_with=[training.classes[training.learnt[other]].name for other in others],
        )

    return [report(place, each.name) for place, each in enumerate(training.classes)]


def overall(report: Sequence[ClassReport]) -> dict[str, float | None]:
    """The classes' means, each by its number of boxes."""

    def mean(key: Literal["precision", "recall", "count_error"]) -> float | None:
        known = [(share, row["n_boxes"]) for row in report if (share := row[key]) is not None]
        return fmean(*zip(*known, strict=True)) if known else None

    return {
        "precision": mean("precision"),
        "recall": mean("recall"),
        "count_error": mean("count_error"),
    }


def advice_on(report: Sequence[ClassReport]) -> Iterator[str]:
    if rare := [
        row["name"]
        for row in report
        if 0 < row["n_boxes"] < _ENOUGH_BOXES
        or (0 < row["n_images"] < _ENOUGH_IMAGES and not row["recall"])
    ]:
        yield (
            f"seen too rarely: {listed(rare)}. Label at least {_ENOUGH_BOXES} boxes of each, in "
            f"{_ENOUGH_IMAGES} images or more"
        )
    for row in report:
        if others := row["confused_with"]:
            yield f"{row['name']!r} is confused with {listed(others)}. Label more of each"
