"""Moving an image's boxes along when the image is scaled or turned."""

import math
from dataclasses import replace

from cliquekit.vision.labels.records import Box, LabelledImage

# EXIF's orientations, by what it takes to turn the stored pixels upright.
SWAPS_AXES, _FLIPS = (5, 6, 7, 8), ((2, 3, 6, 7), (3, 4, 7, 8))
INVERSE_ORIENTATION = {6: 8, 8: 6}  # each of the others undoes itself


def move_boxes(image: LabelledImage, size: tuple[int, int], orientation: int = 1) -> LabelledImage:
    """Return the image turned by an EXIF orientation, and then scaled to `size`, without masks."""
    axes = (1, 0) if orientation in SWAPS_AXES else (0, 1)

    def move(box: Box) -> Box:
        xyxy = [0.0] * 4
        for axis, source in enumerate(axes):
            low, high = (x * size[axis] / image.size[source] for x in box.xyxy[source::2])
            is_flipped = orientation in _FLIPS[axis]
            xyxy[axis::2] = (size[axis] - high, size[axis] - low) if is_flipped else (low, high)
        return replace(box, xyxy=tuple(xyxy), mask=None)

    boxes, alternatives = [*map(move, image.boxes)], [*map(move, image.alternatives)]
    return replace(image, width=size[0], height=size[1], boxes=boxes, alternatives=alternatives)


def has_same_shape(size: tuple[int, int], other: tuple[int, int]) -> bool:
    return math.isclose(size[0] / other[0], size[1] / other[1], rel_tol=0.02)


def fits_within(image: LabelledImage, size: tuple[int, int], slack: float = 0) -> bool:
    """Whether no box sticks out of this size by more than that share of it."""
    limits = [side * (1 + slack) for side in size]
    return all(box.xyxy[2] <= limits[0] and box.xyxy[3] <= limits[1] for box in image.boxes)
