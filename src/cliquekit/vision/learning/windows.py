"""Covering a large image with overlapping windows, and joining their boxes across the seams."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.media.parts import Part
from cliquekit.vision.models.sizes import round_to_stride

_SLACK = 0.25  # of a box's side. Two windows may each see its centre on the other's side of a seam.
_SAME_IOU = 0.3  # of two windows' boxes on one object


class Window(NamedTuple):
    """Corners are in the image's pixels. The cores of an image's windows tile it."""

    xyxy: tuple[int, int, int, int]
    core: tuple[float, float, float, float]  # up to the middle of each overlap

    def to_part(self, zoom: float) -> Part:
        """Return the window at a size that the backbone takes."""
        return Part(self.xyxy, round_to_stride(np.multiply(Part.of(self.xyxy).sides, zoom)))

    def holds(self, xyxy: Floats, slack: float = 0) -> Bools:
        """Whether each box's centre lies in the core, or within `slack` of its side from it."""
        centres, reach = (xyxy[:, :2] + xyxy[:, 2:]) / 2, slack * boxes.sides(xyxy)
        is_inside = (centres + reach >= self.core[:2]) & (centres - reach < self.core[2:])
        return np.asarray(is_inside.all(axis=1))


def lay_windows(area: Sequence[float], max_side: float, overlap: float) -> list[Window]:
    """Cover a rectangle with as few equal windows as will do, row by row."""

    def divide(start: float, end: float) -> list[tuple[int, int, float, float]]:
        count = max(math.ceil((end - start - overlap) / (max_side - overlap) - 1e-6), 1)
        step = (end - start - overlap) / count
        starts = [start + n * step for n in range(count)]
        seams = [start, *(each + overlap / 2 for each in starts[1:]), end]
        return [
            (round(at), max(round(at + step + overlap), round(at) + 1), seams[n], seams[n + 1])
            for n, at in enumerate(starts)
        ]

    return [
        Window((across[0], down[0], across[1], down[1]), (across[2], down[2], across[3], down[3]))
        for down in divide(area[1], area[3])
        for across in divide(area[0], area[2])
    ]


def join_windows(found: Iterable[tuple[Window, Detections]]) -> Detections:
    """Return one box for each object, in the image's pixels.

    A window keeps the boxes of its core, since it sees those objects whole. Where two windows
    still box one object, the better box stays.
    """
    parts, owners = [], []
    for number, (window, own) in enumerate(found):
        own = own.replace(xyxy=boxes.to_image(own.xyxy, window.xyxy))
        parts.append(own[window.holds(own.xyxy, _SLACK)])
        owners += [number] * len(parts[-1])
    joined = Detections.concatenate(parts)
    order = joined.argsort()
    joined, owner = joined[order], np.array(owners, int)[order]
    rows, columns, ious = boxes.find_overlaps(joined.xyxy, joined.xyxy)
    is_copy = (rows < columns) & (owner[rows] != owner[columns]) & (ious > _SAME_IOU)
    is_kept = np.ones(len(joined), bool)
    for better, worse in sorted(
        zip(rows[is_copy].tolist(), columns[is_copy].tolist(), strict=True)
    ):
        is_kept[worse] &= not is_kept[better]
    return joined[is_kept]
