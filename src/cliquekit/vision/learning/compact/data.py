"""Choose the images that the compact network is trained on, and those that it is validated on."""

import logging
from itertools import compress
from typing import NamedTuple

import numpy as np

from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import TrainingClock
from cliquekit.vision.learning.compact.teacher import Teacher, choose_images
from cliquekit.vision.learning.compact.teaching import (
    LabellingQueue,
    list_unlabelled,
    list_unlabelled_windows,
    trust_model_boxes,
)
from cliquekit.vision.learning.compact.validation import choose_held_out
from cliquekit.vision.learning.measuring.report import Trial
from cliquekit.vision.learning.preparing.sources import Listing
from cliquekit.vision.learning.preparing.training_set import (
    TrainingImage,
    TrainingSet,
    draw_sources,
    open_held_out,
)
from cliquekit.vision.learning.preparing.views import choose_evenly

logger = logging.getLogger(__name__)


class TrainingData(NamedTuple):
    """The compact network's training and validation images, after the teacher has labelled some."""

    images: list[TrainingImage]  # these are trained on from the start
    held_out: list[TrainingImage]
    joins_later: bool  # the held-out images join the training after the last validation
    is_truth_taught: bool = False  # the held-out images' boxes are the teacher's
    teacher_trial: Trial | None = None
    n_taught: int = 0  # the most images that the teacher had time for


def prepare_data(
    training: TrainingSet,
    listing: Listing,
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    clock: TrainingClock,
    n_taught: int | None,
) -> TrainingData:
    """Hold images out for validation, and let the frozen detector label the unlabelled ones.

    With a short time limit, that teacher is skipped. A resumed run passes its earlier `n_taught`,
    so that the same images are labelled.
    """
    teacher_params = params.DEFAULT.teacher
    # Without an image that shows what is background, the network could learn nothing.
    needs_teacher = not any(
        _is_fully_labelled(image) or not image.is_checked for image in training.images
    )
    if clock.limit < teacher_params.least_seconds and not needs_teacher:
        return _prepare_without_teacher(training, listing, extractor)
    unlabelled = list_unlabelled(training, listing, extractor)
    windows = list_unlabelled_windows(training)
    n_open = sum(bool(image.open_classes) or image.may_be_unlabelled for image in training.images)
    has_work = (
        needs_teacher or n_open + len(unlabelled) + len(windows) >= teacher_params.least_images
    )
    if clock.limit < teacher_params.least_seconds_to_compare and not has_work:
        return _prepare_without_teacher(training, listing, extractor)

    data = _hold_out_labels(training, listing, extractor, will_teach=has_work)
    logger.info("Fitting the frozen detector, %s.", "as the teacher" if has_work else "to compare")
    seconds_per_image = (
        teacher_params.seconds_per_image
        if has_work
        else teacher_params.seconds_per_image_to_compare
    )
    n_wanted = round(clock.limit / seconds_per_image)
    n_wanted = int(np.clip(n_wanted, teacher_params.least_images, teacher_params.max_images))
    teacher_images = choose_images(
        [image for image in data.images if not image.may_be_unlabelled], n_wanted
    )
    teacher = Teacher(
        training._replace(images=teacher_images),
        unlabelled,
        extractor,
        n_jobs,
        seed,
        clock.report_progress,
    )
    n_trial_images = max(round(clock.limit / teacher_params.seconds_per_trial_image), 1)
    trial = teacher.evaluate(choose_evenly(data.held_out, n_trial_images))

    images = _mark_unlabelled_images(data.images, teacher, n_trial_images, len(training.learnt))
    queue = LabellingQueue(
        teacher, training._replace(images=images + windows), unlabelled, extractor.cache
    )
    kept_images, taught_images, n_taught = queue.run(clock, n_taught)
    data = data._replace(images=kept_images + taught_images, teacher_trial=trial, n_taught=n_taught)
    return data if data.held_out else _hold_out_taught(data, len(taught_images))


def _prepare_without_teacher(
    training: TrainingSet, listing: Listing, extractor: Extractor
) -> TrainingData:
    """Split the images into training and validation, with only the labels that they already have.

    A model's unchecked boxes count as complete. Images with no box that may not be labelled yet are
    dropped.
    """
    teacher_params = params.DEFAULT.teacher
    logger.info(
        "The frozen detector is left out. It needs a time limit of %d s to label images, and %d s "
        "to be measured for comparison.",
        *(teacher_params.least_seconds, teacher_params.least_seconds_to_compare),
    )
    images = [trust_model_boxes(image) for image in training.images if not image.may_be_unlabelled]
    if n_empty := len(training.images) - len(images):
        logger.info("So are %d images with no box, which may not have been labelled yet.", n_empty)
    return _hold_out_labels(training._replace(images=images), listing, extractor)


def _is_fully_labelled(image: TrainingImage) -> bool:
    """Return whether a person has boxed every object in the image."""
    return image.is_checked and not (image.open_classes or image.may_be_unlabelled)


def _hold_out_labels(
    training: TrainingSet, listing: Listing, extractor: Extractor, *, will_teach: bool = False
) -> TrainingData:
    """Hold out the val split for validation or, without one, some fully labelled images.

    If there are few of those and a teacher will need them all, none is held out.
    """
    validation_params, images = params.DEFAULT.validation, training.images
    sources = [source for source in listing.validation if not source.may_be_unlabelled]
    val_images = open_held_out(
        draw_sources(sources, validation_params.max_images), training, extractor.cache
    )
    if labelled_val_images := [*filter(_is_fully_labelled, val_images)]:
        return TrainingData(
            images,
            choose_evenly(labelled_val_images, validation_params.max_images),
            joins_later=False,
        )
    is_labelled = np.array([*map(_is_fully_labelled, images)])
    if will_teach and is_labelled.sum() < validation_params.least_to_spare:
        return TrainingData(images, [], joins_later=True)
    is_chosen = choose_held_out(images, is_labelled, validation_params)
    return TrainingData([*compress(images, ~is_chosen)], [*compress(images, is_chosen)], True)


def _hold_out_taught(data: TrainingData, n_taught: int) -> TrainingData:
    """Hold out some images for validation after the teacher has labelled the last `n_taught`.

    It prefers images that only the teacher has labelled, then a person's fully labelled ones, and
    then any that the teacher has completed.
    """
    images, validation_params = data.images, params.DEFAULT.validation
    is_taught = np.arange(len(images)) >= len(images) - n_taught
    is_unchecked = np.array([not image.is_checked for image in images])
    is_labelled = np.array([*map(_is_fully_labelled, images)]) & ~is_taught
    for is_eligible in (is_taught & is_unchecked, is_labelled, is_taught):
        if (is_chosen := choose_held_out(images, is_eligible, validation_params)).any():
            break
    return data._replace(
        images=[*compress(images, ~is_chosen)],
        held_out=[*compress(images, is_chosen)],
        is_truth_taught=bool(is_taught[is_chosen].any()),
    )


def _mark_unlabelled_images(
    images: list[TrainingImage], teacher: Teacher, n_probes: int, n_classes: int
) -> list[TrainingImage]:
    """Mark images as unlabelled if they have no box but seem to show objects.

    Return all the images.
    """
    empty_images = [image for image in images if image.may_be_unlabelled]
    refs = teacher.find_unlabelled(empty_images, n_probes) if empty_images else set()
    every_class = tuple(range(n_classes))
    return [
        image._replace(is_complete=False, open_classes=every_class, is_checked=False)
        if image.ref in refs
        else image
        for image in images
    ]
