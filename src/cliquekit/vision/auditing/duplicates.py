"""Find boxes that were drawn twice, and images that are in a data set twice."""

from collections.abc import Iterator, Sequence

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import normalise_rows, ramp
from cliquekit.vision.auditing.params import AuditParams
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.media.near_duplicates import Sketches, vectorise_sketches

_BLOCK = 250  # rows compared at a time, to limit memory
_ORDER_OF_SPLITS = {"train": 0, "val": 1, "test": 2}


def find_duplicate_boxes(
    image: LabelledImage, labels: Labels, params: AuditParams
) -> Iterator[Finding]:
    """Yield a finding for each present box that nearly coincides with an earlier one.

    If the two have different classes, that may be intended, so the score is halved.
    """
    present_boxes = [box for box in image.boxes if box.present]
    xyxy = np.array([box.xyxy for box in present_boxes], float).reshape(-1, 4)
    for start in range(1, len(present_boxes), _BLOCK):
        overlaps = np.tril(
            boxes.iou(xyxy[start : start + _BLOCK], xyxy[: start + _BLOCK]), start - 1
        )
        for row in np.flatnonzero(overlaps.max(axis=1) > params.duplicate_ious[0]):
            box, twin = present_boxes[start + row], present_boxes[overlaps[row].argmax()]
            score = 0.5 + 0.5 * float(ramp(overlaps[row].max(), *params.duplicate_ious))
            yield Finding(
                kind="duplicate_box",
                score=round(score if box.object == twin.object else score / 2, 4),
                xyxy=[*box.xyxy],
                class_id=labels.classes[box.object].id,
            )


def find_duplicate_images(
    images: Sequence[LabelledImage], sketches: Sketches, params: AuditParams
) -> Iterator[tuple[LabelledImage, Finding]]:
    """Yield each image that repeats an earlier one, with a finding that names the other.

    The images of `train` count as the earliest. A repeat in another split is reported as a leak.
    """
    order = sorted(
        range(len(images)),
        key=lambda n: (_ORDER_OF_SPLITS.get(images[n].split or "train", 3), not images[n].boxes),
    )
    images, sketches = [images[n] for n in order], [sketches[n] for n in order]
    coarse_sketches, min_correlation = (
        vectorise_sketches(sketches),
        params.duplicate_correlations[0],
    )
    originals: dict[tuple[str, int | None], int] = {}
    for start in range(0, len(images), _BLOCK):
        similarities = coarse_sketches[start : start + _BLOCK] @ coarse_sketches[: start + _BLOCK].T
        for index, row in enumerate(similarities, start):
            image = images[index]
            nearest = (
                np.argsort(-row[:index])[:8] if row[:index].max(initial=0) > min_correlation else ()
            )
            scores = {
                int(n): _score_duplicate(sketches[index], sketches[n], params) for n in nearest
            }
            key = image.pixel_hash or image.content, image.frame
            if key[0] and originals.setdefault(key, index) != index:
                scores[originals[key]] = 1
            # The frames of one video are alike by nature, so they count only across splits.
            duplicates = [
                n
                for n, score in scores.items()
                if score >= params.min_score
                if (images[n].path, images[n].split) != (image.path, image.split) or not image.path
            ]
            leaks = [
                n for n in duplicates if image.split and images[n].split not in (None, image.split)
            ]
            if duplicates:
                best = max(leaks or duplicates, key=scores.__getitem__)
                finding = Finding(kind="duplicate_image", score=round(scores[best], 4))
                finding["other"] = images[best].path or ""
                if leaks:
                    finding |= {"kind": "leak", "new_split": str(images[best].split)}
                yield image, finding


def _score_duplicate(one: np.ndarray, other: np.ndarray, params: AuditParams) -> float:
    """Score how likely two sketches show the same image, by their correlation at full size.

    The score is 0.99 at most, since only equal pixels make a duplicate certain.
    """
    rows = np.array([one.ravel(), other.ravel()], np.float32)
    rows = normalise_rows(rows - rows.mean(axis=1, keepdims=True))
    return 0.99 * float(ramp(rows[0] @ rows[1], *params.duplicate_correlations))
