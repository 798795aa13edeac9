"""Provide each image's proposals and features: the sample's from memory, others from the cache."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.proposing.embedders import embed_boxes
from cliquekit.vision.discovery.proposing.proposals import propose_boxes
from cliquekit.vision.discovery.recipes import Recipe
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.stages import PICTURE, PREVIEW, Outputs
from cliquekit.vision.media.images import Identity, ImageRef


class ImageFeatures:
    """One image's proposals, patch features and sketch, as a recipe computes them.

    The `proposals` have features, and are scored by objectness. Boxes and patches are relative to
    the picture, which is the image without any bars.
    """

    def __init__(self, recipe: Recipe, outputs: Outputs) -> None:
        self.outputs, self._recipe = outputs, recipe
        self.proposals = self.embed(propose_boxes(recipe.proposers, outputs))

    def embed(self, detections: Detections) -> Detections:
        """Return the boxes with features from the recipe's embedders."""
        clipped_boxes = detections.replace(xyxy=boxes.clip_to_frame(detections.xyxy))
        return embed_boxes(self._recipe.embedders, self.outputs, clipped_boxes).replace(
            xyxy=detections.xyxy
        )

    def to_picture(self, detections: Detections) -> Detections:
        """Convert boxes from shares of the whole image to shares of the picture inside its bars."""
        return detections.replace(xyxy=boxes.to_shares(detections.xyxy, self._locate_picture()))

    def to_image(self, detections: Detections) -> Detections:
        """Convert boxes from shares of the picture inside the bars to shares of the whole image."""
        return detections.replace(xyxy=boxes.to_image(detections.xyxy, self._locate_picture()))

    def _locate_picture(self) -> Floats:
        """Return the corners of the picture inside any bars, as shares of the whole image."""
        [xyxy] = boxes.from_pixels([self.outputs[PICTURE]["xyxy"]], *self.size)
        return np.asarray(xyxy)

    @property
    def objectness(self) -> Floats:
        return self.proposals.scores

    @cached_property
    def patches(self) -> Floats | None:
        """The (rows, columns, channels) grid of unit patch features, if the recipe has one."""
        stage = self._recipe.patch_stage
        return None if stage is None else self.outputs[stage]["patches"].astype(np.float32)

    @property
    def size(self) -> tuple[int, int]:
        """The whole image's width and height, in pixels."""
        width, height = self.outputs[PREVIEW]["size"].tolist()
        return width, height

    @property
    def sketch(self) -> NDArray[np.uint8]:
        """A tiny grey copy of the picture."""
        return self.outputs[PICTURE]["sketch"]


class Collection:
    """Gives the `ImageFeatures` of a run's images, and keeps those of the sample in memory."""

    def __init__(self, recipe: Recipe, extractor: Extractor) -> None:
        self.recipe, self.extractor = recipe, extractor
        self._in_memory: dict[Identity, ImageFeatures] = {}

    def get(self, ref: ImageRef) -> ImageFeatures:
        """Return an image's features: from memory if they are held, or else from the cache."""
        features = self._in_memory.get(ref.identity)
        return features or ImageFeatures(self.recipe, self.extractor.load_outputs(ref))

    def hold(self, ref: ImageRef) -> ImageFeatures:
        """Return an image's features, and keep them in memory.

        From now on, `get` returns this same object for the image and its copies.
        """
        return self._in_memory.setdefault(ref.identity, self.get(ref))

    def is_held(self, ref: ImageRef) -> bool:
        """Return whether `hold` has kept this image's features in memory."""
        return ref.identity in self._in_memory
