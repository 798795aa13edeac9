"""CorLoc and AP50 as PASCAL VOC defines them; precision, recall and AP50:95 as COCO does."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision.arrays import Bools, Floats, Indices
from cliquekit.vision.datasets.matching import (
    EXCUSED,
    RIGHT,
    WRONG,
    Matches,
    join_matches,
    match_boxes,
)
from cliquekit.vision.labels.records import Box

_COCO_RECALLS = np.linspace(0, 1, 101)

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


class Score(NamedTuple):
    name: str
    true_class: str
    n_images: int  # with a true box that is not marked difficult
    counts: Counts  # of the present boxes
    # In per cent, or None for a class that has no true box.
    corloc: float | None = None  # images whose first box hits a true one, present or not
    ap50: float | None = None
    ap50_95: float | None = None  # with no limit on an image's boxes


def score_classes(matches: Matches, names: Sequence[str]) -> list[Score]:
    """Score each class against the true boxes of its own number."""
    order = np.lexsort((-matches.scores, matches.classes))
    starts = np.searchsorted(matches.classes[order], np.arange(len(names) + 1))
    n_true = np.bincount(matches.true_classes, minlength=len(names)).tolist()
    n_images = np.bincount(matches.true_classes[matches.is_first], minlength=len(names)).tolist()
    scores = []
    for n, name in enumerate(names):
        rows = order[starts[n] : starts[n + 1]]
        counted = matches.counted[rows]
        counts = Counts(int((counted == RIGHT).sum()), int((counted != EXCUSED).sum()), n_true[n])
        scores.append(Score(name, name, n_images[n], counts))
        if n_true[n]:
            precisions = [_average_as_coco(each, n_true[n]) for each in matches.coco[rows].T]
            scores[-1] = scores[-1]._replace(
                corloc=100 * int(matches.is_located[rows].sum()) / n_images[n],
                ap50=100 * _average_as_voc(matches.voc[rows], n_true[n]),
                ap50_95=100 * float(np.mean(precisions)),
            )
    return scores


def score_object(judged: Judged) -> Score:
    """Score all boxes against all true ones, whatever their classes."""
    parts = [match_boxes(found, [0] * len(found), true, [0] * len(true)) for found, true in judged]
    return score_classes(join_matches(parts), [""])[0]


def corloc(judged: Judged) -> float:
    return score_object(judged).corloc or 0.0


def ap50(judged: Judged) -> float:
    return score_object(judged).ap50 or 0.0


def count_confusions(matches: Matches, n_classes: int) -> Counter[tuple[int, int]]:
    """Count by true and by given class. `n_classes` stands for the background."""
    right, wrong = (matches.counted == verdict for verdict in (RIGHT, WRONG))
    true = np.where(right, matches.classes, matches.mistaken % (n_classes + 1))[right | wrong]
    counts = Counter(zip(true.tolist(), matches.classes[right | wrong].tolist(), strict=True))
    counts.update((n, n_classes) for n in matches.true_classes[matches.is_missed].tolist())
    return counts


def _trace_curve(verdicts: Indices) -> tuple[Bools, Floats]:
    """Return which boxes are right, by falling score, and the best precision from each on."""
    is_right = verdicts[verdicts != EXCUSED] == RIGHT
    precisions = np.cumsum(is_right) / np.arange(1, len(is_right) + 1)
    return is_right, np.maximum.accumulate(precisions[::-1])[::-1]


def _average_as_voc(verdicts: Indices, n_true: int) -> float:
    is_right, envelope = _trace_curve(verdicts)
    return float(envelope[is_right].sum()) / n_true


def _average_as_coco(verdicts: Indices, n_true: int) -> float:
    is_right, envelope = _trace_curve(verdicts)
    places = np.searchsorted(np.cumsum(is_right) / n_true, _COCO_RECALLS)
    return float(np.append(envelope, 0)[places].mean())
