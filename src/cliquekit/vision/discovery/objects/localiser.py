"""Box a known object in any image, one image at a time."""

from collections.abc import Callable, Sequence

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects.hint import Hint
from cliquekit.vision.discovery.objects.prototype import Exemplar, Prototype
from cliquekit.vision.discovery.objects.rivals import Rivals
from cliquekit.vision.discovery.params import DiscoveryParams

Prior = Callable[[ImageFeatures], Floats]
"""Scores each proposal by the user's guidance or, without any, penalises background and logos."""

_TAKEN_PENALTY = 10  # for a proposal that is another object's box; no score makes up for it


class Localiser:
    """Finds one object in any image, by comparing the proposals with its prototype."""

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
        self._side = np.quantile([_measure_mean_sides(box) for _, box in prototype.exemplars], 0.9)
        similarities, presence = [*map(prototype.compare_box, prototype.exemplars)], params.presence
        self.typical_similarity = max(
            float(np.quantile(similarities, presence.typical_quantile)), 1e-3
        )
        self._min_similarity = max(
            presence.similarity_share * self.typical_similarity, presence.min_similarity
        )

    def find_best_box(self, image: ImageFeatures) -> Exemplar:
        """Return the image's best proposal for the object, with `present` set if it shows it."""
        priorities, _ = self._score_proposals(image)
        row = int(np.argmax(priorities))
        return Exemplar(image, image.proposals.replace(present=self._judge_presence(image))[row])

    def find_confident_exemplars(self, images: Sequence[ImageFeatures]) -> list[Exemplar]:
        """Return the best box of each image, if it is judged to show the object."""
        return [best for best in map(self.find_best_box, images) if best.box.present[0]]

    def measure_typical_score(self) -> float:
        """Return the median best score in the exemplars' images, before division by `top_score`."""
        return float(
            np.median([self._score_proposals(e.image)[1].max() for e in self.prototype.exemplars])
        )

    def localise(
        self, image: ImageFeatures, other_boxes: Detections, *, all_instances: bool
    ) -> tuple[Detections, Detections]:
        """Return the object's boxes in the image, best first, and alternatives for a reviewer.

        Their scores run from 0 to 1. `other_boxes` holds the boxes of other objects in this image,
        which are avoided.
        """
        proposals, params = image.proposals, self._params.instances
        priorities, scores = self._score_proposals(image)
        is_taken = (proposals.iou(other_boxes) > boxes.SAME_IOU).any(axis=1)
        priorities = priorities - _TAKEN_PENALTY * is_taken
        iou = proposals.iou(proposals)
        suppresses = (iou > params.nms_iou) | (proposals.ios(proposals) > params.nms_ios) | is_taken
        first, *further_rows = boxes.nms(
            priorities, suppresses, params.max_instances if all_instances else 1
        )

        scores = scores / self.top_score
        scores = np.clip(scores, 0, np.clip(scores[first], 0, 1))
        is_present = self._judge_presence(image)
        is_present[first] |= self._is_close_up(proposals[first], proposals[is_present])
        is_present &= is_present[first] & (scores >= params.present_share * scores[first])
        scored_proposals = proposals.replace(scores=scores, present=is_present)

        further_rows = [
            row for row in further_rows if scores[row] > params.listed_share * scores[first]
        ]
        rows = [first, *sorted(further_rows, key=lambda row: -scores[row])]
        alternative_rows = boxes.nms(
            priorities, iou > params.alternative_iou, len(rows) + params.n_alternatives
        )
        return scored_proposals[rows], scored_proposals[
            alternative_rows[~np.isin(alternative_rows, rows)]
        ].replace(present=False)

    def _is_close_up(self, box: Detections, similar_boxes: Detections) -> bool:
        """Return whether a box fills much of the frame, and a large part of it is like the object.

        `similar_boxes` are the proposals that look like the object. The frame cuts a close-up off,
        and its box has little surround, so it scores too low by itself.
        """
        params, [area] = self._params.presence, boxes.measure_areas(box.xyxy)
        is_part = boxes.measure_share_inside(similar_boxes.xyxy, box.xyxy) > params.part_inside
        is_part &= boxes.measure_areas(similar_boxes.xyxy) > params.part_area * area
        return bool(area > params.close_up_area and is_part.any())

    def _judge_presence(self, image: ImageFeatures) -> Bools:
        """Return whether each proposal shows the object.

        It must be similar enough to the prototype and no nearer to a rival, in an image that fits
        any hint.
        """
        is_similar = self.prototype.compare_proposals(image) >= self._min_similarity
        is_similar &= self._rivals.measure_lead(image) == 0
        return is_similar & (self._hint is None or self._hint.can_match(image))

    def _score_proposals(self, image: ImageFeatures) -> tuple[Floats, Floats]:
        """Return each proposal's priority within the image, and a score to compare across images.

        The priority is the score plus a share of the prior.
        """
        scores = self.prototype.score_proposals(image, self._params.foreground) + image.objectness
        scores = scores - self._compute_size_penalty(image)
        return scores + self._params.instances.prior_share * self._prior(image), scores

    def _compute_size_penalty(self, image: ImageFeatures) -> Floats:
        """Return a penalty for each proposal that is larger than a small object's exemplars.

        Without it, the box of a small object drifts to a group of them, which looks the same.
        """
        params, sides = self._params.instances, _measure_mean_sides(image.proposals)
        if len(self.prototype.exemplars) < params.min_for_size or self._side > params.small_side:
            return np.zeros_like(sides)
        penalty = params.size_penalty * np.log(sides / self._side)
        return np.asarray(np.clip(penalty, 0, params.max_size_penalty))


def _measure_mean_sides(detections: Detections) -> Floats:
    """Return the square root of each box's area."""
    return np.sqrt(boxes.measure_areas(detections.xyxy))
