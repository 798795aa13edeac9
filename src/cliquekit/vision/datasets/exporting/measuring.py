"""Work out an object's outline and size, in pixels or in real units."""

import re
import warnings
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision import masks
from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets.formats.writing import list_polygons
from cliquekit.vision.labels import shapes
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.media import file_search
from cliquekit.vision.media.georeference import Georeference, read_georeference

_UNITS = ("nm", "um", "mm", "cm", "m", "km", "in", "ft")
_MICROMETRE = r"[\u00b5\u03bc]m|microns?"
_EDGE_PIXELS = 1  # a box this near to the image's border touches it


class PixelSize(NamedTuple):
    side: float
    unit: str


class Measures(NamedTuple):
    """The size of one object. The area is in the square of the unit."""

    width: float
    height: float
    area: float
    unit: str
    area_of: str  # "mask", "polygon" or "box"
    touches_edge: bool


def parse_pixel_size(text: str) -> PixelSize:
    """Parse the length of a pixel's side, such as "0.25 um". Raise InputError if it is invalid."""
    normal_text = re.sub(_MICROMETRE, "um", str(text).strip().lower())
    number = r"(\d+\.?\d*|\.\d+|0,\d+|\d+,\d\d?)(e[-+]?\d+)?"  # 1,000 might mean one or a thousand
    if match := re.fullmatch(
        rf"({number})\s*({'|'.join(_UNITS)})(\s*/\s*(px|pixel))?", normal_text
    ):
        side = float(match[1].replace(",", "."))
        if 0 < side < float("inf"):
            return PixelSize(side, match[4])
    raise InputError(
        f'the pixel size must be a positive number and a unit, such as "0.25 um", not {text!r}. '
        f"The units are {', '.join(_UNITS)}"
    )


def read_georeferences(labels: Labels) -> list[Georeference | None]:
    """Read each image's georeference, or None. Warn of missing photos, which may have had one."""
    paths = [locate_image(labels, image).path for image in labels.images]
    read = cache(read_georeference)  # the pages of a stack share a file
    if missing_paths := [
        path for path in paths if path and file_search.is_photo(path) and not path.is_file()
    ]:
        warnings.warn(
            "cannot look for a georeference in photos that have gone: "
            f"{join_quoted_names([*map(str, missing_paths)])}. If they have moved, give --images",
            stacklevel=4,
        )
    return [read(path) if path and path.is_file() else None for path in paths]


def list_centres(boxes: Sequence[Box]) -> Floats:
    """Return the x and y of each box's centre, as an array with a row for each box."""
    return np.asarray(np.reshape([box.xyxy for box in boxes], (-1, 2, 2)).mean(axis=1))


def measure_objects(
    image: LabelledImage, georeference: Georeference | None, pixel_size: PixelSize | None
) -> list[Measures]:
    """Measure the width, height and area of each of an image's boxes.

    The unit is that of `pixel_size` if it is given, else metres if there is a georeference, and
    else pixels.
    """
    side, unit = pixel_size or (1, "px")
    pixel_scales = np.tile([side, side, side**2], (len(image.boxes), 1))
    if georeference and image.boxes and not pixel_size:
        pixel_scales, unit = georeference.measure_pixels(list_centres(image.boxes)), "m"
    measures = []
    for box, scale in zip(image.boxes, pixel_scales, strict=True):
        (left, top, right, bottom), (area, area_of) = box.xyxy, _measure_pixel_area(box)
        sizes = (right - left, bottom - top, area) * scale
        width, height, area = (float(f"{size:.7g}") for size in sizes)
        margin = min(left, top, image.width - right, image.height - bottom)
        measures.append(Measures(width, height, area, unit, area_of, margin <= _EDGE_PIXELS))
    return measures


def outline_object(box: Box) -> list[list[Floats]]:
    """List an object's polygons in pixels, each as its closed outer ring and then its holes.

    They come from its mask, or else from the data set's polygons, or else from its box.
    """
    from rasterio import Affine, features

    if box.mask:
        left, top = (max(int(value) - 1, 0) for value in box.xyxy[:2])
        right, bottom = np.minimum(np.add(box.xyxy[2:], 2).astype(int), box.mask["size"][::-1])
        part = masks.decode_part(box.mask, (left, top, right, bottom))
        if part.any():
            pieces = features.shapes(part.astype(np.uint8), part, 4, Affine.translation(left, top))
            return [[*map(np.array, piece["coordinates"])] for piece, _ in pieces]
    polygons = list_drawn_polygons(box) or [shapes.list_corners(box.xyxy)]
    return [[np.reshape([*polygon, *polygon[:2]], (-1, 2))] for polygon in polygons]


def measure_ring(ring: Floats) -> float:
    """Return a closed ring's signed area: positive if it runs anticlockwise with y upwards."""
    return shapes.measure_polygon(ring.ravel().tolist())


def list_drawn_polygons(box: Box) -> list[shapes.Polygon]:
    """List the polygons that a data set gave the box, stretched to follow any edit of the box."""
    return list_polygons(
        Box(box.object, box.xyxy, shape=shapes.fit_shape_to_box(box.shape, box.xyxy))
    )


def _measure_pixel_area(box: Box) -> tuple[float, str]:
    """Return an object's area in pixels, and whether that is of its "mask", "polygon" or "box"."""
    if box.mask:
        return masks.count_mask_pixels(box.mask), "mask"
    area = sum(abs(measure_ring(ring)) for [ring] in outline_object(box))
    return area, "polygon" if list_drawn_polygons(box) else "box"
