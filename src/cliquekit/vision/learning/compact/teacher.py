"""Use the frozen detector as a teacher, which labels images for the compact one.

It is also measured, for comparison.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.labels.merge import find_covered
from cliquekit.vision.learning import params
from cliquekit.vision.learning.compact import params as compact_params
from cliquekit.vision.learning.compact.validation import (
    measure_accuracy,
    measure_frame_seconds,
    measure_held_out,
)
from cliquekit.vision.learning.fitting.frozen import fit_model
from cliquekit.vision.learning.fitting.unlabelled import find_unlabelled
from cliquekit.vision.learning.measuring.calibration import Calibration
from cliquekit.vision.learning.measuring.report import Trial
from cliquekit.vision.learning.preparing.training_set import (
    TrainingImage,
    TrainingSet,
    count_images,
)
from cliquekit.vision.learning.preparing.views import measure_whole_size
from cliquekit.vision.learning.stages import list_detection_stages, read_boxes
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.parts import Part

logger = logging.getLogger(__name__)


class Teacher:
    """A frozen detector that completes the labels of training images."""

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
        self._seconds_per_frame = measure_frame_seconds(
            self._model, training.images, extractor.device
        )

    def find_unlabelled(
        self, empty_images: Sequence[TrainingImage], n_probes: int
    ) -> set[ImageRef]:
        """Return those of the images with no box that seem to show objects.

        Only about `n_probes` are tested. If enough of those show objects, all the untested ones are
        returned too.
        """
        refs = [image.ref for image in empty_images]
        probed_refs = refs[:: -(-len(refs) // n_probes)]
        unlabelled_refs = find_unlabelled(
            probed_refs, self._model, self._extractor, params.DEFAULT.unlabelled, self._callback
        )
        min_share = compact_params.DEFAULT.teacher.unlabelled_share
        if len(unlabelled_refs) < min_share * len(probed_refs):
            return unlabelled_refs
        if other_refs := {*refs} - {*probed_refs}:
            logger.info("The %d other images with no box count as unlabelled too.", len(other_refs))
        return unlabelled_refs | other_refs

    def complete_labels(self, images: Sequence[TrainingImage]) -> list[TrainingImage]:
        """Return the images with the teacher's boxes added where their labels say nothing."""
        cut = min(self._model.header.cuts)
        pairs = zip(images, self._detect(images), strict=True)
        return [_add_boxes(image, detections, cut) for image, detections in pairs]

    def evaluate(self, images: Sequence[TrainingImage]) -> Trial:
        """Measure the teacher's accuracy and speed, on images that it has not learnt from.

        If none are given, its cross-validated accuracy is used.
        """
        if images:
            accuracy = measure_accuracy(
                [
                    (
                        detections[~boxes.is_on_ignored(detections.xyxy, image.ignored)],
                        image.objects[image.objects.present],
                    )
                    for image, detections in zip(images, self._detect(images), strict=True)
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
        """Run the teacher on each image, whole and at the training scale, and return its boxes."""
        refs = []
        for image in images:
            xyxy = image.ref.part.xyxy if image.ref.part else (0, 0, *image.size)
            size = measure_whole_size(image, self._model.header.long_side)
            refs.append(replace(image.ref, part=Part(xyxy, size)))
        self._extractor.extract(refs, self._callback)
        outputs = (self._extractor.load_outputs(ref)[self._stage] for ref in refs)
        return [*map(read_boxes, outputs)]


def choose_images(images: Sequence[TrainingImage], n_wanted: int) -> list[TrainingImage]:
    """Choose the images to fit the teacher to: a person's first, and with many boxes of each class.

    It takes more than `n_wanted` only if a class would otherwise be missing.
    """
    classes = [image.objects.classes[image.objects.present] for image in images]
    n_classes = 1 + max(image_classes.max(initial=0) for image_classes in classes)
    # An image's further boxes of a class teach less than its first.
    worths = np.sqrt([np.bincount(image_classes, minlength=n_classes) for image_classes in classes])
    ranks = np.array([image.is_checked + image.is_complete for image in images], float)
    class_totals = np.zeros(n_classes)
    chosen_places: list[int] = []
    while len(chosen_places) < len(images) and (
        len(chosen_places) < n_wanted or not class_totals.all()
    ):
        gains = np.log1p(worths / (class_totals + 1e-3)).sum(axis=1)
        is_new = worths[:, class_totals == 0].any(axis=1) & (len(chosen_places) >= n_wanted)
        keys = gains / (1 + gains) + ranks + 3 * is_new
        keys[chosen_places] = -1
        chosen_places.append(int(keys.argmax()))
        class_totals += worths[chosen_places[-1]]
    return [images[place] for place in sorted(chosen_places)]


def _add_boxes(image: TrainingImage, detections: Detections, cut: float) -> TrainingImage:
    """Add the teacher's detections to an image's labels, and mark it as fully labelled.

    Only detections that the labels say nothing about count. Those that reach the cut become
    objects, and those a little under it become ignored boxes.
    """
    labels = image.objects
    # Ignored boxes stay only in a person's images. Elsewhere they were a model's unsure boxes,
    # which the teacher now decides on.
    ignored = image.ignored if image.is_checked else image.ignored[:0]
    ious, is_same_class = detections.iou(labels), detections.classes[:, None] == labels.classes
    is_sure = detections.scores >= cut
    is_settled = find_covered(detections.replace(present=is_sure), labels)
    is_settled |= ((ious > boxes.NEAR_IOU) & labels.present & is_same_class).any(axis=1)
    is_unlabelled = np.isin(detections.classes, image.open_classes) & ~is_settled
    is_doubtful = ~is_sure & (detections.scores >= params.LEAST_LISTED_SHARE * cut)
    # In a person's image, an ignored box may be a model's that they have not checked yet, so no
    # object is added on it.
    is_new = is_unlabelled & is_sure & ~boxes.is_on_ignored(detections.xyxy, ignored)
    new_objects = detections[is_new].replace(scores=1.0)
    return image._replace(
        objects=Detections.concatenate([labels, new_objects]),
        ignored=np.vstack([ignored, detections.xyxy[is_unlabelled & is_doubtful]]),
        is_complete=True,
        open_classes=(),
    )
