"""Choose the images that the teacher labels, in the time that it has."""

import logging
from dataclasses import replace
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cliquekit._io.hashing import hash_values
from cliquekit.vision import boxes
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import TrainingClock
from cliquekit.vision.learning.compact.teacher import Teacher
from cliquekit.vision.learning.preparing.sources import Listing
from cliquekit.vision.learning.preparing.training_set import (
    TrainingImage,
    TrainingSet,
    make_unlabelled,
    open_unlabelled,
)
from cliquekit.vision.learning.windows import lay_windows
from cliquekit.vision.media.images import ImageRef, read_size
from cliquekit.vision.media.parts import Part

logger = logging.getLogger(__name__)

_FPS = 1  # the frames that are taken from each second of an unlabelled video
_GROWTH = 4  # each round labels at most this many times as many images as the last


class Priority(IntEnum):
    """The order in which the teacher labels images, lowest first."""

    UNFINISHED = 0  # a person has labelled it in part
    UNLABELLED = 1
    MODEL_LABELLED = 2


class LabellingResult(NamedTuple):
    """The training images after the teacher has labelled some."""

    kept_images: list[TrainingImage]  # these keep the labels that they had
    taught_images: list[TrainingImage]  # the teacher has labelled these
    n_asked: int  # the most images that it was to label


def list_unlabelled(
    training: TrainingSet, listing: Listing, extractor: Extractor
) -> list[ImageRef]:
    """List the images outside the training set that the teacher could label.

    They are unlabelled photos, frames of unlabelled videos, and model-labelled images that the
    training set had no room for.
    """
    used_frames = {(image.ref.path, image.ref.frame) for image in training.images}
    omitted_refs = [
        ref
        for ref, image, *_ in listing.sources
        if not has_human_work(image) and (ref.path, ref.frame) not in used_frames
    ]
    frames = [ref for video in listing.videos for ref in extractor.list_image_refs(video, _FPS)]
    return listing.unlabelled + omitted_refs + frames


def list_unlabelled_windows(training: TrainingSet) -> list[TrainingImage]:
    """List the windows of large training images that overlap no labelled piece, shuffled."""
    windows = []
    for whole, run in groupby(training.images, lambda image: image.ref.whole):
        pieces = [image for image in run if image.in_windows and image.ref.part]
        if not pieces:
            continue
        size, span = whole.pixels.size if whole.pixels else read_size(whole), pieces[0].span
        xyxy = np.array([window.xyxy for window in lay_windows((0, 0, *size), span, 0)])
        piece_xyxy = np.array([image.ref.part.xyxy for image in pieces if image.ref.part])
        for part in map(
            Part.from_corners,
            xyxy[~boxes.measure_intersections(xyxy, piece_xyxy).any(axis=1)].tolist(),
        ):
            window = make_unlabelled(replace(whole, part=part), part.sides, training)
            windows.append(window._replace(span=span, may_be_unlabelled=True, in_windows=True))
    return sorted(windows, key=lambda image: hash_values(image.ref.identity, image.ref.part))


class LabellingQueue:
    """Has the teacher label images, in the order of their priority.

    A person's unfinished images come first, then unlabelled ones, and then those that another model
    has labelled.
    """

    def __init__(
        self,
        teacher: Teacher,
        training: TrainingSet,
        unlabelled: list[ImageRef],
        cache: Cache,
    ) -> None:
        self._teacher, self._training = teacher, training
        self._unlabelled, self._cache = unlabelled, cache
        self._priorities = {
            place: _choose_priority(image)
            for place, image in enumerate(training.images)
            if image.open_classes
        }
        self._n_candidates = len(self._priorities) + len(unlabelled)

    def run(self, clock: TrainingClock, n_asked: int | None) -> LabellingResult:
        """Label up to `n_asked` images or, if that is None, as many as there is time for."""
        result = self._label_in_time(clock) if n_asked is None else self._label_images(n_asked)
        if self._n_candidates:
            n_labelled = len(result.taught_images)
            logger.info("The teacher has labelled %d of %d images.", n_labelled, self._n_candidates)
            if n_labelled < min(result.n_asked, self._n_candidates):
                logger.info("It skips those of another size than the labelled ones.")
        return result

    def _label_in_time(self, clock: TrainingClock) -> LabellingResult:
        """Label as many images as fit in the teacher's share of the time.

        It works in growing rounds, each sized by the pace so far. Images of earlier rounds come
        from the cache.
        """
        teacher_params, started = params.DEFAULT.teacher, clock.seconds
        deadline = max(
            teacher_params.time_share * clock.limit,
            started + teacher_params.least_share * clock.limit,
        )
        result = self._label_images(teacher_params.least_images)
        while result.n_asked < self._n_candidates:
            seconds_per_image = max(clock.seconds - started, 1e-6) / result.n_asked
            n_asked = int(min((deadline - started) / seconds_per_image, _GROWTH * result.n_asked))
            if n_asked < 1.2 * result.n_asked:
                break
            result = self._label_images(n_asked)
        return result

    def _label_images(self, n_asked: int) -> LabellingResult:
        """Label the first `n_asked` images by priority.

        Other training images keep their labels, and are dropped if they are unlabelled.
        """
        images, priorities = self._training.images, self._priorities
        n_unlabelled = max(
            n_asked - sum(priority < Priority.MODEL_LABELLED for priority in priorities.values()), 0
        )
        unlabelled_images = open_unlabelled(
            self._unlabelled, self._training, n_unlabelled, self._cache
        )
        places = {
            *sorted(priorities, key=priorities.__getitem__)[: n_asked - len(unlabelled_images)]
        }
        kept_images = [
            trust_model_boxes(image)
            for place, image in enumerate(images)
            if place not in places and priorities.get(place) != Priority.UNLABELLED
        ]
        chosen_images = [images[place] for place in sorted(places)] + unlabelled_images
        return LabellingResult(kept_images, self._teacher.complete_labels(chosen_images), n_asked)


def _choose_priority(image: TrainingImage) -> Priority:
    """Return the priority with which the teacher labels an incompletely labelled image."""
    if image.is_checked:
        return Priority.UNFINISHED
    return Priority.UNLABELLED if image.may_be_unlabelled else Priority.MODEL_LABELLED


def trust_model_boxes(image: TrainingImage) -> TrainingImage:
    """Mark an image that only a model has labelled as complete, for the classes that it sought.

    An image that a person has checked is returned unchanged.
    """
    if image.is_checked:
        return image
    return image._replace(is_complete=True, open_classes=image.unsought_classes)
