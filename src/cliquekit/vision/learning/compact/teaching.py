"""Choosing the images that the teacher labels, in the time that it has."""

import logging
from dataclasses import replace
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cliquekit._io.hashing import value_hash
from cliquekit.vision import boxes
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import Clock
from cliquekit.vision.learning.compact.teacher import Teacher
from cliquekit.vision.learning.sources import Listing
from cliquekit.vision.learning.training_set import (
    TrainingImage,
    TrainingSet,
    make_unlabelled,
    open_unlabelled,
)
from cliquekit.vision.learning.windows import lay_windows
from cliquekit.vision.media.images import ImageRef, read_size
from cliquekit.vision.media.parts import Part

logger = logging.getLogger(__name__)

_FPS = 1  # of the frames that are taken from an unlabelled video
_GROWTH = 4  # of the number of images, from one round of labelling to the next


class Turn(IntEnum):
    """The order in which the teacher takes images."""

    UNFINISHED = 0  # by a person
    UNLABELLED = 1
    MODEL_LABELLED = 2


class Taught(NamedTuple):
    kept: list[TrainingImage]  # that keep their labels
    labelled: list[TrainingImage]  # by the teacher
    n_asked: int  # the most images that it was to label


def list_unlabelled(
    training: TrainingSet, listing: Listing, extractor: Extractor
) -> list[ImageRef]:
    """List photos and frames with no label, and those of a model's that the training set omits."""
    used = {(image.ref.path, image.ref.frame) for image in training.images}
    omitted = [
        ref
        for ref, image, *_ in listing.sources
        if not has_human_work(image) and (ref.path, ref.frame) not in used
    ]
    frames = [ref for video in listing.videos for ref in extractor.refs_of(video, _FPS)]
    return listing.unlabelled + omitted + frames


def list_unlabelled_windows(training: TrainingSet) -> list[TrainingImage]:
    """List the windows of the large labelled images that hold no label, in a random order."""
    windows = []
    for whole, run in groupby(training.images, lambda image: image.ref.whole):
        pieces = [image for image in run if image.in_windows and image.ref.part]
        if not pieces:
            continue
        size, span = whole.pixels.size if whole.pixels else read_size(whole), pieces[0].span
        xyxy = np.array([window.xyxy for window in lay_windows((0, 0, *size), span, 0)])
        taken = np.array([image.ref.part.xyxy for image in pieces if image.ref.part])
        for part in map(Part.of, xyxy[~boxes.intersections(xyxy, taken).any(axis=1)].tolist()):
            window = make_unlabelled(replace(whole, part=part), part.sides, training)
            windows.append(window._replace(span=span, may_be_unlabelled=True, in_windows=True))
    return sorted(windows, key=lambda image: value_hash(image.ref.identity, image.ref.part))


class Teaching:
    """Labels a person's unfinished images first, then unlabelled ones, and then a model's."""

    def __init__(
        self,
        teacher: Teacher,
        training: TrainingSet,
        unlabelled: list[ImageRef],
        cache: Cache,
    ) -> None:
        self._teacher, self._training = teacher, training
        self._unlabelled, self._cache = unlabelled, cache
        self._turns = {
            place: _find_turn(image)
            for place, image in enumerate(training.images)
            if image.open_classes
        }
        self._n_open = len(self._turns) + len(unlabelled)

    def run(self, clock: Clock, n_asked: int | None) -> Taught:
        """Label so many images or, without a number, as many as there is time for."""
        taught = self._label_in_time(clock) if n_asked is None else self._label(n_asked)
        if self._n_open:
            n_labelled = len(taught.labelled)
            logger.info("The teacher has labelled %d of %d images.", n_labelled, self._n_open)
            if n_labelled < min(taught.n_asked, self._n_open):
                logger.info("It skips those of another size than the labelled ones.")
        return taught

    def _label_in_time(self, clock: Clock) -> Taught:
        """Label in growing rounds, each by the pace so far. The cache spares repeating the work."""
        tuned, started = params.DEFAULT.teacher, clock.seconds
        deadline = max(tuned.time_share * clock.limit, started + tuned.least_share * clock.limit)
        taught = self._label(tuned.least_images)
        while taught.n_asked < self._n_open:
            seconds_each = max(clock.seconds - started, 1e-6) / taught.n_asked
            n_asked = int(min((deadline - started) / seconds_each, _GROWTH * taught.n_asked))
            if n_asked < 1.2 * taught.n_asked:
                break
            taught = self._label(n_asked)
        return taught

    def _label(self, n_asked: int) -> Taught:
        images, turns = self._training.images, self._turns
        n_free = max(n_asked - sum(turn < Turn.MODEL_LABELLED for turn in turns.values()), 0)
        others = open_unlabelled(self._unlabelled, self._training, n_free, self._cache)
        places = {*sorted(turns, key=turns.__getitem__)[: n_asked - len(others)]}
        kept = [
            trust_model(image)
            for place, image in enumerate(images)
            if place not in places and turns.get(place) != Turn.UNLABELLED
        ]
        chosen = [images[place] for place in sorted(places)] + others
        return Taught(kept, self._teacher.complete_labels(chosen), n_asked)


def _find_turn(image: TrainingImage) -> Turn:
    if image.is_checked:
        return Turn.UNFINISHED
    return Turn.UNLABELLED if image.may_be_unlabelled else Turn.MODEL_LABELLED


def trust_model(image: TrainingImage) -> TrainingImage:
    """Take a model's boxes, where nobody has checked them, as all of the classes that it sought."""
    if image.is_checked:
        return image
    return image._replace(is_complete=True, open_classes=image.unsought_classes)
