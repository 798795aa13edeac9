"""A mask for each present box, from SAM."""

import logging
import warnings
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
from cliquekit.vision.media.images import decode_all

if TYPE_CHECKING:
    from cliquekit.vision.models.sam import Embedding, Sam

logger = logging.getLogger(__name__)


def load_sam(device: str) -> "Sam":
    with needing_extra("vision"):
        from cliquekit.vision.models.sam import Sam
    return Sam(networks.SAM, device)


def lacking_masks(image: LabelledImage) -> list[Box]:
    return [box for box in image.boxes if box.present and box.mask is None]


def mask_in(sam: "Sam", embedding: "Embedding", box: Box, image: LabelledImage) -> RunLengths:
    return masks.encoded(sam.mask_in(embedding, box.xyxy, image.width, image.height))


def add_masks(labels: Labels, cache: Cache, device: str, callback: Callback | None) -> None:
    """Each mask is cached, so an image whose boxes are as before is not even decoded."""
    for image in labels.images:
        for box in lacking_masks(image):
            if entry := cache.get(_key_for(image, box)):
                box.mask = {"size": [image.height, image.width], "counts": str(entry["counts"])}
    if not (due := [*filter(lacking_masks, labels.images)]):
        return
    logger.info("Making the masks.")
    refs, sam = [locate_image(labels, image) for image in due], load_sam(device)
    for n_done, (image, pixels) in enumerate(zip(due, decode_all(refs), strict=True), start=1):
        if isinstance(pixels, Image.Image):
            try:
                embedding = sam.embed(pixels)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                warnings.warn(MOVED_TO_CPU, stacklevel=1)
                embedding = (sam := load_sam("cpu")).embed(pixels)
            for box in lacking_masks(image):
                box.mask = mask_in(sam, embedding, box, image)
                cache.put(_key_for(image, box), {"counts": np.array(box.mask["counts"])})
        else:
            warnings.warn(f"no masks for {locate_image(labels, image)}: {pixels}", stacklevel=2)
        if callback:
            callback(n_done, len(due))


def _key_for(image: LabelledImage, box: Box) -> Key:
    return image.content, image.frame, f"mask 1 {networks.SAM}", *map(float, box.xyxy)
