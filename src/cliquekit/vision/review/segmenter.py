"""Use SAM for the editor: box a clicked object, mask a box, and correct a mask by a click."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from cliquekit._io.errors import InputError
from cliquekit._io.limits import PIXEL_LIMIT
from cliquekit.vision import boxes, masks
from cliquekit.vision.arrays import Bools
from cliquekit.vision.datasets.exporting.measuring import list_drawn_polygons
from cliquekit.vision.features import networks
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.masks import RunLengths
from cliquekit.vision.review.loading import Loader
from cliquekit.vision.review.pictures import Pictures
from cliquekit.vision.review.regions import Region, RegionFeatures
from cliquekit.vision.segmenting import choose_view, load_sam, segment_box

if TYPE_CHECKING:
    from cliquekit.vision.models.sam import Embedding

_MIN_PIECE_SHARE = (
    0.1  # a piece of a mask is a stray speck below this share of the largest piece's area
)
_MAX_REMOVED, _MAX_ADDED = 0.8, 3  # the most that one click may change, times the mask's area
# Where SAM sees no part, a click changes a disc with this radius, times the view's diagonal.
_DISC_RADIUS = 0.012


class Segmenter:
    """Runs SAM on one region of an image at a time, so zooming in resolves small things."""

    def __init__(self, pictures: Pictures, device: str) -> None:
        self._sam = Loader([networks.SAM], lambda: load_sam(device))
        self._embeddings: RegionFeatures[Embedding] = RegionFeatures(pictures)

    def embed_region(self, labels: Labels, image: LabelledImage, region: Region) -> "Embedding":
        """Return SAM's embedding of a region, which is cached for the next clicks."""
        return self._embeddings.get(labels, image, region, self._sam.get().embed)

    def find_boxes(
        self, labels: Labels, image: LabelledImage, region: Region, point: Sequence[float]
    ) -> list[list[float]]:
        """List the boxes of what SAM sees at a point, the likeliest first, in image pixels."""
        embedding = self.embed_region(labels, image, region)
        candidates = self._sam.get().segment_point(
            embedding, *boxes.to_shares(point, region).tolist()
        )
        return [
            boxes.to_image(find_bounding_box(mask), region).tolist()
            for mask in candidates
            if mask.any()
        ]

    def make_mask(
        self, labels: Labels, image: LabelledImage, box: Box, *, waits: bool = False
    ) -> RunLengths:
        """Return the box's mask. If it has none, fill its polygons, or else ask SAM.

        With `waits`, block while SAM loads instead of raising NotReadyError.
        """
        if box.mask:
            return box.mask
        bounds = _enclose_boxes([box.xyxy], image)
        canvas = Image.new("1", bounds.size)
        for polygon in list_drawn_polygons(box):
            points = np.reshape(polygon, (-1, 2)) - bounds[:2]
            ImageDraw.Draw(canvas).polygon(points.ravel().tolist(), fill=1)
        if canvas.getbbox():
            return masks.encode_part(np.asarray(canvas), bounds[:2], image.size)
        sam, view = self._sam.get(waits=waits), Region(*choose_view(box, image))
        return segment_box(sam, self.embed_region(labels, image, view), box, image)

    def correct_mask(
        self,
        labels: Labels,
        image: LabelledImage,
        region: Region,
        box: Box,
        point: Sequence[float],
    ) -> tuple[RunLengths, list[float]]:
        """Add the part at a point to a box's mask or, if the mask covers it, remove that part.

        Return the new mask, and the box's corners fitted to it. The rest of the mask stays as it
        is.
        """
        PIXEL_LIMIT.check(math.prod(region.size))
        mask = self.make_mask(labels, image, box)
        bounds = _enclose_boxes([region, masks.find_corners(mask)], image)
        before, offset = masks.decode_part(mask, bounds), np.tile(bounds[:2], 2)
        in_view = Region(*(region - offset).tolist()).slices
        embedding, sam = self.embed_region(labels, image, region), self._sam.get()
        visible_mask, fractions = before[in_view], boxes.to_shares(point, region).clip(0, 1 - 1e-6)
        column, row = (fractions * region.size).astype(int).tolist()
        adds = not visible_mask[row, column]

        def list_parts() -> Iterator[Bools]:
            """Yield masks of the parts that the click may mean, the likeliest first."""
            # SAM's mask stays inside a box prompt, so that prompt is no use for a point outside.
            if box.xyxy[0] <= point[0] <= box.xyxy[2] and box.xyxy[1] <= point[1] <= box.xyxy[3]:
                prompt = boxes.to_shares(box.xyxy, region).clip(0, 1).tolist()
                whole = sam.segment_box_with_click(
                    embedding, prompt, fractions.tolist(), is_inside=adds
                )
                yield masks.scale_pixels(whole if adds else ~whole, region.size)
            for part in sam.segment_point(embedding, *fractions.tolist()):
                yield masks.scale_pixels(part, region.size)

        after = before.copy()
        after[in_view] ^= choose_flipped_pixels(
            visible_mask, (row, column), list_parts(), int(before.sum())
        )
        if not after.any():
            raise InputError("nothing would be left of the mask. Delete the box instead")
        xyxy = offset + fit_box_to_mask((box.xyxy - offset).tolist(), before, after)
        return masks.encode_part(after, bounds[:2], image.size), xyxy.tolist()


def _enclose_boxes(corners: Sequence[Sequence[float]], image: LabelledImage) -> Region:
    """Return the region of the image that holds all these boxes, with a pixel to spare."""
    xyxy = np.hstack([np.min(corners, axis=0)[:2], np.max(corners, axis=0)[2:] + 2])
    return Region(*xyxy.clip(0, image.size * 2).astype(int).tolist())


def choose_flipped_pixels(
    mask: Bools, spot: tuple[int, int], parts: Iterator[Bools], area: int
) -> Bools:
    """Return the pixels of `mask` that a click at `spot` (row, column) should flip.

    They are the connected piece, at the spot, of the first of `parts` that is not too large for a
    mask of this `area`. If no part fits, they are a small disc around the spot.
    """
    is_like_spot = mask == mask[spot]
    for part in parts:
        pieces = ndimage.label(part & is_like_spot)[0]
        piece = pieces == pieces[spot]
        if pieces[spot] and piece.sum() <= area * (_MAX_REMOVED if mask[spot] else _MAX_ADDED):
            return np.asarray(piece)
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    is_near = np.hypot(rows - spot[0], columns - spot[1]) <= _DISC_RADIUS * math.hypot(*mask.shape)
    return np.asarray(is_near & is_like_spot)


def fit_box_to_mask(xyxy: Sequence[float], before: Bools, after: Bools) -> list[float]:
    """Return a box's corners after its mask has changed from `before` to `after`.

    An edge of the box follows the mask's edge where that has moved, and the box grows to hold the
    whole mask. Other edges stay.
    """
    old, new = (Image.fromarray(mask).getbbox() or xyxy for mask in (before, after))
    moved = [float(edge if a == b else b) for edge, a, b in zip(xyxy, old, new, strict=True)]
    return [*map(min, moved[:2], new[:2]), *map(max, moved[2:], new[2:])]


def find_bounding_box(mask: Bools) -> list[float]:
    """Return the corners of a mask's bounding box, from 0 to 1, ignoring stray specks."""
    pieces = ndimage.label(mask)[0]
    areas = np.bincount(pieces[mask])
    rows, columns = np.nonzero((areas >= _MIN_PIECE_SHARE * areas.max())[pieces])
    corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return [float(value) for value in np.divide(corners, mask.shape[::-1] * 2)]
