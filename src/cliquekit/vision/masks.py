"""Encode, decode and measure masks in COCO's run-length form, as result.json holds them."""

from collections.abc import Sequence
from typing import Any, TypedDict

import contourpy
import numpy as np
from PIL import Image
from pycocotools import mask as coco

from cliquekit.vision.arrays import Bools, Floats

# In COCO's `counts` string, each letter holds five bits of a number and a flag for whether more
# letters follow. The highest of the last letter's five bits is the sign.
_FIRST_LETTER, _N_BITS, _MORE, _NEGATIVE = ord("0"), 5, 0x20, 0x10


class RunLengths(TypedDict):
    """A mask in COCO's compressed run-length encoding."""

    size: list[int]  # height and width
    counts: str


def encode_mask(mask: Bools) -> RunLengths:
    """Encode a (height, width) array of booleans as run lengths."""
    encoding = coco.encode(np.asfortranarray(mask, np.uint8))
    return {"size": [*mask.shape], "counts": bytes(encoding["counts"]).decode()}


def decode_mask(mask: RunLengths) -> Bools:
    """Decode run lengths to a (height, width) array of booleans."""
    runs = list_runs(mask["counts"])
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(mask["size"], order="F")


def encode_part(pixels: Bools, corner: Sequence[int], size: tuple[int, int]) -> RunLengths:
    """Encode a mask for a whole image of `size`, given only a rectangle of its `pixels`.

    `corner` is the rectangle's left and top, and the mask is empty outside it. Like `decode_part`,
    this needs memory only for the rectangle, however large the image.
    """
    (left, top), (width, height) = corner, size
    columns, rows = np.nonzero(np.diff(np.pad(pixels.T, ((0, 0), (1, 1))), axis=1))
    changes, counts = np.unique((columns + left) * height + rows + top, return_counts=True)
    # A position that occurs twice is no change: there a run continues into the next column.
    changes = changes[(counts == 1) & (changes < width * height)]
    runs = np.diff([0, *changes, width * height]).tolist()
    encoding = coco.frPyObjects({"size": [height, width], "counts": runs}, height, width)
    return {"size": [height, width], "counts": bytes(encoding["counts"]).decode()}


def decode_part(mask: RunLengths, xyxy: Sequence[int]) -> Bools:
    """Return the mask's pixels within these corners."""
    (left, top, right, bottom), height = xyxy, mask["size"][0]
    positions = np.arange(left, right) * height + np.arange(top, bottom)[:, None]
    return np.asarray(
        np.cumsum(list_runs(mask["counts"])).searchsorted(positions, "right") % 2 == 1
    )


def find_corners(mask: RunLengths) -> tuple[int, int, int, int]:
    """Return the corners of the smallest box around the mask."""
    ends, height = np.cumsum(list_runs(mask["counts"])), mask["size"][0]
    first_columns, first_rows = np.divmod(ends[:-1:2], height)
    last_columns, last_rows = np.divmod(ends[1::2] - 1, height)
    is_wrapped = (first_columns != last_columns).any()
    top, bottom = (0, height) if is_wrapped else (first_rows.min(), last_rows.max() + 1)
    return int(first_columns[0]), int(top), int(last_columns[-1]) + 1, int(bottom)


def scale_pixels(pixels: Bools, size: tuple[int, int]) -> Bools:
    """Stretch a decoded mask to another width and height."""
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST))


def resize_canvas(mask: RunLengths, size: tuple[int, int]) -> RunLengths | None:
    """Cut or pad a mask to an image of another width and height. Return None if nothing is left."""
    old, pixels = decode_mask(mask)[: size[1], : size[0]], np.zeros(size[::-1], bool)
    pixels[: old.shape[0], : old.shape[1]] = old
    return encode_mask(pixels) if pixels.any() else None


def count_mask_pixels(mask: RunLengths) -> int:
    """Count the pixels that belong to the mask."""
    return sum(list_runs(mask["counts"])[1::2])


def from_json(record: Any, width: int, height: int) -> RunLengths:
    """Validate a mask that was read from JSON, and return it.

    Raise ValueError if it is empty or does not fit an image of this size. The check matters because
    pycocotools would write beyond its array for runs that are too long.
    """
    runs = list_runs(record["counts"]) if isinstance(record["counts"], str) else [-1]
    if (
        [*record["size"]] != [height, width]
        or min(runs, default=0) < 0
        or sum(runs) != width * height
    ):
        raise ValueError(f"a mask is not COCO's compressed run lengths for {width} x {height}")
    if not any(runs[1::2]):
        raise ValueError("a mask is empty")
    return {"size": [height, width], "counts": record["counts"]}


def trace_polygon(mask: RunLengths) -> Floats:
    """Trace a mask's outline as a single polygon, and return its corners in pixels.

    Separate pieces and holes are joined to it by lines of no width.
    """
    part = np.pad(decode_part(mask, corners := find_corners(mask)), 1)
    lines: Any = contourpy.contour_generator(z=part, line_type="Separate").lines(0.5)
    outline, *others = sorted(map(_drop_collinear_points, lines), key=len, reverse=True)
    for ring in others:
        nearest = np.abs(outline - ring[0]).sum(axis=1).argmin()
        outline = np.vstack([outline[: nearest + 1], ring, ring[:1], outline[nearest:]])
    return np.asarray(outline + corners[:2] - 0.5)


def _drop_collinear_points(ring: Floats) -> Floats:
    """Return the corners of a closed outline, without the points along its straight stretches."""
    steps = np.sign(np.diff(ring, axis=0))
    return np.asarray(ring[:-1][(steps != np.roll(steps, 1, axis=0)).any(axis=1)])


def list_runs(counts: str) -> list[int]:
    """Decode COCO's `counts` string to a list of run lengths.

    Runs go down the columns. They alternate between background and mask, starting with background.
    """
    runs: list[int] = []
    value = shift = 0
    for letter in counts:
        bits = ord(letter) - _FIRST_LETTER
        value, shift = value | (bits & (_MORE - 1)) << shift, shift + _N_BITS
        if not bits & _MORE:
            value -= (1 << shift) * bool(bits & _NEGATIVE)
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
