"""A mask for each present box, from SAM."""

import logging
import math
import warnings
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from cliquekit._io.errors import needing_extra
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

# SAM's masks have 256 pixels a side, so a box under a fortieth of what it sees would get a blob.
_LEAST_BOXES_ACROSS, _MOST_BOXES_ACROSS = 8, 40
_LEAST_VIEW, _LARGEST_WHOLE = 1024, 8192  # in the image's pixels


def load_sam(device: str) -> "Sam":
    with needing_extra("vision"):
        from cliquekit.vision.models.sam import Sam
    return Sam(networks.SAM, device)


def lacking_masks(image: LabelledImage) -> list[Box]:
    return [box for box in image.boxes if box.present and box.mask is None]


def choose_view(box: Box, image: LabelledImage) -> tuple[int, int, int, int]:
    """Return the corners of what SAM is to see for a box: the whole image, unless it is tiny there.

    Views lie on a lattice, so that neighbouring boxes share one.
    """
    side = max(box.xyxy[2] - box.xyxy[0], box.xyxy[3] - box.xyxy[1])
    view = _LEAST_VIEW * 2 ** max(math.ceil(math.log2(_LEAST_BOXES_ACROSS * side / _LEAST_VIEW)), 0)
    if max(image.size) <= max(2 * view, min(_MOST_BOXES_ACROSS * side, _LARGEST_WHOLE)):
        return 0, 0, *image.size
    step = view - view // _LEAST_BOXES_ACROSS
    left, top = (int(at // step * step) for at in box.xyxy[:2])
    return left, top, min(left + view + 1, image.width), min(top + view + 1, image.height)


def mask_in(sam: "Sam", embedding: "Embedding", box: Box, image: LabelledImage) -> RunLengths:
    """Return the mask of a box, given the embedding of its view."""
    left, top, right, bottom = choose_view(box, image)
    xyxy = np.subtract(box.xyxy, [left, top] * 2).tolist()
    pixels, (x, y) = sam.mask_in(embedding, xyxy, right - left, bottom - top)
    return masks.encode_part(pixels, (left + x, top + y), image.size)


def add_masks(labels: Labels, cache: Cache, device: str, callback: Callback | None) -> None:
    """Each mask is cached, so an image whose boxes are as before is not even decoded."""
    due: list[tuple[ImageRef, LabelledImage, list[Box]]] = []
    for image in labels.images:
        boxes_in_view = defaultdict(list)
        for box in lacking_masks(image):
            if entry := cache.get(_key_for(image, box)):
                box.mask = {"size": [image.height, image.width], "counts": str(entry["counts"])}
            else:
                boxes_in_view[choose_view(box, image)].append(box)
        for view, boxes in sorted(boxes_in_view.items(), key=lambda pair: pair[0][::-1]):
            part = Part.of(view, _LARGEST_WHOLE) if max(image.size) > 2 * _LEAST_VIEW else None
            due.append((replace(locate_image(labels, image), part=part), image, boxes))
    if not due:
        return
    logger.info("Making the masks.")
    sam, views = load_sam(device), decode_all(ref for ref, _, _ in due)
    for n_done, ((ref, image, boxes), pixels) in enumerate(zip(due, views, strict=True), start=1):
        if isinstance(pixels, Image.Image):
            try:
                embedding = sam.embed(pixels)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                warnings.warn(MOVED_TO_CPU, stacklevel=1)
                embedding = (sam := load_sam("cpu")).embed(pixels)
            for box in boxes:
                box.mask = mask_in(sam, embedding, box, image)
                cache.put(_key_for(image, box), {"counts": np.array(box.mask["counts"])})
        else:
            warnings.warn(f"no masks for {ref}: {pixels}", stacklevel=2)
        if callback:
            callback(n_done, len(due))


def _key_for(image: LabelledImage, box: Box) -> Key:
    return image.content, image.frame, f"mask 2 {networks.SAM}", *map(float, box.xyxy)
