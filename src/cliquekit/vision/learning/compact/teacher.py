"""The frozen detector, which labels images for the compact one and is measured beside it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.learning import params
from cliquekit.vision.learning.calibration import Calibration
from cliquekit.vision.learning.compact import params as compact_params
from cliquekit.vision.learning.compact.validation import (
    measure_accuracy,
    measure_held_out,
    time_frame,
)
from cliquekit.vision.learning.frozen import fit_model
from cliquekit.vision.learning.report import Trial
from cliquekit.vision.learning.stages import list_detection_stages, read_boxes
from cliquekit.vision.learning.training_set import TrainingImage, TrainingSet, count_images
from cliquekit.vision.learning.unlabelled import find_unlabelled
from cliquekit.vision.learning.views import measure_whole_size
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.parts import Part

logger = logging.getLogger(__name__)


class Teacher:
    def __init__(
        self,
        training: TrainingSet,
        unlabelled: Sequence[ImageRef],
        extractor: Extractor,
        n_jobs: int | None,
        seed: int,
        callback: Callback,
    ) -> None:
        """Fit the frozen detector, and time it."""
        self._model, self._cross_validated = fit_model(
            training, unlabelled, extractor, n_jobs, seed, callback
        )
        self._stage = list_detection_stages(self._model, None)[1]
        self._extractor = extractor.with_stages([self._stage], has_preview=False)
        self._callback, self._n_learnt = callback, count_images(training.images)
        self._seconds_per_frame = time_frame(self._model, training.images, extractor.device)

    def find_unlabelled(self, empty: Sequence[TrainingImage], n_probes: int) -> set[ImageRef]:
        """Return the images with no box that seem to show objects. A few speak for the rest."""
        refs = [image.ref for image in empty]
        probed, tuned = refs[:: -(-len(refs) // n_probes)], params.DEFAULT.unlabelled
        found = find_unlabelled(probed, self._model, self._extractor, tuned, self._callback)
        if len(found) < compact_params.DEFAULT.teacher.unlabelled_share * len(probed):
            return found
        if untried := {*refs} - {*probed}:
            logger.info("The %d other images with no box count as unlabelled too.", len(untried))
        return found | untried

    def complete_labels(self, images: Sequence[TrainingImage]) -> list[TrainingImage]:
        """Add the objects that an image's labels say nothing about."""
        cut = min(self._model.header.cuts)
        pairs = zip(images, self._detect(images), strict=True)
        return [_add_boxes(image, found, cut) for image, found in pairs]

    def try_on(self, images: Sequence[TrainingImage]) -> Trial:
        """Measure it on images that it has not learnt from. With none, cross-validation counts."""
        if images:
            accuracy = measure_accuracy(
                [
                    (found[~boxes.is_on(found.xyxy, i.ignored)], i.objects[i.objects.present])
                    for i, found in zip(images, self._detect(images), strict=True)
                ]
            )
        else:
            calibration = Calibration(*self._model.weights["calibration"])
            accuracy = measure_held_out(self._cross_validated, calibration)
        return Trial(
            detector="frozen",
            n_learnt=self._n_learnt,
            n_held_out=len(images or self._cross_validated),
            truth="labels" if images else "labels, cross-validated",
            ap50=accuracy.ap50,
            ap50_95=accuracy.ap50_95,
            milliseconds=1000 * self._seconds_per_frame,
        )

    def _detect(self, images: Sequence[TrainingImage]) -> list[Detections]:
        refs = []
        for image in images:
            xyxy = image.ref.part.xyxy if image.ref.part else (0, 0, *image.size)
            size = measure_whole_size(image, self._model.header.long_side)
            refs.append(replace(image.ref, part=Part(xyxy, size)))
        self._extractor.extract(refs, self._callback)
        outputs = (self._extractor.outputs(ref)[self._stage] for ref in refs)
        return [*map(read_boxes, outputs)]


def choose_images(images: Sequence[TrainingImage], n_wanted: int) -> list[TrainingImage]:
    """Choose the teacher's images: a person's first, and so that every class has many boxes."""
    classes = [image.objects.classes[image.objects.present] for image in images]
    n_classes = 1 + max(each.max(initial=0) for each in classes)
    # An image's further boxes of a class teach less than its first.
    worths = np.sqrt([np.bincount(each, minlength=n_classes) for each in classes])
    ranks = np.array([image.is_checked + image.is_complete for image in images], float)
    shown = np.zeros(n_classes)
    chosen: list[int] = []
    while len(chosen) < len(images) and (len(chosen) < n_wanted or not shown.all()):
        gains = np.log1p(worths / (shown + 1e-3)).sum(axis=1)
        is_new = worths[:, shown == 0].any(axis=1) & (len(chosen) >= n_wanted)
        keys = gains / (1 + gains) + ranks + 3 * is_new
        keys[chosen] = -1
        chosen.append(int(keys.argmax()))
        shown += worths[chosen[-1]]
    return [images[place] for place in sorted(chosen)]


def _add_boxes(image: TrainingImage, found: Detections, cut: float) -> TrainingImage:
    """Complete an image. The teacher's sure boxes are objects, and its doubtful ones ignored."""
    labels = image.objects
    # Only a person's ignored boxes stay. A model's were doubts, which the teacher now settles.
    ignored = image.ignored if image.is_checked else image.ignored[:0]
    ious, is_same_class = found.iou(labels), found.classes[:, None] == labels.classes
    is_settled = (ious > boxes.SAME_IOU) & (labels.present | is_same_class)
    is_settled |= (ious > boxes.NEAR_IOU) & labels.present & is_same_class
    is_free = np.isin(found.classes, image.open_classes) & ~is_settled.any(axis=1)
    is_sure = found.scores >= cut
    is_doubtful = ~is_sure & (found.scores >= params.LEAST_LISTED_SHARE * cut)
    # A person's ignored box may be a model's that they have not got to, so it stays ignored.
    added = found[is_free & is_sure & ~boxes.is_on(found.xyxy, ignored)].replace(scores=1.0)
    return image._replace(
        objects=Detections.concatenate([labels, added]),
        ignored=np.vstack([ignored, found.xyxy[is_free & is_doubtful]]),
        is_complete=True,
        open_classes=(),
    )
