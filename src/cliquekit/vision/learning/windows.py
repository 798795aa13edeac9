"""Cover a large image with overlapping windows, and join their boxes across the seams."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.media.parts import Part
from cliquekit.vision.models.sizes import round_to_stride

# A window also keeps boxes whose centre is this share of their side outside its core. Otherwise two
# windows might each see an object's centre on the other's side of a seam.
_SLACK = 0.25
_SAME_IOU = 0.3  # above this, two windows' boxes are on the same object


class Window(NamedTuple):
    """A rectangle of an image, in its pixels. Windows overlap, but their cores tile the image."""

    xyxy: tuple[int, int, int, int]
    core: tuple[float, float, float, float]  # up to the middle of each overlap

    def to_part(self, zoom: float) -> Part:
        """Return the window as a part of its image, to be resized by `zoom` for the backbone."""
        return Part(
            self.xyxy, round_to_stride(np.multiply(Part.from_corners(self.xyxy).sides, zoom))
        )

    def holds(self, xyxy: Floats, slack: float = 0) -> Bools:
        """Return whether each box's centre lies in the window's core.

        `slack` widens the core by that share of the box's side.
        """
        centres, reach = (xyxy[:, :2] + xyxy[:, 2:]) / 2, slack * boxes.measure_sides(xyxy)
        is_inside = (centres + reach >= self.core[:2]) & (centres - reach < self.core[2:])
        return np.asarray(is_inside.all(axis=1))


def lay_windows(area: Sequence[float], max_side: float, overlap: float) -> list[Window]:
    """Cover a rectangle with as few equal, overlapping windows as will do, row by row."""

    def divide(start: float, end: float) -> list[tuple[int, int, float, float]]:
        """Return each window's start and end along one axis, and those of its core."""
        count = max(math.ceil((end - start - overlap) / (max_side - overlap) - 1e-6), 1)
        step = (end - start - overlap) / count
        starts = [start + n * step for n in range(count)]
        seams = [start, *(window_start + overlap / 2 for window_start in starts[1:]), end]
        return [
            (round(low), max(round(low + step + overlap), round(low) + 1), seams[n], seams[n + 1])
            for n, low in enumerate(starts)
        ]

    return [
        Window((across[0], down[0], across[1], down[1]), (across[2], down[2], across[3], down[3]))
        for down in divide(area[1], area[3])
        for across in divide(area[0], area[2])
    ]


def join_windows(window_boxes: Iterable[tuple[Window, Detections]]) -> Detections:
    """Merge the detections of an image's windows into one box for each object, in its pixels.

    A window keeps the boxes of its core, since it sees those objects whole. Where two windows still
    box one object, the better box stays.
    """
    parts, window_numbers = [], []
    for number, (window, detections) in enumerate(window_boxes):
        detections = detections.replace(xyxy=boxes.to_image(detections.xyxy, window.xyxy))
        parts.append(detections[window.holds(detections.xyxy, _SLACK)])
        window_numbers += [number] * len(parts[-1])
    all_boxes = Detections.concatenate(parts)
    order = all_boxes.argsort()
    all_boxes, window_of_box = all_boxes[order], np.array(window_numbers, int)[order]
    rows, columns, ious = boxes.find_overlaps(all_boxes.xyxy, all_boxes.xyxy)
    is_copy = (
        (rows < columns) & (window_of_box[rows] != window_of_box[columns]) & (ious > _SAME_IOU)
    )
    is_kept = np.ones(len(all_boxes), bool)
    for better, worse in sorted(
        zip(rows[is_copy].tolist(), columns[is_copy].tolist(), strict=True)
    ):
        is_kept[worse] &= not is_kept[better]
    return all_boxes[is_kept]
