"""SAM for the editor: the box of a click, the mask of a box, and a click's change to a mask."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from cliquekit._io.errors import InputError
from cliquekit._io.limits import PIXELS
from cliquekit.vision import boxes, masks
from cliquekit.vision.arrays import Bools
from cliquekit.vision.datasets.measuring import list_drawn_polygons
from cliquekit.vision.features import networks
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.masks import RunLengths
from cliquekit.vision.review.loading import Loader
from cliquekit.vision.review.pictures import Pictures
from cliquekit.vision.review.regions import Region, RegionFeatures
from cliquekit.vision.segmenting import choose_view, load_sam, mask_in

if TYPE_CHECKING:
    from cliquekit.vision.models.sam import Embedding

_SPECK = 0.1  # of the largest piece's area
_MAX_REMOVED, _MAX_ADDED = 0.8, 3  # what one click may change, in areas of the mask
_DAB = 0.012  # the radius that a click changes where SAM sees no part, as a share of the view


class Segmenter:
    """Only the given region is looked at, so zooming in makes small things sharp."""

    def __init__(self, pictures: Pictures, device: str) -> None:
        self._sam = Loader([networks.SAM], lambda: load_sam(device))
        self._embeddings: RegionFeatures[Embedding] = RegionFeatures(pictures)

    def embed_region(self, labels: Labels, image: LabelledImage, region: Region) -> "Embedding":
        return self._embeddings.get(labels, image, region, self._sam.get().embed)

    def find_boxes(
        self, labels: Labels, image: LabelledImage, region: Region, point: Sequence[float]
    ) -> list[list[float]]:
        """List the boxes that a point may stand for, the likeliest first."""
        embedding = self.embed_region(labels, image, region)
        found = self._sam.get().masks_at(embedding, *region.to_shares(point).tolist())
        return [boxes.to_image(box_of_mask(mask), region).tolist() for mask in found if mask.any()]

    def make_mask(
        self, labels: Labels, image: LabelledImage, box: Box, *, waits: bool = False
    ) -> RunLengths:
        """Return the mask that a box has, that its polygons give, or else that SAM sees in it."""
        if box.mask:
            return box.mask
        around = _surround([box.xyxy], image)
        drawn = Image.new("1", around.size)
        for polygon in list_drawn_polygons(box):
            points = np.reshape(polygon, (-1, 2)) - around[:2]
            ImageDraw.Draw(drawn).polygon(points.ravel().tolist(), fill=1)
        if drawn.getbbox():
            return masks.encode_part(np.asarray(drawn), around[:2], image.size)
        sam, view = self._sam.get(waits=waits), Region(*choose_view(box, image))
        return mask_in(sam, self.embed_region(labels, image, view), box, image)

    def correct_mask(
        self,
        labels: Labels,
        image: LabelledImage,
        region: Region,
        box: Box,
        point: Sequence[float],
    ) -> tuple[RunLengths, list[float]]:
        """Add the part at a point to a box's mask or, if the mask covers it, remove that part.

        The rest of the mask stays as it is. Also return the corners that the box then has.
        """
        PIXELS.check(math.prod(region.size))
        mask = self.make_mask(labels, image, box)
        around = _surround([region, masks.find_corners(mask)], image)
        before, start = masks.decode_part(mask, around), np.tile(around[:2], 2)
        in_view = Region(*(region - start).tolist()).slices
        embedding, sam = self.embed_region(labels, image, region), self._sam.get()
        shown, shares = before[in_view], region.to_shares(point).clip(0, 1 - 1e-6)
        column, row = (shares * region.size).astype(int).tolist()
        adds = not shown[row, column]

        def list_parts() -> Iterator[Bools]:
            """Yield what the click may mean, the likeliest first."""
            # SAM keeps to a box, so for a point beyond it, the point alone must say what is meant.
            if box.xyxy[0] <= point[0] <= box.xyxy[2] and box.xyxy[1] <= point[1] <= box.xyxy[3]:
                prompt = region.to_shares(box.xyxy).clip(0, 1).tolist()
                whole = sam.mask_after_click(embedding, prompt, shares.tolist(), is_inside=adds)
                yield masks.scale_pixels(whole if adds else ~whole, region.size)
            for part in sam.masks_at(embedding, *shares.tolist()):
                yield masks.scale_pixels(part, region.size)

        after = before.copy()
        after[in_view] ^= choose_change(shown, (row, column), list_parts(), int(before.sum()))
        if not after.any():
            raise InputError("nothing would be left of the mask. Delete the box instead")
        xyxy = start + follow_mask((box.xyxy - start).tolist(), before, after)
        return masks.encode_part(after, around[:2], image.size), xyxy.tolist()


def _surround(corners: Sequence[Sequence[float]], image: LabelledImage) -> Region:
    """Return the part of the image that holds all these boxes, with a pixel to spare."""
    xyxy = np.hstack([np.min(corners, axis=0)[:2], np.max(corners, axis=0)[2:] + 2])
    return Region(*xyxy.clip(0, image.size * 2).astype(int).tolist())


def choose_change(mask: Bools, spot: tuple[int, int], parts: Iterator[Bools], area: int) -> Bools:
    """Return the pixels that a click flips: one piece of the first fitting part, or else a dab."""
    is_like_spot = mask == mask[spot]
    for part in parts:
        pieces = ndimage.label(part & is_like_spot)[0]
        piece = pieces == pieces[spot]
        if pieces[spot] and piece.sum() <= area * (_MAX_REMOVED if mask[spot] else _MAX_ADDED):
            return np.asarray(piece)
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    is_near = np.hypot(rows - spot[0], columns - spot[1]) <= _DAB * math.hypot(*mask.shape)
    return np.asarray(is_near & is_like_spot)


def follow_mask(xyxy: Sequence[float], before: Bools, after: Bools) -> list[float]:
    """Move the edges of a box to those of its mask, where a click has moved these."""
    old, new = (Image.fromarray(mask).getbbox() or xyxy for mask in (before, after))
    moved = [float(own if a == b else b) for own, a, b in zip(xyxy, old, new, strict=True)]
    return [*map(min, moved[:2], new[:2]), *map(max, moved[2:], new[2:])]


def box_of_mask(mask: Bools) -> list[float]:
    """From 0 to 1. An object may come in pieces, but stray specks would stretch its box."""
    pieces = ndimage.label(mask)[0]
    areas = np.bincount(pieces[mask])
    rows, columns = np.nonzero((areas >= _SPECK * areas.max())[pieces])
    corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return [float(each) for each in np.divide(corners, mask.shape[::-1] * 2)]
