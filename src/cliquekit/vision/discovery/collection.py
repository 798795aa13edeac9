"""A collection's proposals and features: a sample in memory, and the rest read from the cache."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.embedders import embed
from cliquekit.vision.discovery.proposals import propose
from cliquekit.vision.discovery.recipes import Recipe
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.stages import PICTURE, PREVIEW, Outputs
from cliquekit.vision.media.images import Identity, ImageRef


class ImageFeatures:
    """What a recipe makes of one image. Its `proposals` are embedded, and scored by objectness.

    Boxes and patches span the picture, which is the image without any bars.
    """

    def __init__(self, recipe: Recipe, outputs: Outputs) -> None:
        self.outputs, self._recipe = outputs, recipe
        self.proposals = self.embed(propose(recipe.proposers, outputs))

    def embed(self, detections: Detections) -> Detections:
        within = detections.replace(xyxy=boxes.within_frame(detections.xyxy))
        return embed(self._recipe.embedders, self.outputs, within).replace(xyxy=detections.xyxy)

    def to_picture(self, detections: Detections) -> Detections:
        start, sides = self._picture()
        return detections.replace(xyxy=(detections.xyxy - start) / sides)

    def to_image(self, detections: Detections) -> Detections:
        start, sides = self._picture()
        return detections.replace(xyxy=start + detections.xyxy * sides)

    def _picture(self) -> tuple[Floats, Floats]:
        [xyxy] = boxes.from_pixels([self.outputs[PICTURE]["xyxy"]], *self.size)
        return np.tile(xyxy[:2], 2), np.tile(xyxy[2:] - xyxy[:2], 2)

    @property
    def objectness(self) -> Floats:
        return self.proposals.scores

    @cached_property
    def patches(self) -> Floats | None:
        """(rows, columns, channels), each patch of unit length."""
        stage = self._recipe.patch_stage
        return None if stage is None else self.outputs[stage]["patches"].astype(np.float32)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, in pixels."""
        width, height = self.outputs[PREVIEW]["size"].tolist()
        return width, height

    @property
    def sketch(self) -> NDArray[np.uint8]:
        return self.outputs[PICTURE]["sketch"]


class Collection:
    def __init__(self, recipe: Recipe, extractor: Extractor) -> None:
        self.recipe, self.extractor = recipe, extractor
        self._held: dict[Identity, ImageFeatures] = {}

    def get(self, ref: ImageRef) -> ImageFeatures:
        held = self._held.get(ref.identity)
        return held or ImageFeatures(self.recipe, self.extractor.outputs(ref))

    def hold(self, ref: ImageRef) -> ImageFeatures:
        """From now on, `get` gives this very object for the image and its copies."""
        return self._held.setdefault(ref.identity, self.get(ref))

    def holds(self, ref: ImageRef) -> bool:
        return ref.identity in self._held
