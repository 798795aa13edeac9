"""Matching one image's boxes with its true ones, for all classes and thresholds in one pass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box

MIN_IOU = 0.5
COCO_IOUS = np.linspace(0.5, 0.95, 10)
RIGHT, WRONG, EXCUSED = 1, 0, -1  # a box is excused if it lies on a difficult one or in a crowd

_BLOCK = 1_000_000  # IoUs at a time, so that memory does not grow with the square of the boxes


class Matches(NamedTuple):
    """The first columns have a row for each box, and the others one for each true box."""

    classes: Indices
    scores: Floats
    coco: Indices  # (boxes, COCO's IoUs): the verdicts
    voc: Indices  # the verdict by VOC's rule, under which a box may claim only its nearest
    counted: Indices  # the verdict among the present boxes, and EXCUSED for an absent one
    is_located: Bools  # it is the first of its class in its image, and hits a true box
    mistaken: Indices  # the true class that a wrong, present box lies on, or -1
    true_classes: Indices
    is_first: Bools  # of its class in its image
    is_missed: Bools  # no present box of any class is matched with it


def match_boxes(
    found: Sequence[Box], classes: Sequence[int], true: Sequence[Box], true_classes: Sequence[int]
) -> Matches:
    """`classes` and `true_classes` number the boxes' classes alike."""
    listed, every = _to_detections(found, classes), _to_detections(true, true_classes)
    order = listed.argsort()
    ranked, is_easy = listed[order], np.array([not box.is_ignored for box in true], bool)
    is_crowd = np.array([bool(box.attributes.get("iscrowd")) for box in true], bool)

    # The last threshold is for the present boxes alone.
    thresholds = np.append(COCO_IOUS, MIN_IOU)
    is_free = np.tile(is_easy, (len(thresholds), 1))
    coco = np.zeros((len(ranked), len(thresholds)), np.int8)
    nearest, best, best_easy = np.zeros(len(ranked), int), *np.zeros((2, len(ranked)))
    for rows in _list_blocks(len(ranked), len(every)):
        is_same = ranked.classes[rows, None] == every.classes
        overlaps = boxes.iou(ranked.xyxy[rows], every.xyxy) * is_same
        nearest[rows], best[rows] = overlaps.argmax(axis=1), overlaps.max(axis=1)
        if not is_easy.all():
            areas = np.maximum(boxes.areas(ranked.xyxy[rows]), 1e-12)[:, None]
            inside = boxes.intersections(ranked.xyxy[rows], every.xyxy) / areas * is_same
            excuses = np.where(is_crowd, inside, overlaps)[:, ~is_easy].max(axis=1)
            coco[rows] = np.where(excuses[:, None] >= thresholds, EXCUSED, WRONG)
            overlaps *= is_easy
        best_easy[rows] = overlaps.max(axis=1)
        for row in np.flatnonzero(best_easy[rows] >= MIN_IOU):
            n_used = len(thresholds) - (not ranked.present[rows.start + row])
            claimed = _claim(overlaps[row], thresholds[:n_used], is_free[:n_used])
            coco[rows.start + row, :n_used][claimed >= 0] = RIGHT

    counted = np.where(ranked.present, coco[:, -1], EXCUSED)
    mistaken, is_missed = np.full(len(ranked), -1), is_free[-1]
    strays, missed = np.flatnonzero(counted == WRONG), np.flatnonzero(is_missed)
    is_left = np.ones((1, len(missed)), bool)
    for rows in _list_blocks(len(strays), len(missed)):
        overlaps = boxes.iou(ranked.xyxy[strays[rows]], every.xyxy[missed])
        for row in np.flatnonzero(overlaps.max(axis=1) >= MIN_IOU):
            if (column := _claim(overlaps[row], thresholds[-1:], is_left)[0]) >= 0:
                mistaken[strays[rows][row]] = every.classes[missed[column]]
    is_missed[missed] = is_left[0]

    return Matches(
        ranked.classes,
        ranked.scores,
        coco[:, :-1],
        _judge_as_voc(nearest, best, is_easy),
        counted,
        _mark_firsts(listed.classes)[order] & (best_easy > MIN_IOU),
        mistaken,
        every.classes[is_easy],
        _mark_firsts(every.classes[is_easy]),
        is_missed[is_easy],
    )


def join_matches(parts: Sequence[Matches]) -> Matches:
    return Matches(*map(np.concatenate, zip(*parts or [match_boxes([], [], [], [])], strict=True)))


def _to_detections(own: Sequence[Box], classes: Sequence[int]) -> Detections:
    xyxy, scores = np.array([b.xyxy for b in own], float), np.array([b.score for b in own], float)
    return Detections(xyxy, scores, classes, present=[box.present for box in own])


def _list_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    step = max(_BLOCK // max(n_columns, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows if n_columns else 0, step))


def _claim(overlaps: Floats, thresholds: Floats, is_free: Bools) -> Indices:
    """For each threshold, take the free true box that overlaps most. Return its column, or -1."""
    columns = np.flatnonzero(overlaps >= MIN_IOU)[::-1]  # pycocotools takes the last of equals
    offers = overlaps[columns] * is_free[:, columns]
    claimed = np.where(offers.max(axis=1) >= thresholds, columns[offers.argmax(axis=1)], -1)
    is_free[claimed >= 0, claimed[claimed >= 0]] = False
    return claimed


def _judge_as_voc(nearest: Indices, best: Floats, is_easy: Bools) -> Indices:
    verdicts, hits = np.full(len(best), WRONG, np.int8), np.flatnonzero(best > MIN_IOU)
    verdicts[hits[_mark_firsts(nearest[hits])]] = RIGHT
    verdicts[hits[~is_easy[nearest[hits]]]] = EXCUSED
    return verdicts


def _mark_firsts(values: Indices) -> Bools:
    is_first = np.zeros(len(values), bool)
    is_first[np.unique(values, return_index=True)[1]] = True
    return is_first
