"""Compare boxes with what an object is not: other objects' boxes, and rejected ones."""

from collections.abc import Sequence

import numpy as np

from cliquekit.vision.arrays import Floats
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects.prototype import Exemplar
from cliquekit.vision.discovery.params import ExampleParams


class Rivals:
    """An object's exemplars and their rivals. A proposal belongs to whichever is nearest."""

    def __init__(
        self, exemplars: Sequence[Exemplar], rivals: Sequence[Exemplar], params: ExampleParams
    ) -> None:
        self._exemplars, self._rivals, self._margin = exemplars, rivals, params.rival_margin

    def measure_lead(self, image: ImageFeatures) -> Floats:
        """Return by how much each proposal is more similar to a rival than to the object.

        A small margin is subtracted, and the result is never below 0.
        """
        features = image.proposals.features
        if not (self._exemplars and self._rivals):
            return np.zeros(len(features), np.float32)
        to_object = (features @ _stack_features(self._exemplars).T).max(axis=1)
        to_rival = (features @ _stack_features(self._rivals).T).max(axis=1)
        return np.asarray(np.maximum(to_rival - to_object - self._margin, 0))


def is_like_rejected(
    exemplars: Sequence[Exemplar], rejected_exemplars: Sequence[Exemplar], params: ExampleParams
) -> list[bool]:
    """Return which of an object's boxes resemble a rejected box more than most of its other boxes.

    A person rejects one mistake, and the result may hold more of its kind. At most half are marked.
    """
    if len(exemplars) < 2 or not rejected_exemplars:
        return [False] * len(exemplars)
    features = _stack_features(exemplars)
    to_rest = np.where(np.eye(len(exemplars)), np.nan, features @ features.T)
    leads = (features @ _stack_features(rejected_exemplars).T).max(axis=1) - np.nanmedian(
        to_rest, axis=1
    )
    return [bool(lead > max(np.median(leads), 0) + params.rival_margin) for lead in leads]


def _stack_features(exemplars: Sequence[Exemplar]) -> Floats:
    return np.concatenate([exemplar.box.features for exemplar in exemplars])
