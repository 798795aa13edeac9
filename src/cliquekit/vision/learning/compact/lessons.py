"""Deciding what the compact network learns from, and what it is measured on."""

import logging
from itertools import compress
from typing import NamedTuple

import numpy as np

from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import Clock
from cliquekit.vision.learning.compact.teacher import Teacher, choose_images
from cliquekit.vision.learning.compact.teaching import (
    Teaching,
    list_unlabelled,
    list_unlabelled_windows,
    trust_model,
)
from cliquekit.vision.learning.compact.validation import choose_held_out
from cliquekit.vision.learning.report import Trial
from cliquekit.vision.learning.sources import Listing
from cliquekit.vision.learning.training_set import (
    TrainingImage,
    TrainingSet,
    choose_sources,
    open_held_out,
)
from cliquekit.vision.learning.views import choose_evenly

logger = logging.getLogger(__name__)


class Lessons(NamedTuple):
    images: list[TrainingImage]  # that are learnt from all along
    held_out: list[TrainingImage]
    joins_later: bool  # the held-out images are learnt from too, once they have been measured on
    is_truth_taught: bool = False  # the held-out images' boxes are the teacher's
    teacher_trial: Trial | None = None
    n_taught: int = 0  # the most images that the teacher had time for


def prepare_lessons(
    training: TrainingSet,
    listing: Listing,
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    clock: Clock,
    n_taught: int | None,
) -> Lessons:
    """Hold images out, and let the teacher label others. A resumed run states `n_taught`."""
    tuned = params.DEFAULT.teacher
    # Without an image that shows what is background, the network could learn nothing.
    is_needed = not any(_is_labelled(image) or not image.is_checked for image in training.images)
    if clock.limit < tuned.least_seconds and not is_needed:
        return _go_without_teacher(training, listing, extractor)
    unlabelled = list_unlabelled(training, listing, extractor)
    windows = list_unlabelled_windows(training)
    n_open = sum(bool(image.open_classes) or image.may_be_unlabelled for image in training.images)
    has_work = is_needed or n_open + len(unlabelled) + len(windows) >= tuned.least_images
    if clock.limit < tuned.least_seconds_to_compare and not has_work:
        return _go_without_teacher(training, listing, extractor)

    lessons = _hold_out_labels(training, listing, extractor, will_teach=has_work)
    logger.info("Fitting the frozen detector, %s.", "as the teacher" if has_work else "to compare")
    seconds_each = tuned.seconds_per_image if has_work else tuned.seconds_per_image_to_compare
    n_wanted = int(np.clip(round(clock.limit / seconds_each), tuned.least_images, tuned.max_images))
    chosen = choose_images([i for i in lessons.images if not i.may_be_unlabelled], n_wanted)
    teacher = Teacher(
        training._replace(images=chosen), unlabelled, extractor, n_jobs, seed, clock.show
    )
    n_tried = max(round(clock.limit / tuned.seconds_per_trial_image), 1)
    trial = teacher.try_on(choose_evenly(lessons.held_out, n_tried))

    images = _open_empty_images(lessons.images, teacher, n_tried, len(training.learnt))
    teaching = Teaching(
        teacher, training._replace(images=images + windows), unlabelled, extractor.cache
    )
    kept, taught, n_taught = teaching.run(clock, n_taught)
    lessons = lessons._replace(images=kept + taught, teacher_trial=trial, n_taught=n_taught)
    return lessons if lessons.held_out else _hold_out_taught(lessons, len(taught))


def _go_without_teacher(training: TrainingSet, listing: Listing, extractor: Extractor) -> Lessons:
    tuned = params.DEFAULT.teacher
    logger.info(
        "The frozen detector is left out. It needs a time limit of %d s to label images, and %d s "
        "to be measured for comparison.",
        *(tuned.least_seconds, tuned.least_seconds_to_compare),
    )
    images = [trust_model(image) for image in training.images if not image.may_be_unlabelled]
    if n_empty := len(training.images) - len(images):
        logger.info("So are %d images with no box, which may not have been labelled yet.", n_empty)
    return _hold_out_labels(training._replace(images=images), listing, extractor)


def _is_labelled(image: TrainingImage) -> bool:
    """Whether a person has boxed every object in it."""
    return image.is_checked and not (image.open_classes or image.may_be_unlabelled)


def _hold_out_labels(
    training: TrainingSet, listing: Listing, extractor: Extractor, *, will_teach: bool = False
) -> Lessons:
    """Hold out the val split, or some labelled images unless the teacher needs them all."""
    tuned, images = params.DEFAULT.validation, training.images
    sources = [each for each in listing.validation if not each.may_be_unlabelled]
    opened = open_held_out(choose_sources(sources, tuned.max_images), training, extractor.cache)
    if split := [*filter(_is_labelled, opened)]:
        return Lessons(images, choose_evenly(split, tuned.max_images), joins_later=False)
    is_labelled = np.array([*map(_is_labelled, images)])
    if will_teach and is_labelled.sum() < tuned.least_to_spare:
        return Lessons(images, [], joins_later=True)
    is_chosen = choose_held_out(images, is_labelled, tuned)
    return Lessons([*compress(images, ~is_chosen)], [*compress(images, is_chosen)], True)


def _hold_out_taught(lessons: Lessons, n_taught: int) -> Lessons:
    """Hold out some of the last images, which the teacher has labelled, or else a person's."""
    images, tuned = lessons.images, params.DEFAULT.validation
    is_taught = np.arange(len(images)) >= len(images) - n_taught
    is_unchecked = np.array([not image.is_checked for image in images])
    is_labelled = np.array([*map(_is_labelled, images)]) & ~is_taught
    for is_eligible in (is_taught & is_unchecked, is_labelled, is_taught):
        if (is_chosen := choose_held_out(images, is_eligible, tuned)).any():
            break
    return lessons._replace(
        images=[*compress(images, ~is_chosen)],
        held_out=[*compress(images, is_chosen)],
        is_truth_taught=bool(is_taught[is_chosen].any()),
    )


def _open_empty_images(
    images: list[TrainingImage], teacher: Teacher, n_probes: int, n_classes: int
) -> list[TrainingImage]:
    """Mark the images of a data set as unlabelled that have no box, but seem to show objects."""
    empty = [image for image in images if image.may_be_unlabelled]
    refs = teacher.find_unlabelled(empty, n_probes) if empty else set()
    every_class = tuple(range(n_classes))
    return [
        image._replace(is_complete=False, open_classes=every_class, is_checked=False)
        if image.ref in refs
        else image
        for image in images
    ]
