"""Compute CorLoc and AP50 as PASCAL VOC does, and precision, recall and AP50:95 as COCO does."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision.arrays import Bools, Floats, Indices
from cliquekit.vision.datasets.scoring.matching import (
    EXCUSED,
    RIGHT,
    WRONG,
    Matches,
    join_matches,
    match_boxes,
)
from cliquekit.vision.labels.records import Box

_COCO_RECALLS = np.linspace(0, 1, 101)

BoxPairs = Sequence[tuple[Sequence[Box], Sequence[Box]]]
"""For each image: its predicted boxes, best first, and its true boxes."""


class Counts(NamedTuple):
    """The numbers of right, predicted and true boxes.

    Precision, recall and F1 are in per cent, and 0 where there is nothing to divide by.
    """

    n_right: int
    n_predicted: int
    n_true: int

    @property
    def precision(self) -> float:
        return 100 * self.n_right / max(self.n_predicted, 1)

    @property
    def recall(self) -> float:
        return 100 * self.n_right / max(self.n_true, 1)

    @property
    def f1(self) -> float:
        return 200 * self.n_right / max(self.n_predicted + self.n_true, 1)


class Score(NamedTuple):
    """How well one predicted class, `name`, finds the boxes of `true_class`."""

    name: str
    true_class: str
    n_images: int  # those with a true box that is not marked difficult
    counts: Counts  # of the present boxes
    # In per cent, or None for a class that has no true box.
    corloc: float | None = None  # images whose first box hits a true one, present or not
    ap50: float | None = None
    ap50_95: float | None = None  # with no limit on an image's boxes


def score_classes(matches: Matches, names: Sequence[str]) -> list[Score]:
    """Compute a `Score` for each of `names` from matches whose classes are indices into those."""
    order = np.lexsort((-matches.scores, matches.classes))
    starts = np.searchsorted(matches.classes[order], np.arange(len(names) + 1))
    n_true = np.bincount(matches.true_classes, minlength=len(names)).tolist()
    n_images = np.bincount(matches.true_classes[matches.is_first], minlength=len(names)).tolist()
    scores = []
    for n, name in enumerate(names):
        rows = order[starts[n] : starts[n + 1]]
        verdicts = matches.counted[rows]
        counts = Counts(int((verdicts == RIGHT).sum()), int((verdicts != EXCUSED).sum()), n_true[n])
        scores.append(Score(name, name, n_images[n], counts))
        if n_true[n]:
            precisions = [_compute_coco_ap(column, n_true[n]) for column in matches.coco[rows].T]
            scores[-1] = scores[-1]._replace(
                corloc=100 * int(matches.is_located[rows].sum()) / n_images[n],
                ap50=100 * _compute_voc_ap(matches.voc[rows], n_true[n]),
                ap50_95=100 * float(np.mean(precisions)),
            )
    return scores


def score_object(pairs: BoxPairs) -> Score:
    """Score all predicted boxes against all true ones, as if they were of one class."""
    parts = [
        match_boxes(boxes, [0] * len(boxes), true_boxes, [0] * len(true_boxes))
        for boxes, true_boxes in pairs
    ]
    return score_classes(join_matches(parts), [""])[0]


def compute_corloc(pairs: BoxPairs) -> float:
    """Return CorLoc: the percentage of images with a true box whose first prediction hits one."""
    return score_object(pairs).corloc or 0.0


def compute_ap50(pairs: BoxPairs) -> float:
    """Return VOC's average precision at an IoU of 0.5, in per cent, ignoring classes."""
    return score_object(pairs).ap50 or 0.0


def count_confusions(matches: Matches, n_classes: int) -> Counter[tuple[int, int]]:
    """Count the boxes by (true class, predicted class). `n_classes` stands for the background."""
    right, wrong = (matches.counted == verdict for verdict in (RIGHT, WRONG))
    true = np.where(right, matches.classes, matches.mistaken % (n_classes + 1))[right | wrong]
    counts = Counter(zip(true.tolist(), matches.classes[right | wrong].tolist(), strict=True))
    counts.update((n, n_classes) for n in matches.true_classes[matches.is_missed].tolist())
    return counts


def _compute_precision_envelope(verdicts: Indices) -> tuple[Bools, Floats]:
    """Return which boxes are right, and the highest precision at or after each box.

    The verdicts must come by falling score. Excused boxes are left out.
    """
    is_right = verdicts[verdicts != EXCUSED] == RIGHT
    precisions = np.cumsum(is_right) / np.arange(1, len(is_right) + 1)
    return is_right, np.maximum.accumulate(precisions[::-1])[::-1]


def _compute_voc_ap(verdicts: Indices, n_true: int) -> float:
    """Return the average precision of ranked verdicts as VOC does: the area under the envelope."""
    is_right, envelope = _compute_precision_envelope(verdicts)
    return float(envelope[is_right].sum()) / n_true


def _compute_coco_ap(verdicts: Indices, n_true: int) -> float:
    """Return the average precision of ranked verdicts as COCO does: the mean at 101 recalls."""
    is_right, envelope = _compute_precision_envelope(verdicts)
    indices = np.searchsorted(np.cumsum(is_right) / n_true, _COCO_RECALLS)
    return float(np.append(envelope, 0)[indices].mean())
