"""Moving an image's boxes along when the image is scaled or turned."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from cliquekit.vision import masks
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.labels.shapes import follow_box, move_shape
from cliquekit.vision.masks import RunLengths

# EXIF's orientations, by what it takes to turn the stored pixels upright.
SWAPS_AXES, _FLIPS = (5, 6, 7, 8), ((2, 3, 6, 7), (3, 4, 7, 8))
INVERSE_ORIENTATION = {6: 8, 8: 6}  # each of the others undoes itself


def move_boxes(image: LabelledImage, size: tuple[int, int], orientation: int = 1) -> LabelledImage:
    """Return the image turned by an EXIF orientation, and then scaled to `size`.

    A person's masks move too. A model's are dropped, since it can make sharper ones.
    """
    axes = (1, 0) if orientation in SWAPS_AXES else (0, 1)

    def move_point(*point: float) -> list[float]:
        scaled = (point[source] * size[n] / image.size[source] for n, source in enumerate(axes))
        return [size[n] - at if orientation in _FLIPS[n] else at for n, at in enumerate(scaled)]

    def move_corners(xyxy: Sequence[float]) -> list[float]:
        one, other = move_point(*xyxy[:2]), move_point(*xyxy[2:])
        return [*map(min, one, other), *map(max, one, other)]

    def move(box: Box) -> Box:
        xyxy = move_corners(box.xyxy)
        shape = box.shape and move_shape(follow_box(box.shape, box.xyxy), xyxy, move_point)
        mask = move_mask(box.mask) if box.mask and box.mask_checked else None
        return replace(box, xyxy=tuple(xyxy), mask=mask, shape=shape)

    def move_mask(mask: RunLengths) -> RunLengths | None:
        pixels = masks.decoded(mask).transpose(axes)
        pixels = np.flip(pixels, tuple(1 - n for n in (0, 1) if orientation in _FLIPS[n]))
        pixels = masks.scale_pixels(pixels, size)
        return masks.encoded(pixels) if pixels.any() else None

    moved = replace(image, width=size[0], height=size[1], findings=[*map(copy, image.findings)])
    moved.boxes, moved.alternatives = [*map(move, image.boxes)], [*map(move, image.alternatives)]
    moved.done_regions = [
        each._replace(xyxy=tuple(move_corners(each.xyxy))) for each in image.done_regions
    ]
    for finding in moved.findings:
        for key in ("xyxy", "new_xyxy"):
            if key in finding:
                finding[key] = move_corners(finding[key])
    return moved


def has_same_shape(size: tuple[int, int], other: tuple[int, int]) -> bool:
    return math.isclose(size[0] / other[0], size[1] / other[1], rel_tol=0.02)


def fits_within(image: LabelledImage, size: tuple[int, int], slack: float = 0) -> bool:
    """Whether no box sticks out of this size by more than that share of it."""
    limits = [side * (1 + slack) for side in size]
    return all(box.xyxy[2] <= limits[0] and box.xyxy[3] <= limits[1] for box in image.boxes)
