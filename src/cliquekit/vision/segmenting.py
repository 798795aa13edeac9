"""Give each present box a mask, using the Segment Anything Model (SAM)."""

import logging
import math
import warnings
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from cliquekit._io.errors import require_extra
from cliquekit.vision import masks
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache, Key
from cliquekit.vision.features.extraction import Callback
from cliquekit.vision.features.worker import MOVED_TO_CPU, is_out_of_memory
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.masks import RunLengths
from cliquekit.vision.media.images import ImageRef, decode_all
from cliquekit.vision.media.parts import Part

if TYPE_CHECKING:
    from cliquekit.vision.models.sam import Embedding, Sam

logger = logging.getLogger(__name__)

# SAM's masks have 256 pixels a side, so a box under a fortieth of SAM's view would get only a blob.
# These bound how many times a box's side fits across its view.
_MIN_BOXES_ACROSS, _MAX_BOXES_ACROSS = 8, 40
_MIN_VIEW_SIDE, _MAX_WHOLE_SIDE = 1024, 8192  # in the image's pixels


def load_sam(device: str) -> "Sam":
    with require_extra("vision"):
        from cliquekit.vision.models.sam import Sam
    return Sam(networks.SAM, device)


def list_unmasked_boxes(image: LabelledImage) -> list[Box]:
    """Return the image's present boxes that have no mask yet."""
    return [box for box in image.boxes if box.present and box.mask is None]


def choose_view(box: Box, image: LabelledImage) -> tuple[int, int, int, int]:
    """Return the corners of the region that SAM is shown in order to mask a box.

    It is the whole image, unless the box is tiny in it. Smaller regions lie on a fixed grid, so
    that neighbouring boxes share one.
    """
    side = max(box.xyxy[2] - box.xyxy[0], box.xyxy[3] - box.xyxy[1])
    view_side = _MIN_VIEW_SIDE * 2 ** max(
        math.ceil(math.log2(_MIN_BOXES_ACROSS * side / _MIN_VIEW_SIDE)), 0
    )
    if max(image.size) <= max(2 * view_side, min(_MAX_BOXES_ACROSS * side, _MAX_WHOLE_SIDE)):
        return 0, 0, *image.size
    step = view_side - view_side // _MIN_BOXES_ACROSS
    left, top = (int(corner // step * step) for corner in box.xyxy[:2])
    return left, top, min(left + view_side + 1, image.width), min(top + view_side + 1, image.height)


def segment_box(sam: "Sam", embedding: "Embedding", box: Box, image: LabelledImage) -> RunLengths:
    """Return a box's mask, given SAM's embedding of the region that `choose_view` picks for it."""
    left, top, right, bottom = choose_view(box, image)
    xyxy = np.subtract(box.xyxy, [left, top] * 2).tolist()
    pixels, (x, y) = sam.segment_box(embedding, xyxy, right - left, bottom - top)
    return masks.encode_part(pixels, (left + x, top + y), image.size)


def add_masks(labels: Labels, cache: Cache, device: str, callback: Callback | None) -> None:
    """Give every present box that lacks a mask one from SAM, in place.

    Each mask is cached, so an image whose boxes have not changed is not even decoded.
    """
    pending_views: list[tuple[ImageRef, LabelledImage, list[Box]]] = []
    for image in labels.images:
        boxes_in_view = defaultdict(list)
        for box in list_unmasked_boxes(image):
            if entry := cache.get(_make_mask_key(image, box)):
                box.mask = {"size": [image.height, image.width], "counts": str(entry["counts"])}
            else:
                boxes_in_view[choose_view(box, image)].append(box)
        for view, boxes in sorted(boxes_in_view.items(), key=lambda pair: pair[0][::-1]):
            part = (
                Part.from_corners(view, _MAX_WHOLE_SIDE)
                if max(image.size) > 2 * _MIN_VIEW_SIDE
                else None
            )
            pending_views.append((replace(locate_image(labels, image), part=part), image, boxes))
    if not pending_views:
        return
    logger.info("Making the masks.")
    sam, views = load_sam(device), decode_all(ref for ref, _, _ in pending_views)
    for n_done, ((ref, image, boxes), pixels) in enumerate(
        zip(pending_views, views, strict=True), start=1
    ):
        if isinstance(pixels, Image.Image):
            try:
                embedding = sam.embed(pixels)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                warnings.warn(MOVED_TO_CPU, stacklevel=1)
                embedding = (sam := load_sam("cpu")).embed(pixels)
            for box in boxes:
                box.mask = segment_box(sam, embedding, box, image)
                cache.put(_make_mask_key(image, box), {"counts": np.array(box.mask["counts"])})
        else:
            warnings.warn(f"no masks for {ref}: {pixels}", stacklevel=2)
        if callback:
            callback(n_done, len(pending_views))


def _make_mask_key(image: LabelledImage, box: Box) -> Key:
    """Return the cache key for a box's mask."""
    return image.content, image.frame, f"mask 2 {networks.SAM}", *map(float, box.xyxy)
