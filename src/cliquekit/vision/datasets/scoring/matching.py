"""Match one image's predicted boxes with its true ones, for all classes and IoUs in one pass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box

MIN_IOU = 0.5
COCO_IOUS = np.linspace(0.5, 0.95, 10)
# The verdicts on a predicted box. One that lies on a difficult box or in a crowd is excused, and
# counts as neither right nor wrong.
RIGHT, WRONG, EXCUSED = 1, 0, -1

_BLOCK = 1_000_000  # IoUs at a time, so that memory does not grow with the square of the boxes


class Matches(NamedTuple):
    """The outcome of matching predicted boxes with true ones.

    The fields up to `mistaken` have a row for each predicted box. The others have one for each true
    box that is neither difficult nor a crowd.
    """

    classes: Indices
    scores: Floats
    coco: Indices  # (boxes, COCO's IoUs): the verdicts
    voc: Indices  # the verdict by VOC's rule, under which a box may claim only its nearest
    counted: Indices  # the verdict among the present boxes, and EXCUSED for an absent one
    is_located: Bools  # whether it is its image's first box of its class, and hits a true box
    mistaken: Indices  # the true class that a wrong, present box lies on, or -1
    true_classes: Indices
    is_first: Bools  # whether it is its image's first true box of its class
    is_missed: Bools  # whether no present box of any class is matched with it


def match_boxes(
    predicted_boxes: Sequence[Box],
    classes: Sequence[int],
    true_boxes: Sequence[Box],
    true_classes: Sequence[int],
) -> Matches:
    """Match one image's predicted boxes with its true ones, greedily from the highest score.

    `classes` and `true_classes` give the class of each box, and must number the classes alike.
    """
    predictions, truth = (
        _to_detections(predicted_boxes, classes),
        _to_detections(true_boxes, true_classes),
    )
    order = predictions.argsort()
    ranking, is_counted = (
        predictions[order],
        np.array([not box.is_ignored for box in true_boxes], bool),
    )
    is_crowd = np.array([bool(box.attributes.get("iscrowd")) for box in true_boxes], bool)

    # COCO's thresholds rank all boxes. One more matches the present boxes alone, for the counts.
    thresholds = np.append(COCO_IOUS, MIN_IOU)
    is_free = np.tile(is_counted, (len(thresholds), 1))
    verdicts = np.zeros((len(ranking), len(thresholds)), np.int8)
    nearest, best_ious, best_counted_ious = (
        np.zeros(len(ranking), int),
        *np.zeros((2, len(ranking))),
    )
    for rows in _list_blocks(len(ranking), len(truth)):
        is_same = ranking.classes[rows, None] == truth.classes
        overlaps = boxes.iou(ranking.xyxy[rows], truth.xyxy) * is_same
        nearest[rows], best_ious[rows] = overlaps.argmax(axis=1), overlaps.max(axis=1)
        if not is_counted.all():
            areas = np.maximum(boxes.measure_areas(ranking.xyxy[rows]), 1e-12)[:, None]
            inside = boxes.measure_intersections(ranking.xyxy[rows], truth.xyxy) / areas * is_same
            excuses = np.where(is_crowd, inside, overlaps)[:, ~is_counted].max(axis=1)
            verdicts[rows] = np.where(excuses[:, None] >= thresholds, EXCUSED, WRONG)
            overlaps *= is_counted
        best_counted_ious[rows] = overlaps.max(axis=1)
        for row in np.flatnonzero(best_counted_ious[rows] >= MIN_IOU):
            n_used = len(thresholds) - (not ranking.present[rows.start + row])
            columns = _claim_true_box(overlaps[row], thresholds[:n_used], is_free[:n_used])
            verdicts[rows.start + row, :n_used][columns >= 0] = RIGHT

    # For the confusion matrix, match the wrong boxes with the missed ones, whatever their classes.
    present_verdicts = np.where(ranking.present, verdicts[:, -1], EXCUSED)
    confused_classes, is_missed = np.full(len(ranking), -1), is_free[-1]
    wrong_rows, missed_columns = (
        np.flatnonzero(present_verdicts == WRONG),
        np.flatnonzero(is_missed),
    )
    is_left = np.ones((1, len(missed_columns)), bool)
    for rows in _list_blocks(len(wrong_rows), len(missed_columns)):
        overlaps = boxes.iou(ranking.xyxy[wrong_rows[rows]], truth.xyxy[missed_columns])
        for row in np.flatnonzero(overlaps.max(axis=1) >= MIN_IOU):
            if (column := _claim_true_box(overlaps[row], thresholds[-1:], is_left)[0]) >= 0:
                confused_classes[wrong_rows[rows][row]] = truth.classes[missed_columns[column]]
    is_missed[missed_columns] = is_left[0]

    return Matches(
        ranking.classes,
        ranking.scores,
        verdicts[:, :-1],
        _judge_as_voc(nearest, best_ious, is_counted),
        present_verdicts,
        _mark_firsts(predictions.classes)[order] & (best_counted_ious > MIN_IOU),
        confused_classes,
        truth.classes[is_counted],
        _mark_firsts(truth.classes[is_counted]),
        is_missed[is_counted],
    )


def join_matches(parts: Sequence[Matches]) -> Matches:
    """Concatenate the matches of several images."""
    return Matches(*map(np.concatenate, zip(*parts or [match_boxes([], [], [], [])], strict=True)))


def _to_detections(box_list: Sequence[Box], classes: Sequence[int]) -> Detections:
    """Convert boxes to `Detections` with these classes, keeping the corners in pixels."""
    xyxy, scores = (
        np.array([box.xyxy for box in box_list], float),
        np.array([box.score for box in box_list], float),
    )
    return Detections(xyxy, scores, classes, present=[box.present for box in box_list])


def _list_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cut a matrix's rows into slices of about `_BLOCK` cells. With no columns, there are none."""
    step = max(_BLOCK // max(n_columns, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows if n_columns else 0, step))


def _claim_true_box(overlaps: Floats, thresholds: Floats, is_free: Bools) -> Indices:
    """Match one predicted box with the free true box that it overlaps most, at each threshold.

    Return that box's column for each threshold, or -1, and mark it as taken in `is_free`.
    """
    columns = np.flatnonzero(overlaps >= MIN_IOU)[::-1]  # pycocotools takes the last of equals
    offers = overlaps[columns] * is_free[:, columns]
    chosen_columns = np.where(offers.max(axis=1) >= thresholds, columns[offers.argmax(axis=1)], -1)
    is_free[chosen_columns >= 0, chosen_columns[chosen_columns >= 0]] = False
    return chosen_columns


def _judge_as_voc(nearest: Indices, best_ious: Floats, is_counted: Bools) -> Indices:
    """Return each predicted box's verdict by VOC's rule, under which only its nearest box counts.

    The first box to hit a true one is right, later ones are wrong, and a hit on a difficult box is
    excused. The boxes must come by falling score.
    """
    verdicts, hits = np.full(len(best_ious), WRONG, np.int8), np.flatnonzero(best_ious > MIN_IOU)
    verdicts[hits[_mark_firsts(nearest[hits])]] = RIGHT
    verdicts[hits[~is_counted[nearest[hits]]]] = EXCUSED
    return verdicts


def _mark_firsts(values: Indices) -> Bools:
    """Return a mask that is true at the first occurrence of each value."""
    is_first = np.zeros(len(values), bool)
    is_first[np.unique(values, return_index=True)[1]] = True
    return is_first
