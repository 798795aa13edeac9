"""Geometry of (k, 4) arrays of boxes. Their corners run from 0 to 1, except in tracking."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cliquekit.vision.arrays import Bools, Floats, Indices

SAME_IOU = 0.5  # above it, two boxes count as being around the same thing
NEAR_IOU = 0.3  # above it, a label says something about a box
_MIN_SIDE = 0.002
_MOSTLY = 0.8
_BLOCK = 256


def from_centres(centre_and_size: Floats) -> Floats:
    centre, size = centre_and_size[:, :2], centre_and_size[:, 2:]
    return within_frame(np.hstack([centre - size / 2, centre + size / 2]))


def from_pixels(xyxy: ArrayLike, width: int, height: int) -> Floats:
    return within_frame(np.asarray(xyxy) / [width, height, width, height])


def to_image(shares: ArrayLike, part: Sequence[float]) -> Floats:
    """Convert points or boxes that run from 0 to 1 in a part of an image to the image's pixels."""
    shape, sides = np.shape(shares), np.subtract(part[2:], part[:2])
    return np.asarray(shares * np.resize(sides, shape) + np.resize(part[:2], shape))


def within_frame(xyxy: Floats) -> Floats:
    """Clip boxes to the frame, and leave none of them empty."""
    top_left = np.clip(xyxy[:, :2], 0, 1 - _MIN_SIDE)
    return np.hstack([top_left, np.clip(xyxy[:, 2:], top_left + _MIN_SIDE, 1)], dtype=np.float32)


def sides(xyxy: Floats) -> Floats:
    return xyxy[:, 2:] - xyxy[:, :2]


def areas(xyxy: Floats) -> Floats:
    return np.asarray(sides(xyxy).prod(axis=1))


def mirror(xyxy: Floats, width: float = 1) -> Floats:
    """Move boxes as their image is mirrored from left to right."""
    return np.asarray(xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0])


def turn(xyxy: Floats, width: float = 1) -> Floats:
    """Move boxes as their image is turned anticlockwise by a quarter."""
    return np.asarray(xyxy[:, [1, 2, 3, 0]] * [1, -1, 1, -1] + [0, width, 0, width])


def grown(xyxy: Floats, share: float, at_least: float) -> Floats:
    margin = np.maximum(share * sides(xyxy), at_least)
    return within_frame(np.hstack([xyxy[:, :2] - margin, xyxy[:, 2:] + margin]))


def intersections(these: Floats, those: Floats) -> Floats:
    left, top, right, bottom = these.T[:, :, None]
    widths = np.minimum(right, those[:, 2]) - np.maximum(left, those[:, 0])
    heights = np.minimum(bottom, those[:, 3]) - np.maximum(top, those[:, 1])
    return np.asarray(np.maximum(widths, 0) * np.maximum(heights, 0))


def iou(these: Floats, those: Floats) -> Floats:
    shared = intersections(these, those)
    return np.asarray(shared / np.maximum(areas(these)[:, None] + areas(those) - shared, 1e-12))


def find_overlaps(these: Floats, those: Floats) -> tuple[Indices, Indices, Floats]:
    """List the pairs that overlap: the row of each box, and their IoU.

    Only neighbours are compared, so it also serves the many thousand boxes of a large image.
    """
    pairs: list[tuple[Indices, Indices, Floats]] = [
        (np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    ]
    order = np.argsort(these[:, 1], kind="stable")
    for start in range(0, len(order), _BLOCK):
        rows = order[start : start + _BLOCK]
        top, bottom = these[rows, 1].min(), these[rows, 3].max()
        columns = np.flatnonzero((those[:, 3] > top) & (those[:, 1] < bottom))
        ious = iou(these[rows], those[columns])
        down, across = ious.nonzero()
        pairs.append((rows[down], columns[across], ious[down, across]))
    rows, columns, ious = map(np.concatenate, zip(*pairs, strict=True))
    return rows, columns, ious


def ios(these: Floats, those: Floats) -> Floats:
    """Intersection over smaller: the share of the smaller box that lies inside the larger."""
    return intersections(these, those) / np.minimum(areas(these)[:, None], areas(those))


def share_inside(these: Floats, those: Floats) -> Floats:
    """For each of these, the greatest share of it that lies inside one of those."""
    return np.asarray(intersections(these, those).max(axis=1, initial=0) / areas(these))


def is_on(these: Floats, ignored: Floats) -> Bools:
    """Whether each box is near an ignored one, or inside it, as one of a crowd is."""
    is_near = iou(these, ignored).max(axis=1, initial=0) > NEAR_IOU
    return np.asarray(is_near | (share_inside(these, ignored) > _MOSTLY))


def nms(scores: Floats, suppresses: Bools, limit: int) -> Indices:
    """Non-maximum suppression: the rows, best first, that no better kept row `suppresses`."""
    kept: list[int] = []
    is_free = np.ones(len(scores), bool)
    for index in np.argsort(-scores, kind="stable").tolist():
        if is_free[index] and len(kept) < limit:
            kept.append(index)
            is_free &= ~suppresses[index]
    return np.array(kept, np.int64)


def match(overlaps: Floats, min_overlap: float = SAME_IOU) -> Indices:
    """For each row in turn, the free column that it overlaps most, or -1: COCO's matching."""
    matches, is_free = np.full(len(overlaps), -1), np.ones(overlaps.shape[1], bool)
    for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= min_overlap):
        column = np.argmax(overlaps[row] * is_free)
        if is_free[column] and overlaps[row, column] >= min_overlap:
            matches[row], is_free[column] = column, False
    return matches


def box_means(grid: Floats, xyxy: Floats) -> Floats:
    """Average a (rows, columns, ...) grid in each box, weighing cells by their share of it."""
    n_rows, n_columns = grid.shape[:2]
    cells = grid.reshape(n_rows * n_columns, *grid.shape[2:])
    return np.asarray(cell_shares(xyxy, n_rows, n_columns) @ cells)


def cell_shares(xyxy: Floats, n_rows: int, n_columns: int) -> Floats:
    """(k, cells): the part of each box that falls in each cell of a grid, row by row."""
    down, across = _shares(xyxy[:, 1::2], n_rows), _shares(xyxy[:, 0::2], n_columns)
    return (down[:, :, None] * across[:, None, :]).reshape(len(xyxy), -1)


def _shares(spans: Floats, n_cells: int) -> Floats:
    borders = np.linspace(0, 1, n_cells + 1, dtype=np.float32)
    return np.asarray(
        np.diff(np.clip(borders, spans[:, :1], spans[:, 1:])) / np.diff(spans), np.float32
    )
