"""Cover a large image with overlapping windows, and join their boxes across the seams."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.media.parts import Part
from cliquekit.vision.models.sizes import round_to_stride

# A window also keeps boxes whose centre is this share of their side outside its core. Otherwise two
# windows might each see an object's centre on the other's side of a seam.
_SLACK = 0.25
_SAME_IOU = 0.3  # above this, two windows' boxes are on the same object
_LEAST_PIECE_SCORE = 0.25  # a fainter box is under any cut that `learn` chooses, so it joins none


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


def join_windows(window_boxes: Iterable[tuple[Window, Detections]], overlaps: Floats) -> Detections:
    """Merge the detections of an image's windows into one box for each object, in its pixels.

    The pieces of an object that is larger than the windows' overlap become one box. Of the other
    boxes, a window keeps those of its core, since it sees those objects whole. Where two windows
    still box one object, the better box stays. `overlaps` is the model's table of that name.
    """
    parts, windows, core_masks = [], [], []
    for window, detections in window_boxes:
        parts.append(detections.replace(xyxy=boxes.to_image(detections.xyxy, window.xyxy)))
        windows.append(window.xyxy)
        core_masks.append(window.holds(parts[-1].xyxy, _SLACK))
    all_boxes = Detections.concatenate(parts)
    order = all_boxes.argsort()
    window_of_box = np.repeat(np.arange(len(parts)), [*map(len, parts)])[order]
    all_boxes, n_pieces = _unite_pieces(all_boxes[order], np.array(windows)[window_of_box])
    is_listed = np.where(n_pieces == 1, np.concatenate(core_masks)[order], n_pieces > 1)
    all_boxes, window_of_box = all_boxes[is_listed], window_of_box[is_listed]
    rows, columns, ious = boxes.find_overlaps(all_boxes.xyxy, all_boxes.xyxy)
    limits = overlaps[all_boxes.classes[rows], all_boxes.classes[columns]].clip(min=_SAME_IOU)
    is_copy = (rows < columns) & (window_of_box[rows] != window_of_box[columns]) & (ious > limits)
    is_kept = np.ones(len(all_boxes), bool)
    for better, worse in sorted(
        zip(rows[is_copy].tolist(), columns[is_copy].tolist(), strict=True)
    ):
        is_kept[worse] &= not is_kept[better]
    return all_boxes[is_kept]


def _unite_pieces(detections: Detections, windows: Floats) -> tuple[Detections, Indices]:
    """Grow the best box of each object that windows have cut apart, to enclose all its pieces.

    `detections` come best first, and `windows` has the corners of each one's window. Also return
    how many pieces each box now stands for, which is 0 for those that another has taken in.
    """
    links = _link_pieces(detections, windows)
    graph = sparse.coo_array((np.ones(len(links[0])), links), shape=(len(detections),) * 2)
    _, objects = sparse.csgraph.connected_components(graph, directed=False)
    best_rows = np.unique(objects, return_index=True)[1][objects]
    xyxy = detections.xyxy.copy()
    np.minimum.at(xyxy[:, :2], best_rows, detections.xyxy[:, :2])
    np.maximum.at(xyxy[:, 2:], best_rows, detections.xyxy[:, 2:])
    return detections.replace(xyxy=xyxy), np.bincount(best_rows, minlength=len(detections))


def _link_pieces(detections: Detections, windows: Floats) -> tuple[Indices, Indices]:
    """List the pairs of rows that are pieces of one object, as two windows have seen it.

    Such boxes have one class, agree in the area that both windows see, and are together too large
    for that area.
    """
    sure_rows = np.flatnonzero(detections.scores >= _LEAST_PIECE_SCORE)
    xyxy, classes = detections.xyxy, detections.classes
    rows, columns = sure_rows[np.array(boxes.find_overlaps(xyxy[sure_rows], xyxy[sure_rows])[:2])]
    shared = _intersect(windows[rows], windows[columns])
    these, those = _intersect(xyxy[rows], shared), _intersect(xyxy[columns], shared)
    common_areas = boxes.measure_areas(_intersect(these, those))
    union_areas = boxes.measure_areas(these) + boxes.measure_areas(those) - common_areas
    highs, lows = np.maximum(xyxy[rows], xyxy[columns]), np.minimum(xyxy[rows], xyxy[columns])
    is_link = (
        (classes[rows] == classes[columns])
        & (common_areas > boxes.SAME_IOU * union_areas)
        & (highs[:, 2:] - lows[:, :2] > boxes.measure_sides(shared)).any(axis=1)
        & (windows[rows] != windows[columns]).any(axis=1)
    )
    return rows[is_link], columns[is_link]


def _intersect(these: Floats, those: Floats) -> Floats:
    """Return the rectangle that the two boxes of each row share. It may be empty."""
    top_left = np.maximum(these[:, :2], those[:, :2])
    return np.hstack([top_left, np.minimum(these[:, 2:], those[:, 2:]).clip(min=top_left)])
