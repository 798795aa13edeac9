"""Pick proposals, the boxes of an image that may hold an object, and score their objectness."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, ramp
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.params import ProposerParams
from cliquekit.vision.features.stages import Outputs, Stage


@dataclass(frozen=True)
class Proposer:
    """Picks proposals from one stage's boxes.

    The stage must give "xyxy" and "objectness", from 0 to 1, and for that ranking also "entropy".
    """

    stage: Stage
    params: ProposerParams
    ranking: str = "objectness"

    @property
    def key(self) -> tuple[object, ...]:
        """The settings that decide which boxes it proposes, for use in cache keys."""
        params = self.params
        return self.stage.key, params.n_boxes, params.nms_iou, self.ranking, params.min_side

    def propose(self, outputs: Outputs) -> Detections:
        """Return the stage's best boxes after NMS, scored by this proposer's `ranking`."""
        arrays = outputs[self.stage]
        scores = -arrays["entropy"] if self.ranking == "entropy" else arrays["objectness"]
        candidates = Detections(arrays["xyxy"], scores)
        is_large = boxes.measure_sides(candidates.xyxy).min(axis=1) >= self.params.min_side
        candidates = candidates[is_large] if is_large.any() else candidates
        return candidates.nms(self.params.nms_iou, self.params.n_boxes)

    def score_proposals(self, outputs: Outputs, proposals: Detections) -> Floats:
        """Score each proposal, from any proposer, by this network's overlapping boxes."""
        network_boxes = Detections(outputs[self.stage]["xyxy"], outputs[self.stage]["objectness"])
        return self.params.objectness_weight * transfer_scores(
            network_boxes, proposals, self.params
        )


def propose_boxes(proposers: Sequence[Proposer], outputs: Outputs) -> Detections:
    """Return the boxes of all the proposers, each scored by the sum of their objectness scores."""
    proposals = Detections.concatenate(proposer.propose(outputs) for proposer in proposers)
    objectness = [proposer.score_proposals(outputs, proposals) for proposer in proposers]
    return proposals.replace(scores=np.sum(objectness, axis=0))


def transfer_scores(scored_boxes: Detections, others: Detections, params: ProposerParams) -> Floats:
    """Give each of `others` the best score of `scored_boxes`, discounted as their IoU falls."""
    overlap_weights = ramp(
        others.iou(scored_boxes), params.no_transfer_iou, params.full_transfer_iou
    )
    return np.asarray((overlap_weights * scored_boxes.scores).max(axis=1))
