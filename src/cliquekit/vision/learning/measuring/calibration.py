"""Turn a detector's raw outputs into probabilities, and choose its cut, from held-out images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.learning.params import CalibrationParams

# In a partly labelled image, an unlabelled box with a higher objectness than this may be right.
_MAX_UNKNOWN_OBJECTNESS = 0.25


class HeldOutImage(NamedTuple):
    """A labelled image's objects, and the detections of a model that was fitted without it."""

    detections: Detections  # best first, with objectness as scores and class scores as features
    true_classes: Indices  # the class of the object that each detection hits, or -1
    objects: Detections
    is_complete: bool
    open_classes: Sequence[int] = ()  # the classes that nobody has labelled here


class Calibration(NamedTuple):
    """The slope and intercept of a sigmoid on objectness, and the class softmax's sharpness."""

    slope: float
    intercept: float
    sharpness: float

    def apply(self, detections: Detections) -> Detections:
        """Return the detections with calibrated scores and their likeliest classes, as in `detect`.

        A score is the chance that the box is on an object, times the chance of its class.
        """
        class_chances = special.softmax(self.sharpness * detections.features, axis=1)
        chances = special.expit(self.slope * detections.scores + self.intercept)
        return detections.replace(
            scores=chances * class_chances.max(axis=1), classes=class_chances.argmax(axis=1)
        )


def match_held_out(
    detections: Detections,
    labels: Detections,
    ignored: Floats,
    *,
    is_complete: bool,
    open_classes: Sequence[int] = (),
) -> HeldOutImage:
    """Match a held-out image's detections to its labels.

    Detections that the labels can neither confirm nor refute are left out: those on ignored boxes,
    and likely ones where the labels are incomplete.
    """
    objects = labels[labels.present]
    matches = boxes.match_greedily(detections.iou(objects))
    is_known = is_complete & ~np.isin(detections.features.argmax(axis=1), open_classes)
    is_known |= detections.scores < _MAX_UNKNOWN_OBJECTNESS
    is_known |= detections.iou(labels).max(axis=1, initial=0) > boxes.NEAR_IOU
    is_known &= ~boxes.is_on_ignored(detections.xyxy, ignored)
    is_known |= matches >= 0
    true_classes = np.append(objects.classes, -1)[matches]
    return HeldOutImage(
        detections[is_known], true_classes[is_known], objects, is_complete, open_classes
    )


def calibrate(held_out: Sequence[HeldOutImage], params: CalibrationParams) -> Calibration:
    """Fit the calibration to held-out images: Platt scaling, and a temperature for the classes.

    The priors in `params` decide while there are few images.
    """
    means, spreads = np.transpose([params.log_slope, params.midpoint, params.log_sharpness])

    def to_calibration(point: Floats) -> Calibration:
        """Return the calibration at a point, given in standard deviations from the priors."""
        log_slope, midpoint, log_sharpness = (means + spreads * point).tolist()
        return Calibration(np.exp(log_slope), -np.exp(log_slope) * midpoint, np.exp(log_sharpness))

    def compute_loss(point: Floats) -> float:
        """Return the negative log posterior of the calibration at this point."""
        slope, intercept, sharpness = to_calibration(point)
        total = point @ point / 2
        for detections, true_classes, objects, is_complete, _ in held_out:
            is_hit, weight = true_classes >= 0, params.max_boxes_per_image / max(len(objects), 1)
            logits = (slope * detections.scores + intercept) * np.where(is_hit, 1, -1)
            # Only complete images count for objectness. A partly labelled one shows no false boxes,
            # so it would make every box look right.
            likelihood = special.log_expit(logits).sum() * is_complete
            log_shares = special.log_softmax(
                sharpness * detections.features[is_hit].astype(float), 1
            )
            true_log_shares = np.take_along_axis(log_shares, true_classes[is_hit, None], axis=1)
            total -= min(weight, 1) * (likelihood + true_log_shares.sum())
        return float(total)

    return to_calibration(optimize.minimize(compute_loss, np.zeros(3), method="Powell").x)


def choose_cut(
    held_out: Sequence[HeldOutImage], calibration: Calibration, params: CalibrationParams
) -> float:
    """Choose the score threshold that maximises the expected F1 on the fully labelled images.

    With true probabilities as scores, the best threshold is half the F1 that it gives: see Lipton,
    Elkan and Naryanaswamy, "Thresholding Classifiers to Maximize F1 Score".
    """
    complete_images = [image for image in held_out if image.is_complete and len(image.detections)]
    if not complete_images:
        return params.usual_cut
    scores = np.concatenate(
        [calibration.apply(image.detections).scores for image in complete_images]
    )
    n_true = sum(len(image.objects) for image in complete_images)
    n_right = np.cumsum(np.sort(scores)[::-1])
    f1 = 2 * n_right / (np.arange(1, len(scores) + 1) + max(n_true, scores.sum()))
    return float(np.clip(f1.max() / 2, *params.cuts))
