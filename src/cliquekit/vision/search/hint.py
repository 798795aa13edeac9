"""Rating candidates against the user's words, with OWL-ViT."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision.boxes import Floats
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.parts import lend
from cliquekit.vision.features.scene import Scene

# Against a mean cosine. Only logits this close to an image's best one earn anything.
_WEIGHT_PER_LOGIT = 0.15
_LOGIT_RANGE = 5.0
# 99% of the images that show the thing described reach this, but so do 40% of those that do not.
_LEAST_LOGIT = -4.5


class Hint:
    def __init__(self, words: str, cache: Cache, device: str) -> None:
        self._stage = networks.owl()
        key = (self._stage.key, "phrase", words)
        if (phrase := cache.get(key)) is None:
            phrase = {"embedding": networks.embed_phrase(words, device)}
            cache.put(key, phrase)
        self._embedding = phrase["embedding"]

    def rate(self, scene: Scene) -> Floats:
        logits = self._logits(scene)
        ratings = _WEIGHT_PER_LOGIT * np.maximum(logits - logits.max() + _LOGIT_RANGE, 0)
        return lend(ratings, scene.outputs[self._stage]["xyxy"], scene.xyxy)

    def fits(self, scene: Scene) -> bool:
        """Whether anything in the image could be what the words describe."""
        return bool(self._logits(scene).max() >= _LEAST_LOGIT)

    def clearest(self, scenes: Sequence[Scene]) -> list[Scene]:
        """The quarter of the images that fit the words best, since the rest may lack the object."""
        ranked = sorted(scenes, key=lambda scene: -self._logits(scene).max())
        return ranked[: max(2, len(scenes) // 4)]

    def _logits(self, scene: Scene) -> Floats:
        regions = scene.outputs[self._stage]
        return np.asarray(
            (regions["embedding"] @ self._embedding + regions["shift"]) * regions["scale"]
        )
