"""A collection's proposals and features: a sample in memory, and the rest read from the cache."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.hashing import value_hash
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.embedders import embed
from cliquekit.vision.discovery.proposals import propose
from cliquekit.vision.discovery.recipes import Recipe
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.stages import PREVIEW, Outputs
from cliquekit.vision.media.images import Identity, ImageRef
from cliquekit.vision.media.near_duplicates import are_near_duplicates


class ImageFeatures:
    """What a recipe makes of one image. Its `proposals` are embedded, and scored by objectness."""

    def __init__(self, recipe: Recipe, outputs: Outputs) -> None:
        self.outputs, self._recipe = outputs, recipe
        self.proposals = self.embed(propose(recipe.proposers, outputs))

    def embed(self, detections: Detections) -> Detections:
        return embed(self._recipe.embedders, self.outputs, detections)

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
        return self.outputs[PREVIEW]["sketch"]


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

    def sample(self, refs: Sequence[ImageRef]) -> list[ImageFeatures]:
        """Choose by content: names and order do not matter, and copies count once."""
        params = self.recipe.params.sample
        distinct = {value_hash(ref.identity): ref for ref in refs}
        pool = [distinct[key] for key in sorted(distinct)[: params.pool_size]]
        is_near = are_near_duplicates([self.extractor.preview(ref)["sketch"] for ref in pool])
        # Near duplicates come last, so that a long burst cannot crowd out the other photos.
        n_earlier = np.tril(is_near, k=-1).sum(axis=1)
        chosen = np.sort(np.argsort(n_earlier, kind="stable")[: params.size])
        return [self.hold(pool[place]) for place in chosen]
