"""Fit the frozen detector, step by step: views, backbone, head, calibration."""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.arguments import count_jobs
from cliquekit._io.errors import require_extra
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.learning import params
from cliquekit.vision.learning.fitting.problem import (
    ExtractedViews,
    build_head_problem,
    extract_views,
)
from cliquekit.vision.learning.fitting.unlabelled import find_unlabelled
from cliquekit.vision.learning.measuring.calibration import (
    HeldOutImage,
    calibrate,
    choose_cut,
    match_held_out,
)
from cliquekit.vision.learning.measuring.report import report_classes
from cliquekit.vision.learning.measuring.scale import measure_scale
from cliquekit.vision.learning.model import Header, Model, fingerprint_images
from cliquekit.vision.learning.preparing.training_set import TrainingSet, count_images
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
    """Fit the frozen detector to a training set.

    A data set's images with no box may be background, or not labelled yet. If there are any, a
    first detector is fitted without them to tell which. The final fit treats those that seem to
    show objects as unlabelled.
    """

    def fit_without(refs: Collection[ImageRef], unlabelled_refs: Sequence[ImageRef]) -> Model:
        """Fit a detector to the training set without the images `refs`."""
        subset = training._replace(images=[i for i in training.images if i.ref not in refs])
        return fit_model(subset, unlabelled_refs, extractor, n_jobs, seed, callback)[0]

    left_out: set[ImageRef] = set()
    if empty_refs := [image.ref for image in training.images if image.may_be_unlabelled]:
        probe_model = fit_without({*empty_refs}, ())
        left_out = find_unlabelled(
            empty_refs, probe_model, extractor, params.DEFAULT.unlabelled, callback
        )
    whole_refs = [ref for ref in empty_refs if ref in left_out and not ref.part]
    return fit_without(left_out, [*unlabelled, *whole_refs])


def fit_model(
    training: TrainingSet,
    unlabelled: Sequence[ImageRef],
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    callback: Callback | None,
) -> tuple[Model, list[HeldOutImage]]:
    """Fit and calibrate a frozen detector.

    Return it, and the fully labelled images with their cross-validated detections.
    """
    # 1. Choose the scale of the images, and run the backbone on views of them.
    calibration_params = params.DEFAULT.calibration
    extracted = extract_views(training, unlabelled, extractor, seed, callback)

    # 2. Fit the head, and try it on each image that a fit has left out.
    logger.info("Fitting and cross-validating.")
    weights, held_out = _fit_head(training, extracted, n_jobs and count_jobs(n_jobs), seed)

    # 3. Turn its outputs into chances, choose the cut, and measure each class.
    calibration = calibrate(held_out, calibration_params)
    cut = round(choose_cut(held_out, calibration, calibration_params), 3)
    if count_images(training.images) == 1:
        # The pieces of one image are too alike. They promise a higher F1, and so a higher cut, than
        # other images bear out.
        cut = min(cut, calibration_params.usual_cut)
    # Only fully labelled images reveal every false box.
    complete_images = [image for image in held_out if image.is_complete]
    learnt_from, fully_labelled = fingerprint_images(training.images, extractor)
    header = Header(
        classes=training.classes,
        learnt=training.learnt,
        cuts=[cut] * len(training.classes),
        backbone=extracted.networks,
        long_side=extracted.scale.long_side,
        density=extracted.scale.density,
        scale=measure_scale(training.images, extracted.scale.long_side),
        report=report_classes(training, complete_images or held_out, calibration, cut),
        learnt_from=learnt_from,
        fully_labelled=fully_labelled,
    )
    weights = weights | {"calibration": np.array(calibration, np.float32)}
    return Model(header, weights), complete_images


def _fit_head(
    training: TrainingSet, extracted: ExtractedViews, n_jobs: int | None, seed: int
) -> tuple[Arrays, list[HeldOutImage]]:
    """Fit the head, and return its weights and the held-out images with their detections."""
    with require_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.few_shot.fitting import fit_head
    with hardware.limit_threads(n_jobs):
        weights, predictions = fit_head(build_head_problem(training, extracted), seed)
    return weights, [
        match_held_out(
            Detections(xyxy, objectness, features=class_scores),
            view.objects,
            view.ignored,
            is_complete=view.is_complete,
            open_classes=view.open_classes,
        )
        for view, xyxy, objectness, class_scores in predictions
    ]
