"""Report how well each class was learnt, by cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, TypedDict

import numpy as np

from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.learning.measuring.calibration import Calibration, HeldOutImage
from cliquekit.vision.learning.preparing.training_set import TrainingSet

_ENOUGH_BOXES, _ENOUGH_IMAGES = 5, 2
_CONFUSED_SHARE = 0.2  # a class is confused with one that gets this share of its detected objects


class ClassReport(TypedDict):
    """One class's row in a detector's report."""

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


def report_classes(
    training: TrainingSet, held_out: Sequence[HeldOutImage], calibration: Calibration, cut: float
) -> list[ClassReport]:
    """Measure each class on the held-out images: precision, recall, count errors and confusions."""
    confusions: Counter[tuple[int, int]] = Counter()  # by true class, or -1, and predicted class
    n_classes = len(training.learnt)
    true_counts, counts = np.zeros((2, len(held_out), n_classes), int)
    for row, image in enumerate(held_out):
        detections = calibration.apply(image.detections)
        is_present = detections.scores >= cut
        true_classes, predicted = image.true_classes[is_present], detections.classes[is_present]
        confusions.update(zip(true_classes.tolist(), predicted.tolist(), strict=True))
        if image.is_complete:
            is_counted = ~np.isin(range(n_classes), image.open_classes)
            true_counts[row] = np.bincount(image.objects.classes, minlength=n_classes) * is_counted
            counts[row] = np.bincount(predicted, minlength=n_classes) * is_counted
    n_true_boxes = Counter(
        number for image in held_out for number in image.objects.classes.tolist()
    )
    # The pieces of an image count as one image.
    classes_by_image: dict[object, list[int]] = defaultdict(list)
    for training_image in training.images:
        objects = training_image.objects
        classes_by_image[training_image.ref.whole] += objects.classes[objects.present].tolist()

    def report_class(place: int, name: str) -> ClassReport:
        """Return the report's row for the class at this place in the training set's classes."""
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
        n_predicted = sum(n for (_, predicted), n in confusions.items() if predicted == number)
        predicted_counts = Counter(
            {predicted: n for (actual, predicted), n in confusions.items() if actual == number}
        )
        min_confusions = max(2, _CONFUSED_SHARE * predicted_counts.total())
        confused_classes = [
            other
            for other, n in predicted_counts.most_common()
            if other != number and n >= min_confusions
        ]
        n_right, n_objects = predicted_counts[number], n_true_boxes[number]
        errors, n_true = (counts - true_counts)[:, number], int(true_counts[:, number].sum())
        return ClassReport(
            name=name,
            n_boxes=sum(classes.count(number) for classes in classes_by_image.values()),
            n_images=sum(number in classes for classes in classes_by_image.values()),
            precision=100 * n_right / n_predicted if n_predicted else None,
            recall=100 * n_right / n_objects if n_objects else None,
            count_error=100 * int(abs(errors).sum()) / n_true if n_true else None,
            count_bias=100 * int(errors.sum()) / n_true if n_true else None,
            confused_with=[
                training.classes[training.learnt[other]].name for other in confused_classes
            ],
        )

    return [report_class(place, category.name) for place, category in enumerate(training.classes)]


def average_report(report: Sequence[ClassReport]) -> dict[str, float | None]:
    """Return the mean precision, recall and count error of the classes, weighted by their boxes."""

    def average(key: Literal["precision", "recall", "count_error"]) -> float | None:
        """Average one figure over the classes that have it, or return None if none has."""
        values = [(share, row["n_boxes"]) for row in report if (share := row[key]) is not None]
        return fmean(*zip(*values, strict=True)) if values else None

    return {
        "precision": average("precision"),
        "recall": average("recall"),
        "count_error": average("count_error"),
    }


def list_advice(report: Sequence[ClassReport]) -> Iterator[str]:
    """Yield a warning about classes with too few labels, and one for each confused class."""
    if rare_names := [
        row["name"]
        for row in report
        if 0 < row["n_boxes"] < _ENOUGH_BOXES
        or (0 < row["n_images"] < _ENOUGH_IMAGES and not row["recall"])
    ]:
        yield (
            f"seen too rarely: {join_quoted_names(rare_names)}. Label at least {_ENOUGH_BOXES} "
            f"boxes of each, in {_ENOUGH_IMAGES} images or more"
        )
    for row in report:
        if confused_names := row["confused_with"]:
            yield (
                f"{row['name']!r} is confused with {join_quoted_names(confused_names)}. "
                "Label more of each"
            )
