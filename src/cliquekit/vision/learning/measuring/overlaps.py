"""Measure how far objects of different classes overlap in the labels, as a rider and a horse do."""

from collections.abc import Sequence

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.learning.preparing.training_set import TrainingImage

_MARGIN = 0.15  # new objects may overlap by this much more than the labelled ones


def measure_overlaps(images: Sequence[TrainingImage], n_classes: int) -> Arrays:
    """Return a model's weight "overlaps": the IoU up to which each two classes' boxes both stay.

    It is 0 for classes that do not overlap in a person's labels, so that these compete for an
    object. If no classes do, the weight is left out.
    """
    limits = np.zeros((n_classes, n_classes), np.float32)
    for image in (image for image in images if image.is_checked):
        objects = image.objects[image.objects.present]
        rows, columns, ious = boxes.find_overlaps(objects.xyxy, objects.xyxy)
        these, those = objects.classes[rows], objects.classes[columns]
        is_pair = (these != those) & (ious > boxes.NEAR_IOU) & (ious < boxes.COPY_IOU)
        np.maximum.at(limits, (these[is_pair], those[is_pair]), ious[is_pair] + _MARGIN)
    return {"overlaps": limits.clip(max=boxes.COPY_IOU)} if limits.any() else {}
