"""Learn what an object looks like from boxes around it, and score other boxes against that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects.foreground import (
    FisherDiscriminant,
    PatchClassifier,
    compute_soft_iou,
)
from cliquekit.vision.discovery.params import ForegroundParams


class Exemplar(NamedTuple):
    """A box around the object: the user's, or a member of the clique."""

    image: ImageFeatures
    box: Detections  # of one box, with its features


class Prototype:
    """An object's appearance: its exemplars' mean features, and a foreground classifier.

    It has the classifier only if it is given a discriminant.
    """

    def __init__(
        self, exemplars: Sequence[Exemplar], discriminant: FisherDiscriminant | None = None
    ) -> None:
        self.exemplars = exemplars
        self._boxes = Detections.concatenate(exemplar.box for exemplar in exemplars)
        self._classifier: PatchClassifier | None = None
        if discriminant is not None:
            patch_maps = [e.image.patches for e in exemplars if e.image.patches is not None]
            self._classifier = discriminant.fit(patch_maps, self._boxes)

    def compare_proposals(self, image: ImageFeatures) -> Floats:
        """Return each proposal's mean cosine to the exemplars."""
        return np.asarray(image.proposals.features @ self._average_other_features(image))

    def compare_box(self, exemplar: Exemplar) -> float:
        """Return one box's mean cosine to the exemplars."""
        return float(exemplar.box.features[0] @ self._average_other_features(exemplar.image))

    def map_foreground(self, image: ImageFeatures) -> Floats:
        """Return how much each patch looks like the object, or zeros if there is no classifier."""
        if self._classifier is None or image.patches is None:
            return np.zeros((1, 1), np.float32)
        return self._classifier.map_foreground(image.patches)

    def score_proposals(self, image: ImageFeatures, params: ForegroundParams) -> Floats:
        """Score how much each proposal looks like the object and holds one whole instance of it."""
        xyxy = image.proposals.xyxy
        # Only the foreground nearby counts, so that other instances do not lower the score.
        nearby = boxes.grow(xyxy, params.nearby_share, params.min_nearby)
        fit = compute_soft_iou(self.map_foreground(image), xyxy, within=nearby)
        return self.compare_proposals(image) + params.iou_weight * fit

    def score_selectivity(self, image: ImageFeatures) -> Floats:
        """Score how closely the foreground marks each proposal and nothing else, from 0 to 1."""
        return compute_soft_iou(self.map_foreground(image), image.proposals.xyxy)

    def _average_other_features(self, image: ImageFeatures) -> Floats:
        """Return the mean features of the exemplars outside this image, or of all if none is.

        Leaving the image out keeps a box from scoring high by matching itself.
        """
        is_other = np.array([exemplar.image is not image for exemplar in self.exemplars])
        return np.asarray(self._boxes.features[is_other | ~is_other.any()].mean(axis=0))
