"""Score proposals against the user's words for the object, with OWL-ViT."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import DiscoveryParams
from cliquekit.vision.discovery.proposing.proposals import transfer_scores
from cliquekit.vision.features import networks
from cliquekit.vision.features.extraction import Extractor


class Hint:
    """The user's description of an object, embedded so that boxes can be scored against it."""

    def __init__(self, words: str, extractor: Extractor, params: DiscoveryParams) -> None:
        self._stage, self._params, self._owl_params = (
            networks.make_owl_stage(),
            params.hint,
            params.owl,
        )
        key = (self._stage.key, "phrase", words)
        if (phrase := extractor.cache.get(key)) is None:
            phrase = {"embedding": extractor.embed_phrase(words)}
            extractor.cache.put(key, phrase)
        self._embedding = phrase["embedding"]

    def score_proposals(self, image: ImageFeatures) -> Floats:
        """Score each proposal by how well the OWL-ViT boxes that overlap it match the words."""
        regions, params = self._score_regions(image), self._params
        lead = np.maximum(regions.scores - regions.scores.max() + params.logit_range, 0)
        scored_regions = regions.replace(scores=params.weight_per_logit * lead)
        return transfer_scores(scored_regions, image.proposals, self._owl_params)

    def can_match(self, image: ImageFeatures) -> bool:
        """Return whether anything in the image could be what the words describe."""
        return bool(self._score_regions(image).scores.max() >= self._params.min_logit)

    def pick_best_images(self, images: Sequence[ImageFeatures]) -> list[ImageFeatures]:
        """Return the share of the images that match the words best, and at least two."""
        best_first = sorted(images, key=lambda image: -self._score_regions(image).scores.max())
        return best_first[: max(2, int(self._params.share_of_images * len(images)))]

    def _score_regions(self, image: ImageFeatures) -> Detections:
        """Return OWL-ViT's own boxes in the image, scored by their logits for the words."""
        arrays = image.outputs[self._stage]
        logits = (arrays["embedding"] @ self._embedding + arrays["shift"]) * arrays["scale"]
        return Detections(arrays["xyxy"], logits)
