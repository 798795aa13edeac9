"""What an object is not: the boxes given for other objects, and those that a person rejected."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision.arrays import Floats
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.params import ExampleParams
from cliquekit.vision.discovery.prototype import Exemplar


class Rivals:
    """Each proposal goes with its nearest exemplar."""

    def __init__(
        self, own: Sequence[Exemplar], others: Sequence[Exemplar], params: ExampleParams
    ) -> None:
        self._own, self._others, self._margin = own, others, params.rival_margin

    def lead(self, image: ImageFeatures) -> Floats:
        """For each proposal, by how much a rival is more similar than the object; else 0."""
        features = image.proposals.features
        if not (self._own and self._others):
            return np.zeros(len(features), np.float32)
        own, others = (features @ _features_of(each).T for each in (self._own, self._others))
        return np.asarray(np.maximum(others.max(axis=1) - own.max(axis=1) - self._margin, 0))


def is_like_rejected(
    kept: Sequence[Exemplar], rejected: Sequence[Exemplar], params: ExampleParams
) -> list[bool]:
    """Which of an object's boxes resemble a rejected one more than they do most of the rest.

    A person rejects one mistake, and the result may hold more of its kind. At most half are marked.
    """
    if len(kept) < 2 or not rejected:
        return [False] * len(kept)
    features = _features_of(kept)
    to_rest = np.where(np.eye(len(kept)), np.nan, features @ features.T)
    leads = (features @ _features_of(rejected).T).max(axis=1) - np.nanmedian(to_rest, axis=1)
    return [bool(lead > max(np.median(leads), 0) + params.rival_margin) for lead in leads]


def _features_of(exemplars: Sequence[Exemplar]) -> Floats:
    return np.concatenate([exemplar.box.features for exemplar in exemplars])
