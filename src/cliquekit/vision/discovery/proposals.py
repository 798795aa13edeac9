"""Proposals: the boxes of an image that may hold an object."""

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
    """Picks from a stage that gives "xyxy", "objectness" (0 to 1) and perhaps "entropy"."""

    stage: Stage
    params: ProposerParams
    ranking: str = "objectness"

    @property
    def key(self) -> tuple[object, ...]:
        """All that decides which boxes it proposes. It goes into cache keys."""
        params = self.params
        return self.stage.key, params.n_boxes, params.nms_iou, self.ranking, params.min_side

    def propose(self, outputs: Outputs) -> Detections:
        """Its best boxes after NMS, scored by its `ranking`."""
        arrays = outputs[self.stage]
        scores = -arrays["entropy"] if self.ranking == "entropy" else arrays["objectness"]
        found = Detections(arrays["xyxy"], scores)
        is_large = boxes.sides(found.xyxy).min(axis=1) >= self.params.min_side
        found = found[is_large] if is_large.any() else found
        return found.nms(self.params.nms_iou, self.params.n_boxes)

    def objectness(self, outputs: Outputs, proposals: Detections) -> Floats:
        """Its say on any proposals, whoever made them."""
        found = Detections(outputs[self.stage]["xyxy"], outputs[self.stage]["objectness"])
        return self.params.objectness_weight * transfer_scores(found, proposals, self.params)


def propose(proposers: Sequence[Proposer], outputs: Outputs) -> Detections:
    """The boxes of all the proposers, scored by the objectness that all of them give."""
    proposals = Detections.concatenate(proposer.propose(outputs) for proposer in proposers)
    objectness = [proposer.objectness(outputs, proposals) for proposer in proposers]
    return proposals.replace(scores=np.sum(objectness, axis=0))


def transfer_scores(scored: Detections, others: Detections, params: ProposerParams) -> Floats:
    """Pass the scores of some boxes on to others, as far as they overlap."""
    match = ramp(others.iou(scored), params.no_transfer_iou, params.full_transfer_iou)
    return np.asarray((match * scored.scores).max(axis=1))
