"""Scoring proposals against the user's words, with OWL-ViT."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import DiscoveryParams
from cliquekit.vision.discovery.proposals import transfer_scores
from cliquekit.vision.features import networks
from cliquekit.vision.features.extraction import Extractor


class Hint:
    def __init__(self, words: str, extractor: Extractor, params: DiscoveryParams) -> None:
        self._stage, self._params, self._owl_params = networks.owl(), params.hint, params.owl
        key = (self._stage.key, "phrase", words)
        if (phrase := extractor.cache.get(key)) is None:
            phrase = {"embedding": extractor.embed_phrase(words)}
            extractor.cache.put(key, phrase)
        self._embedding = phrase["embedding"]

    def scores(self, image: ImageFeatures) -> Floats:
        """For each proposal."""
        regions, params = self._regions(image), self._params
        lead = np.maximum(regions.scores - regions.scores.max() + params.logit_range, 0)
        scored = regions.replace(scores=params.weight_per_logit * lead)
        return transfer_scores(scored, image.proposals, self._owl_params)

    def fits(self, image: ImageFeatures) -> bool:
        """Whether anything in the image could be what the words describe."""
        return bool(self._regions(image).scores.max() >= self._params.min_logit)

    def best_fitting(self, images: Sequence[ImageFeatures]) -> list[ImageFeatures]:
        ranked = sorted(images, key=lambda image: -self._regions(image).scores.max())
        return ranked[: max(2, int(self._params.share_of_images * len(images)))]

    def _regions(self, image: ImageFeatures) -> Detections:
        """OWL-ViT's own boxes, scored by their logits for the words."""
        arrays = image.outputs[self._stage]
        logits = (arrays["embedding"] @ self._embedding + arrays["shift"]) * arrays["scale"]
        return Detections(arrays["xyxy"], logits)
