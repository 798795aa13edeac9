"""What an object looks like, learnt from boxes around it, and how well other boxes match that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.search.object_map import ObjectMap, PatchStatistics, fit_of_boxes

_FIT_WEIGHT = 0.3


class Exemplar(NamedTuple):
    """A box around the object: the user's, or a member of the clique."""

    scene: Scene
    xyxy: Floats
    features: Floats

    @classmethod
    def drawn(cls, scene: Scene, xyxy: Floats) -> "Exemplar":
        return cls(scene, xyxy, scene.embed(xyxy[None])[0])

    @classmethod
    def candidate(cls, scene: Scene, row: int) -> "Exemplar":
        return cls(scene, scene.xyxy[row], scene.features[row])


class Prototype:
    def __init__(self, exemplars: Sequence[Exemplar], statistics: PatchStatistics | None) -> None:
        self.exemplars = exemplars
        self._features = np.array([exemplar.features for exemplar in exemplars])
        self._map: ObjectMap | None = None
        if statistics is not None:
            patch_maps = [e.scene.patches for e in exemplars if e.scene.patches is not None]
            self._map = statistics.fit(patch_maps, np.array([e.xyxy for e in exemplars]))

    def likeness(self, scene: Scene, features: Floats) -> Floats:
        """The mean cosine to the exemplars of other images; an image may not vouch for itself."""
        is_other = np.array([exemplar.scene is not scene for exemplar in self.exemplars])
        return np.asarray(features @ self._features[is_other | ~is_other.any()].mean(axis=0))

    def heat(self, scene: Scene) -> Floats:
        if self._map is None or scene.patches is None:
            return np.zeros((1, 1), np.float32)
        return self._map.heat(scene.patches)

    def match(self, scene: Scene, xyxy: Floats, features: Floats) -> Floats:
        """How much each box looks like the object, and holds just one whole instance of it."""
        fit = fit_of_boxes(self.heat(scene), xyxy, nearby=True)
        return np.asarray(self.likeness(scene, features) + _FIT_WEIGHT * fit)

    def selectivity(self, scene: Scene) -> Floats:
        """How closely the map marks each candidate and nothing else, from 0 to 1."""
        return fit_of_boxes(self.heat(scene), scene.xyxy, nearby=False)
