"""CorLoc and AP50 as PASCAL VOC defines them; precision, recall and AP50:95 as COCO does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.labels.records import Box

_MIN_IOU = 0.5
_COCO_IOUS, _COCO_RECALLS = np.linspace(0.5, 0.95, 10), np.linspace(0, 1, 101)

Judged = Sequence[tuple[Sequence[Box], Sequence[Box]]]
"""For each image: one object's boxes, best first, and the true ones."""


class Counts(NamedTuple):
    """Of boxes. The shares are in per cent, and 0 where there is nothing to divide by."""

    n_right: int
    n_found: int
    n_true: int

    @property
    def precision(self) -> float:
        return 100 * self.n_right / max(self.n_found, 1)

    @property
    def recall(self) -> float:
        return 100 * self.n_right / max(self.n_true, 1)

    @property
    def f1(self) -> float:
        return 200 * self.n_right / max(self.n_found + self.n_true, 1)


def corloc(judged: Judged) -> float:
    """The share of images whose first box hits a true one, whatever `present` says."""
    hits = []
    for found, true in judged:
        if easy := [label for label in true if not label.is_ignored]:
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
        elif not true[best := int(np.argmax(overlaps))].is_ignored:
            is_hit.append((image, best) not in claimed)
            claimed.add((image, best))
    precision = np.cumsum(is_hit) / np.arange(1, len(is_hit) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return 100 * float(envelope @ np.array(is_hit, float)) / _count_true(judged)


def ap50_95(judged: Judged) -> float:
    """The mean of the average precisions at ten IoUs, with no limit on an image's boxes."""
    precisions = []
    for min_iou in _COCO_IOUS:
        n_right = np.cumsum(_hits(judged, min_iou))
        precision = n_right / np.arange(1, len(n_right) + 1)
        envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
        precisions.append(envelope[np.searchsorted(n_right / _count_true(judged), _COCO_RECALLS)])
    return 100 * float(np.mean(precisions))


def count_present(judged: Judged) -> Counts:
    present = [([box for box in found if box.present], true) for found, true in judged]
    hits = _hits(present, _MIN_IOU)
    return Counts(sum(hits), len(hits), _count_true(judged))


def _hits(judged: Judged, min_iou: float) -> list[bool]:
    """Whether each box is right, by falling score. Those on difficult boxes are left out."""
    verdicts = []
    for found, true in judged:
        ranked = sorted(found, key=lambda box: -box.score)
        xyxy = _corners(ranked)
        easy = _corners([label for label in true if not label.is_ignored])
        hard = _corners([label for label in true if label.is_ignored and not _is_crowd(label)])
        crowds = _corners([label for label in true if _is_crowd(label)])
        is_hit = boxes.match(boxes.iou(xyxy, easy), min_iou) >= 0
        is_excused = (boxes.iou(xyxy, hard) >= min_iou).any(axis=1)
        is_excused |= boxes.share_inside(xyxy, crowds) >= min_iou
        verdicts += [(ranked[r].score, is_hit[r]) for r in np.flatnonzero(is_hit | ~is_excused)]
    return [bool(is_hit) for _, is_hit in sorted(verdicts, key=lambda verdict: -verdict[0])]


def _is_crowd(box: Box) -> bool:
    return bool(box.attributes.get("iscrowd"))


def _count_true(judged: Judged) -> int:
    return sum(not label.is_ignored for _, true in judged for label in true)


def _overlaps(box: Box, true: Sequence[Box]) -> Floats:
    return np.asarray(boxes.iou(_corners([box]), _corners(true))[0])


def _corners(boxed: Sequence[Box]) -> Floats:
    return np.array([each.xyxy for each in boxed], float).reshape(-1, 4)
