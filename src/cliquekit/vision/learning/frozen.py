"""Fitting the frozen detector, step by step: views, backbone, head, calibration."""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.arguments import count_jobs
from cliquekit._io.errors import needing_extra
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.learning import params
from cliquekit.vision.learning.calibration import HeldOutImage, calibrate, cut_for, held_out_image
from cliquekit.vision.learning.model import Header, Model, identify_images
from cliquekit.vision.learning.problem import Extracted, extract_views, pose_problem
from cliquekit.vision.learning.report import report_on
from cliquekit.vision.learning.scale import measure_scale
from cliquekit.vision.learning.training_set import TrainingSet, count_images
from cliquekit.vision.learning.unlabelled import find_unlabelled
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)


def learn_frozen(
    training: TrainingSet,
    unlabelled: Sequence[ImageRef],
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    callback: Callback | None,
) -> Model:
    """Fit a detector. Images with no box that seem to show objects count as unlabelled."""

    def fit_without(refs: Collection[ImageRef], others: Sequence[ImageRef]) -> Model:
        chosen = training._replace(images=[i for i in training.images if i.ref not in refs])
        return fit_model(chosen, others, extractor, n_jobs, seed, callback)[0]

    left_out: set[ImageRef] = set()
    if empty := [image.ref for image in training.images if image.may_be_unlabelled]:
        first = fit_without({*empty}, ())
        left_out = find_unlabelled(empty, first, extractor, params.DEFAULT.unlabelled, callback)
    return fit_without(left_out, [*unlabelled, *(r for r in empty if r in left_out and not r.part)])


def fit_model(
    training: TrainingSet,
    unlabelled: Sequence[ImageRef],
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    callback: Callback | None,
) -> tuple[Model, list[HeldOutImage]]:
    """Return the detector, and the fully labelled images with their cross-validated boxes."""
    # 1. Choose how large the objects are to be seen, and run the backbone on views of the images.
    tuned = params.DEFAULT
    extracted = extract_views(training, unlabelled, extractor, seed, callback)

    # 2. Fit the head, and try it on each image that a fit has left out.
    logger.info("Fitting and cross-validating.")
    weights, held_out = _fit_head(training, extracted, n_jobs and count_jobs(n_jobs), seed)

    # 3. Turn its outputs into chances, choose the cut, and measure each class.
    calibration = calibrate(held_out, tuned.calibration)
    cut = round(cut_for(held_out, calibration, tuned.calibration), 3)
    if count_images(training.images) == 1:
        # The pieces of one image are too alike: they promise a higher F1, and so a higher cut,
        # than other ground bears out.
        cut = min(cut, tuned.calibration.usual_cut)
    complete = [image for image in held_out if image.is_complete]  # only they show every false box
    learnt_from, fully_labelled = identify_images(training.images, extractor)
    header = Header(
        classes=training.classes,
        learnt=training.learnt,
        cuts=[cut] * len(training.classes),
        backbone=extracted.networks,
        long_side=extracted.scale.long_side,
        density=extracted.scale.density,
        scale=measure_scale(training.images, extracted.scale.long_side),
        report=report_on(training, complete or held_out, calibration, cut),
        learnt_from=learnt_from,
        fully_labelled=fully_labelled,
    )
    return Model(header, weights | {"calibration": np.array(calibration, np.float32)}), complete


def _fit_head(
    training: TrainingSet, extracted: Extracted, n_jobs: int | None, seed: int
) -> tuple[Arrays, list[HeldOutImage]]:
    with needing_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.few_shot.fitting import fit_head
    with hardware.using(n_jobs):
        weights, predictions = fit_head(pose_problem(training, extracted), seed)
    return weights, [
        held_out_image(
            Detections(xyxy, objectness, features=class_scores),
            view.objects,
            view.ignored,
            is_complete=view.is_complete,
            open_classes=view.open_classes,
        )
        for view, xyxy, objectness, class_scores in predictions
    ]
