"""Measure, compare and transform boxes.

Boxes are (k, 4) arrays of left, top, right and bottom. Unless a function says otherwise, the
corners are shares of the image's width and height, from 0 to 1. Tracking uses pixels.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cliquekit.vision.arrays import Bools, Floats, Indices

SAME_IOU = 0.5  # above it, two boxes count as being around the same thing
NEAR_IOU = 0.3  # above it, a box is close enough to a label to be judged by it
COPY_IOU = 0.8  # above it, two boxes are on one object, even if their classes may overlap
_MIN_SIDE = 0.002
_MIN_SHARE_INSIDE = 0.8  # of a box, for it to count as lying inside an ignored one
_BLOCK_ROWS = 256


def from_centres(centre_and_size: Floats) -> Floats:
    """Convert rows of centre x, centre y, width and height to corners, clipped to the image."""
    centre, size = centre_and_size[:, :2], centre_and_size[:, 2:]
    return clip_to_frame(np.hstack([centre - size / 2, centre + size / 2]))


def from_pixels(xyxy: ArrayLike, width: int, height: int) -> Floats:
    """Convert corners in pixels to shares of the image's sides, clipped to the image."""
    return clip_to_frame(np.asarray(xyxy) / [width, height, width, height])


def to_image(shares: ArrayLike, part: Sequence[float] | Floats) -> Floats:
    """Convert points or boxes from shares of a rectangle, `part`, to the image's coordinates.

    `part` holds the rectangle's corners, and the result is in their unit, usually pixels.
    """
    shape, sides = np.shape(shares), np.subtract(part[2:], part[:2])
    return np.asarray(shares * np.resize(sides, shape) + np.resize(part[:2], shape))


def to_shares(coordinates: ArrayLike, part: Sequence[float] | Floats) -> Floats:
    """Convert points or boxes of an image to shares of `part`. This is `to_image` in reverse."""
    shape, sides = np.shape(coordinates), np.subtract(part[2:], part[:2])
    return np.asarray((coordinates - np.resize(part[:2], shape)) / np.resize(sides, shape))


def clip_to_frame(xyxy: Floats) -> Floats:
    """Clip boxes to the range from 0 to 1, and give any empty box a tiny size."""
    top_left = np.clip(xyxy[:, :2], 0, 1 - _MIN_SIDE)
    return np.hstack([top_left, np.clip(xyxy[:, 2:], top_left + _MIN_SIDE, 1)], dtype=np.float32)


def measure_sides(xyxy: Floats) -> Floats:
    """Return the width and height of each box."""
    return xyxy[:, 2:] - xyxy[:, :2]


def measure_areas(xyxy: Floats) -> Floats:
    return np.asarray(measure_sides(xyxy).prod(axis=1))


def mirror(xyxy: Floats, width: float = 1) -> Floats:
    """Move boxes as their image is mirrored from left to right."""
    return np.asarray(xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0])


def turn_quarter(xyxy: Floats, width: float = 1) -> Floats:
    """Move boxes as their image, of this `width`, is turned anticlockwise by 90 degrees."""
    return np.asarray(xyxy[:, [1, 2, 3, 0]] * [1, -1, 1, -1] + [0, width, 0, width])


def grow(xyxy: Floats, share: float, min_margin: float) -> Floats:
    """Add a margin around each box: a `share` of its side, but at least `min_margin`."""
    margin = np.maximum(share * measure_sides(xyxy), min_margin)
    return clip_to_frame(np.hstack([xyxy[:, :2] - margin, xyxy[:, 2:] + margin]))


def measure_intersections(these: Floats, those: Floats) -> Floats:
    """Return the area of overlap for every pair: a row for each of `these` boxes."""
    left, top, right, bottom = these.T[:, :, None]
    widths = np.minimum(right, those[:, 2]) - np.maximum(left, those[:, 0])
    heights = np.minimum(bottom, those[:, 3]) - np.maximum(top, those[:, 1])
    return np.asarray(np.maximum(widths, 0) * np.maximum(heights, 0))


def iou(these: Floats, those: Floats) -> Floats:
    """Return the intersection over union for every pair: a row for each of `these` boxes."""
    overlap_areas = measure_intersections(these, those)
    return np.asarray(
        overlap_areas
        / np.maximum(measure_areas(these)[:, None] + measure_areas(those) - overlap_areas, 1e-12)
    )


def find_overlaps(these: Floats, those: Floats) -> tuple[Indices, Indices, Floats]:
    """List the pairs that overlap: the row of each box, and their IoU.

    Only neighbours are compared, so it also serves the many thousand boxes of a large image.
    """
    pairs: list[tuple[Indices, Indices, Floats]] = [
        (np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    ]
    order = np.argsort(these[:, 1], kind="stable")
    for start in range(0, len(order), _BLOCK_ROWS):
        rows = order[start : start + _BLOCK_ROWS]
        top, bottom = these[rows, 1].min(), these[rows, 3].max()
        columns = np.flatnonzero((those[:, 3] > top) & (those[:, 1] < bottom))
        ious = iou(these[rows], those[columns])
        down, across = ious.nonzero()
        pairs.append((rows[down], columns[across], ious[down, across]))
    rows, columns, ious = map(np.concatenate, zip(*pairs, strict=True))
    return rows, columns, ious


def ios(these: Floats, those: Floats) -> Floats:
    """Return the intersection over smaller (IoS) for every pair of boxes.

    That is the share of the smaller box that lies inside the larger.
    """
    return measure_intersections(these, those) / np.minimum(
        measure_areas(these)[:, None], measure_areas(those)
    )


def measure_share_inside(these: Floats, those: Floats) -> Floats:
    """Return, for each of `these` boxes, the greatest share of it inside any one of `those`."""
    return np.asarray(
        measure_intersections(these, those).max(axis=1, initial=0) / measure_areas(these)
    )


def is_on_ignored(these: Floats, ignored: Floats) -> Bools:
    """Return whether each box is near an ignored box, or mostly inside one, such as a crowd's."""
    is_near = iou(these, ignored).max(axis=1, initial=0) > NEAR_IOU
    return np.asarray(is_near | (measure_share_inside(these, ignored) > _MIN_SHARE_INSIDE))


def nms(scores: Floats, suppresses: Bools, limit: int) -> Indices:
    """Run non-maximum suppression, and return up to `limit` rows, best first.

    `suppresses[i, j]` says that row j is dropped if row i scores higher and is kept.
    """
    kept_rows: list[int] = []
    is_free = np.ones(len(scores), bool)
    for index in np.argsort(-scores, kind="stable").tolist():
        if is_free[index] and len(kept_rows) < limit:
            kept_rows.append(index)
            is_free &= ~suppresses[index]
    return np.array(kept_rows, np.int64)


def match_greedily(overlaps: Floats, min_overlap: float = SAME_IOU) -> Indices:
    """Give each row, in order, the unmatched column that it overlaps most, as COCO does.

    Return each row's column, or -1 if no free column reaches `min_overlap`.
    """
    matches, is_free = np.full(len(overlaps), -1), np.ones(overlaps.shape[1], bool)
    for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= min_overlap):
        column = np.argmax(overlaps[row] * is_free)
        if is_free[column] and overlaps[row, column] >= min_overlap:
            matches[row], is_free[column] = column, False
    return matches


def average_in_boxes(grid: Floats, xyxy: Floats) -> Floats:
    """Average a (rows, columns, ...) grid in each box.

    Each cell counts by the share of the box that falls in it.
    """
    n_rows, n_columns = grid.shape[:2]
    cells = grid.reshape(n_rows * n_columns, *grid.shape[2:])
    return np.asarray(measure_cell_shares(xyxy, n_rows, n_columns) @ cells)


def measure_cell_shares(xyxy: Floats, n_rows: int, n_columns: int) -> Floats:
    """Return the share of each box that falls in each cell of a grid over the image.

    The result has a row for each box, and the cells in reading order as its columns.
    """
    down = _measure_span_shares(xyxy[:, 1::2], n_rows)
    across = _measure_span_shares(xyxy[:, 0::2], n_columns)
    return (down[:, :, None] * across[:, None, :]).reshape(len(xyxy), -1)


def _measure_span_shares(spans: Floats, n_cells: int) -> Floats:
    """Return the share of each (start, end) span in each of `n_cells` equal cells from 0 to 1."""
    borders = np.linspace(0, 1, n_cells + 1, dtype=np.float32)
    return np.asarray(
        np.diff(np.clip(borders, spans[:, :1], spans[:, 1:])) / np.diff(spans), np.float32
    )
