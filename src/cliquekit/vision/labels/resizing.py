"""Move an image's boxes along when the image is scaled, rotated or mirrored."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from cliquekit.vision import masks
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.labels.shapes import fit_shape_to_box, move_shape
from cliquekit.vision.masks import RunLengths

# The EXIF orientations that swap x and y to turn the stored pixels upright; then those that flip
# x, and those that flip y.
SWAPS_AXES, _FLIPS = (5, 6, 7, 8), ((2, 3, 6, 7), (3, 4, 7, 8))
INVERSE_ORIENTATION = {6: 8, 8: 6}  # each of the others undoes itself


def transform_boxes(
    image: LabelledImage, size: tuple[int, int], orientation: int = 1
) -> LabelledImage:
    """Return a copy of the image with its labels turned by an EXIF orientation, then scaled.

    `size` is the new width and height. Boxes, shapes, done regions, findings and a person's masks
    all move. A model's masks are dropped, since the model can make sharper ones.
    """
    axes = (1, 0) if orientation in SWAPS_AXES else (0, 1)

    def move_point(*point: float) -> list[float]:
        scaled = (point[source] * size[n] / image.size[source] for n, source in enumerate(axes))
        return [
            size[n] - value if orientation in _FLIPS[n] else value for n, value in enumerate(scaled)
        ]

    def move_corners(xyxy: Sequence[float]) -> list[float]:
        corner, opposite = move_point(*xyxy[:2]), move_point(*xyxy[2:])
        return [*map(min, corner, opposite), *map(max, corner, opposite)]

    def move_box(box: Box) -> Box:
        xyxy = move_corners(box.xyxy)
        shape = box.shape and move_shape(fit_shape_to_box(box.shape, box.xyxy), xyxy, move_point)
        mask = move_mask(box.mask) if box.mask and box.mask_checked else None
        return replace(box, xyxy=tuple(xyxy), mask=mask, shape=shape)

    def move_mask(mask: RunLengths) -> RunLengths | None:
        pixels = masks.decode_mask(mask).transpose(axes)
        pixels = np.flip(pixels, tuple(1 - n for n in (0, 1) if orientation in _FLIPS[n]))
        pixels = masks.scale_pixels(pixels, size)
        return masks.encode_mask(pixels) if pixels.any() else None

    new_image = replace(image, width=size[0], height=size[1], findings=[*map(copy, image.findings)])
    new_image.boxes, new_image.alternatives = (
        [*map(move_box, image.boxes)],
        [*map(move_box, image.alternatives)],
    )
    new_image.done_regions = [
        region._replace(xyxy=tuple(move_corners(region.xyxy))) for region in image.done_regions
    ]
    for finding in new_image.findings:
        for key in ("xyxy", "new_xyxy"):
            if key in finding:
                finding[key] = move_corners(finding[key])
    return new_image


def has_same_aspect_ratio(size: tuple[int, int], other: tuple[int, int]) -> bool:
    """Return whether two sizes have the same aspect ratio, to within 2%."""
    return math.isclose(size[0] / other[0], size[1] / other[1], rel_tol=0.02)


def fits_within(image: LabelledImage, size: tuple[int, int], slack: float = 0) -> bool:
    """Return whether all boxes end within `size`, enlarged by the fraction `slack`."""
    limits = [side * (1 + slack) for side in size]
    return all(box.xyxy[2] <= limits[0] and box.xyxy[3] <= limits[1] for box in image.boxes)
