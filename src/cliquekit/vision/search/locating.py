"""Boxing a known object in any image, one image at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.search.hint import Hint
from cliquekit.vision.search.prototype import Exemplar, Prototype

# The bias picks the object. Here it only has to keep the choice from drifting to another.
_BIAS_SHARE = 0.3
# A box shows the object if its mean cosine to the exemplars reaches this share of a typical
# exemplar's, and is above what unrelated things reach by chance.
_PRESENT_SHARE, _CHANCE_LIKENESS = 0.63, 0.15
# A further instance is listed, and counts as present, from these shares of the first box's score.
_LISTED_SHARE, _INSTANCE_SHARE = 0.65, 0.82
_TOP_SCORE = 1.5  # about what an exact copy of the exemplars gets
_MAX_INSTANCES = 100
# Two instances overlap by at most this IoU, and at most this share of one lies inside the other.
_INSTANCE_IOU, _INSTANCE_NESTING = 0.4, 0.7
_N_ALTERNATIVES, _ALTERNATIVE_IOU = 5, 0.6
_LAST_RESORT = 10  # a penalty that no score makes up for


class Sighting(NamedTuple):
    xyxy: Floats
    score: float
    present: bool


class Locator:
    def __init__(
        self, prototype: Prototype, bias: Callable[[Scene], Floats], hint: Hint | None
    ) -> None:
        self.prototype = prototype
        self._bias, self._hint = bias, hint
        # The upper quartile, which images that lack the object do not drag down.
        own = [prototype.likeness(each.scene, each.features) for each in prototype.exemplars]
        self.typical_likeness = max(float(np.quantile(own, 0.75)), 1e-3)
        self._least_likeness = max(_PRESENT_SHARE * self.typical_likeness, _CHANCE_LIKENESS)

    def best(self, scene: Scene) -> Exemplar:
        return Exemplar.candidate(scene, int(np.argmax(self._rate(scene)[0])))

    def likeness(self, exemplar: Exemplar) -> float:
        return float(self.prototype.likeness(exemplar.scene, exemplar.features))

    def confident_exemplars(self, scenes: Sequence[Scene]) -> list[Exemplar]:
        best_boxes = map(self.best, scenes)
        return [each for each in best_boxes if self._shows_object(each.scene, each.features)]

    def locate(
        self, scene: Scene, taken: Floats, *, all_instances: bool
    ) -> tuple[list[Sighting], list[Sighting]]:
        """Return the object's boxes, best first, and other candidates for a reviewer to pick.

        `taken` holds the boxes of other objects in this image.
        """
        ranks, scores = self._rate(scene)
        is_taken = (boxes.iou(scene.xyxy, taken) > boxes.SAME_IOU).any(axis=1)
        ranks = ranks - _LAST_RESORT * is_taken
        overlaps, nested = boxes.iou(scene.xyxy, scene.xyxy), boxes.nesting(scene.xyxy, scene.xyxy)
        clashes = (overlaps > _INSTANCE_IOU) | (nested > _INSTANCE_NESTING) | is_taken
        first, *further = boxes.best_apart(ranks, clashes, _MAX_INSTANCES if all_instances else 1)
        scores = np.clip(scores / _TOP_SCORE, 0, np.clip(scores[first] / _TOP_SCORE, 0, 1))
        further = [row for row in further if scores[row] > _LISTED_SHARE * scores[first]]
        rows = [first, *sorted(further, key=lambda row: -scores[row])]
        is_present = self._shows_object(scene, scene.features)
        is_present &= is_present[first] & (scores >= _INSTANCE_SHARE * scores[first])
        others = boxes.best_apart(ranks, overlaps > _ALTERNATIVE_IOU, len(rows) + _N_ALTERNATIVES)
        return (
            [Sighting(scene.xyxy[r], float(scores[r]), bool(is_present[r])) for r in rows],
            [Sighting(scene.xyxy[r], float(scores[r]), False) for r in others if r not in rows],
        )

    def _shows_object(self, scene: Scene, features: Floats) -> NDArray[np.bool_]:
        is_alike = self.prototype.likeness(scene, features) >= self._least_likeness
        return np.asarray(is_alike & (self._hint is None or self._hint.fits(scene)))

    def _rate(self, scene: Scene) -> tuple[Floats, Floats]:
        """For each candidate: its rank within the image, and a score to compare across images."""
        scores = self.prototype.match(scene, scene.xyxy, scene.features) + scene.objectness
        return scores + _BIAS_SHARE * self._bias(scene), scores
