"""From the head's raw outputs to chances and cuts, by what it did on held-out images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.learning.params import CalibrationParams

# In an image that is labelled in part, a box that scores more may be right, though it has no label.
_MAX_UNKNOWN_OBJECTNESS = 0.25


class HeldOutImage(NamedTuple):
    """A labelled image, and the boxes of a head that was fitted without it."""

    found: Detections  # scored by objectness, best first, with the class scores as features
    true_classes: Indices  # of the object that each box hits, or -1
    objects: Detections
    is_complete: bool
    open_classes: Sequence[int] = ()  # that nobody has looked for here


class Calibration(NamedTuple):
    slope: float
    intercept: float
    sharpness: float

    def scored(self, found: Detections) -> Detections:
        """The chance that a box is on an object, times that of its class, as `detect` has it."""
        shares = special.softmax(self.sharpness * found.features, axis=1)
        chances = special.expit(self.slope * found.scores + self.intercept)
        return found.replace(scores=chances * shares.max(axis=1), classes=shares.argmax(axis=1))


def held_out_image(
    found: Detections,
    labels: Detections,
    ignored: Floats,
    *,
    is_complete: bool,
    open_classes: Sequence[int] = (),
) -> HeldOutImage:
    """Boxes of which the labels cannot tell whether they are right are left out."""
    objects = labels[labels.present]
    matches = boxes.match(found.iou(objects))
    is_known = is_complete & ~np.isin(found.features.argmax(axis=1), open_classes)
    is_known |= found.scores < _MAX_UNKNOWN_OBJECTNESS
    is_known |= found.iou(labels).max(axis=1, initial=0) > boxes.NEAR_IOU
    is_known &= ~boxes.is_on(found.xyxy, ignored)
    is_known |= matches >= 0
    true_classes = np.append(objects.classes, -1)[matches]
    return HeldOutImage(found[is_known], true_classes[is_known], objects, is_complete, open_classes)


def calibrate(held_out: Sequence[HeldOutImage], params: CalibrationParams) -> Calibration:
    """Platt scaling and a temperature, under priors."""
    means, spreads = np.transpose([params.log_slope, params.midpoint, params.log_sharpness])

    def calibration_at(point: Floats) -> Calibration:
        log_slope, midpoint, log_sharpness = (means + spreads * point).tolist()
        return Calibration(np.exp(log_slope), -np.exp(log_slope) * midpoint, np.exp(log_sharpness))

    def loss(point: Floats) -> float:
        slope, intercept, sharpness = calibration_at(point)
        total = point @ point / 2
        for found, true_classes, objects, is_complete, _ in held_out:
            is_hit, weight = true_classes >= 0, params.max_boxes_per_image / max(len(objects), 1)
            logits = (slope * found.scores + intercept) * np.where(is_hit, 1, -1)
            # The labelled boxes of a partial image alone would make every box look right.
            likelihood = special.log_expit(logits).sum() * is_complete
            log_shares = special.log_softmax(sharpness * found.features[is_hit].astype(float), 1)
            named = np.take_along_axis(log_shares, true_classes[is_hit, None], axis=1)
            total -= min(weight, 1) * (likelihood + named.sum())
        return float(total)

    return calibration_at(optimize.minimize(loss, np.zeros(3), method="Powell").x)


def cut_for(
    held_out: Sequence[HeldOutImage], calibration: Calibration, params: CalibrationParams
) -> float:
    """With true chances as scores, the best cut is half the F1 that it gives.

    Lipton, Elkan and Naryanaswamy, "Thresholding Classifiers to Maximize F1 Score".
    """
    if not (complete := [image for image in held_out if image.is_complete and len(image.found)]):
        return params.usual_cut
    scores = np.concatenate([calibration.scored(image.found).scores for image in complete])
    n_true = sum(len(image.objects) for image in complete)
    n_right = np.cumsum(np.sort(scores)[::-1])
    f1 = 2 * n_right / (np.arange(1, len(scores) + 1) + max(n_true, scores.sum()))
    return float(np.clip(f1.max() / 2, *params.cuts))
