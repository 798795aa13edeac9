"""A collection's scenes: a sample in memory, and the rest read from the cache as needed."""

from collections.abc import Sequence

import numpy as np

from cliquekit._io.hashing import value_hash
from cliquekit.vision.boxes import Indices
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scene import Recipe, Scene
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.media import Identity, Picture
from cliquekit.vision.views import same_view

# More images hardly change which object is common, and the cost of deciding stays bounded.
_SAMPLE_SIZE = 64
_POOL_SIZE = 4000  # from which the sample is chosen


class Scenes:
    def __init__(self, recipe: Recipe, extractor: Extractor) -> None:
        self._recipe, self._extractor = recipe, extractor
        self._held: dict[Identity, Scene] = {}

    def get(self, picture: Picture) -> Scene:
        held = self._held.get(picture.identity)
        return held or Scene(self._recipe, self._extractor.outputs(picture))

    def hold(self, picture: Picture) -> Scene:
        return self._held.setdefault(picture.identity, self.get(picture))

    def sample(self, pictures: Sequence[Picture]) -> list[Scene]:
        """Choose by content: names and order do not matter, and copies count once."""
        distinct = {value_hash(picture.identity): picture for picture in pictures}
        pool = [distinct[key] for key in sorted(distinct)[:_POOL_SIZE]]
        alike = same_view([self._extractor.preview(picture)["sketch"] for picture in pool])
        # Views take turns, so that a long burst cannot crowd out the other photos.
        n_earlier = np.tril(alike, k=-1).sum(axis=1)
        chosen = np.sort(np.argsort(n_earlier, kind="stable")[:_SAMPLE_SIZE])
        return [self.hold(pool[place]) for place in chosen]


def pixel_scale(scene: Scene) -> Indices:
    """Width, height, width, height: what turns a box from shares of the frame into pixels."""
    return np.tile(scene.outputs[PREVIEW]["size"], 2)
