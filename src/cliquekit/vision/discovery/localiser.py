"""Boxing a known object in any image, one image at a time."""

from collections.abc import Callable, Sequence

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.hint import Hint
from cliquekit.vision.discovery.params import DiscoveryParams
from cliquekit.vision.discovery.prototype import Exemplar, Prototype
from cliquekit.vision.discovery.rivals import Rivals

Prior = Callable[[ImageFeatures], Floats]
"""Scores each proposal by what is known apart from the similarities within the collection."""

_LAST_RESORT = 10  # a penalty that no score makes up for


class Localiser:
    def __init__(
        self,
        prototype: Prototype,
        prior: Prior,
        hint: Hint | None,
        rivals: Rivals,
        params: DiscoveryParams,
    ) -> None:
        self.prototype, self.top_score = prototype, params.instances.top_score
        self._prior, self._hint, self._rivals, self._params = prior, hint, rivals, params
        self._side = np.quantile([_sides_of(box) for _, box in prototype.exemplars], 0.9)
        own, presence = [*map(prototype.similarity, prototype.exemplars)], params.presence
        self.typical_similarity = max(float(np.quantile(own, presence.typical_quantile)), 1e-3)
        self._min_similarity = max(
            presence.similarity_share * self.typical_similarity, presence.min_similarity
        )

    def best(self, image: ImageFeatures) -> Exemplar:
        priorities, _ = self._score(image)
        row = int(np.argmax(priorities))
        return Exemplar(image, image.proposals.replace(present=self._shows_object(image))[row])

    def confident_exemplars(self, images: Sequence[ImageFeatures]) -> list[Exemplar]:
        return [best for best in map(self.best, images) if best.box.present[0]]

    def typical_score(self) -> float:
        """Of the exemplars' images, before it is scaled to `top_score`."""
        return float(np.median([self._score(e.image)[1].max() for e in self.prototype.exemplars]))

    def localise(
        self, image: ImageFeatures, taken: Detections, *, all_instances: bool
    ) -> tuple[Detections, Detections]:
        """Return the object's boxes, best first, and alternatives for a reviewer to pick.

        Their scores run from 0 to 1. `taken` holds the boxes of other objects in this image.
        """
        proposals, params = image.proposals, self._params.instances
        priorities, scores = self._score(image)
        is_taken = (proposals.iou(taken) > boxes.SAME_IOU).any(axis=1)
        priorities = priorities - _LAST_RESORT * is_taken
        iou = proposals.iou(proposals)
        suppresses = (iou > params.nms_iou) | (proposals.ios(proposals) > params.nms_ios) | is_taken
        first, *further = boxes.nms(
            priorities, suppresses, params.max_instances if all_instances else 1
        )

        scores = scores / self.top_score
        scores = np.clip(scores, 0, np.clip(scores[first], 0, 1))
        is_present = self._shows_object(image)
        is_present[first] |= self._is_close_up(proposals[first], proposals[is_present])
        is_present &= is_present[first] & (scores >= params.present_share * scores[first])
        scored = proposals.replace(scores=scores, present=is_present)

        further = [row for row in further if scores[row] > params.listed_share * scores[first]]
        rows = [first, *sorted(further, key=lambda row: -scores[row])]
        spare = boxes.nms(
            priorities, iou > params.alternative_iou, len(rows) + params.n_alternatives
        )
        return scored[rows], scored[spare[~np.isin(spare, rows)]].replace(present=False)

    def _is_close_up(self, box: Detections, similar: Detections) -> bool:
        """Whether a box fills the frame, and a large part of it looks like the object.

        The frame cuts such an object off, and its box has little surround, so it scores too low.
        """
        params, [area] = self._params.presence, boxes.areas(box.xyxy)
        is_part = boxes.share_inside(similar.xyxy, box.xyxy) > params.part_inside
        is_part &= boxes.areas(similar.xyxy) > params.part_area * area
        return bool(area > params.close_up_area and is_part.any())

    def _shows_object(self, image: ImageFeatures) -> Bools:
        is_similar = self.prototype.similarities(image) >= self._min_similarity
        is_similar &= self._rivals.lead(image) == 0
        return is_similar & (self._hint is None or self._hint.fits(image))

    def _score(self, image: ImageFeatures) -> tuple[Floats, Floats]:
        """For each proposal: its priority in the image, and a score to compare across images."""
        scores = self.prototype.match(image, self._params.foreground) + image.objectness
        scores = scores - self._size_penalty(image)
        return scores + self._params.instances.prior_share * self._prior(image), scores

    def _size_penalty(self, image: ImageFeatures) -> Floats:
        """Without it, the box of a small thing drifts to a group of them, which looks the same."""
        params, sides = self._params.instances, _sides_of(image.proposals)
        if len(self.prototype.exemplars) < params.min_for_size or self._side > params.small_side:
            return np.zeros_like(sides)
        penalty = params.size_penalty * np.log(sides / self._side)
        return np.asarray(np.clip(penalty, 0, params.max_size_penalty))


def _sides_of(found: Detections) -> Floats:
    return np.sqrt(boxes.areas(found.xyxy))
