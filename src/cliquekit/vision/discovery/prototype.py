"""What an object looks like, learnt from boxes around it, and how well other boxes match that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.foreground import FisherDiscriminant, PatchClassifier, soft_iou
from cliquekit.vision.discovery.params import ForegroundParams


class Exemplar(NamedTuple):
    """A box around the object: the user's, or a member of the clique."""

    image: ImageFeatures
    box: Detections  # of one box, with its features


class Prototype:
    """The exemplars' mean features and, given a discriminant, their foreground."""

    def __init__(
        self, exemplars: Sequence[Exemplar], discriminant: FisherDiscriminant | None = None
    ) -> None:
        self.exemplars = exemplars
        self._boxes = Detections.concatenate(exemplar.box for exemplar in exemplars)
        self._classifier: PatchClassifier | None = None
        if discriminant is not None:
            patch_maps = [e.image.patches for e in exemplars if e.image.patches is not None]
            self._classifier = discriminant.fit(patch_maps, self._boxes)

    def similarities(self, image: ImageFeatures) -> Floats:
        """For each proposal, the mean cosine to the exemplars."""
        return np.asarray(image.proposals.features @ self._mean_for(image))

    def similarity(self, exemplar: Exemplar) -> float:
        """The same, for any one box."""
        return float(exemplar.box.features[0] @ self._mean_for(exemplar.image))

    def foreground(self, image: ImageFeatures) -> Floats:
        if self._classifier is None or image.patches is None:
            return np.zeros((1, 1), np.float32)
        return self._classifier.foreground(image.patches)

    def match(self, image: ImageFeatures, params: ForegroundParams) -> Floats:
        """How much each proposal looks like the object, and holds one whole instance of it."""
        xyxy = image.proposals.xyxy
        # Counting only the foreground nearby lets other instances be.
        nearby = boxes.grown(xyxy, params.nearby_share, params.min_nearby)
        fit = soft_iou(self.foreground(image), xyxy, within=nearby)
        return self.similarities(image) + params.iou_weight * fit

    def selectivity(self, image: ImageFeatures) -> Floats:
        """How closely the foreground marks each proposal and nothing else, from 0 to 1."""
        return soft_iou(self.foreground(image), image.proposals.xyxy)

    def _mean_for(self, image: ImageFeatures) -> Floats:
        """Of the other images' exemplars, if there are any: an image may not vouch for itself."""
        is_other = np.array([exemplar.image is not image for exemplar in self.exemplars])
        return np.asarray(self._boxes.features[is_other | ~is_other.any()].mean(axis=0))
