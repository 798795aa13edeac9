"""Boxes that were drawn twice, and images that are there twice."""

from collections.abc import Iterator, Sequence

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import ramp, unit_rows
from cliquekit.vision.auditing.params import AuditParams
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.media.near_duplicates import Sketches, outlines_of

_BLOCK = 250
_ORDER_OF_SPLITS = {"train": 0, "val": 1, "test": 2}


def find_duplicate_boxes(
    image: LabelledImage, labels: Labels, params: AuditParams
) -> Iterator[Finding]:
    """Name the later box of each pair. Two classes on one object may be meant, and score less."""
    own = [box for box in image.boxes if box.present]
    xyxy = np.array([box.xyxy for box in own], float).reshape(-1, 4)
    for start in range(1, len(own), _BLOCK):
        overlaps = np.tril(
            boxes.iou(xyxy[start : start + _BLOCK], xyxy[: start + _BLOCK]), start - 1
        )
        for row in np.flatnonzero(overlaps.max(axis=1) > params.duplicate_ious[0]):
            box, twin = own[start + row], own[overlaps[row].argmax()]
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
    """Name each image that repeats an earlier one. Those of `train` count as the earliest."""
    order = sorted(
        range(len(images)),
        key=lambda n: (_ORDER_OF_SPLITS.get(images[n].split or "train", 3), not images[n].boxes),
    )
    images, sketches = [images[n] for n in order], [sketches[n] for n in order]
    coarse, least = outlines_of(sketches), params.duplicate_correlations[0]
    originals: dict[tuple[str, int | None], int] = {}
    for start in range(0, len(images), _BLOCK):
        similarities = coarse[start : start + _BLOCK] @ coarse[: start + _BLOCK].T
        for place, row in enumerate(similarities, start):
            image = images[place]
            nearest = np.argsort(-row[:place])[:8] if row[:place].max(initial=0) > least else ()
            scores = {int(n): _compare(sketches[place], sketches[n], params) for n in nearest}
            key = image.pixel_hash or image.content, image.frame
            if key[0] and originals.setdefault(key, place) != place:
                scores[originals[key]] = 1
            # The frames of one video are alike by nature.
            others = [
                n
                for n, score in scores.items()
                if score >= params.min_score
                if (images[n].path, images[n].split) != (image.path, image.split) or not image.path
            ]
            leaks = [
                n for n in others if image.split and images[n].split not in (None, image.split)
            ]
            if others:
                best = max(leaks or others, key=scores.__getitem__)
                finding = Finding(kind="duplicate_image", score=round(scores[best], 4))
                finding["other"] = images[best].path or ""
                if leaks:
                    finding |= {"kind": "leak", "new_split": str(images[best].split)}
                yield image, finding


def _compare(one: np.ndarray, other: np.ndarray, params: AuditParams) -> float:
    """Score two sketches at their full size. Only equal pixels are a certain duplicate."""
    rows = np.array([one.ravel(), other.ravel()], np.float32)
    rows = unit_rows(rows - rows.mean(axis=1, keepdims=True))
    return 0.99 * float(ramp(rows[0] @ rows[1], *params.duplicate_correlations))
