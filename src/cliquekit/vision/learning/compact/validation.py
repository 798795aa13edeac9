"""Holding images out, and measuring a detector on them."""

import time
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit.vision.arrays import Bools
from cliquekit.vision.datasets.matching import join_matches, match_boxes
from cliquekit.vision.datasets.metrics import score_classes
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box
from cliquekit.vision.learning.calibration import Calibration, HeldOutImage
from cliquekit.vision.learning.compact.params import ValidationParams
from cliquekit.vision.learning.model import Model
from cliquekit.vision.learning.training_set import TrainingImage
from cliquekit.vision.learning.views import decode_images, measure_whole_size

_N_RUNS = 5  # of neighbouring images, which are held out together
_NOMINAL_SIDE = 1000  # of the image in which boxes are matched
_TIMING_SECONDS, _MAX_TIMINGS = 0.5, 9


class Accuracy(NamedTuple):
    """The means over the classes, in per cent. They are None if there was no object."""

    ap50: float | None = None
    ap50_95: float | None = None


def choose_held_out(
    images: Sequence[TrainingImage], is_eligible: Bools, params: ValidationParams
) -> Bools:
    """Choose some of the eligible images, in a few runs, since neighbouring frames are alike.

    No class loses more than half of its boxes.
    """
    places, is_chosen = np.flatnonzero(is_eligible), np.zeros(len(images), bool)
    n_wanted = min(max(round(params.share * len(places)), 1), params.max_images)
    classes = [image.objects.classes[image.objects.present] for image in images]
    n_spare = np.bincount(np.concatenate(classes)) // 2
    n_runs = min(_N_RUNS, n_wanted)
    runs = zip(*(np.array_split(each, n_runs) for each in (places, range(n_wanted))), strict=True)
    for candidates, slots in runs:
        n_left = len(slots)
        for place in np.roll(candidates, len(candidates) // 2):
            counts = np.bincount(classes[place], minlength=len(n_spare))
            if n_left and (counts <= n_spare).all():
                is_chosen[place], n_spare, n_left = True, n_spare - counts, n_left - 1
    return is_chosen


def render_wholes(images: Sequence[TrainingImage], long_side: int) -> list[Image.Image]:
    """Return each image at the size at which `detect` would show it to the network."""
    return [
        pixels.resize(measure_whole_size(image, long_side), Image.Resampling.BICUBIC)
        for image, (_, pixels) in zip(images, decode_images(images, long_side), strict=True)
    ]


def measure_held_out(held_out: Sequence[HeldOutImage], calibration: Calibration) -> Accuracy:
    return measure_accuracy([(calibration.scored(each.found), each.objects) for each in held_out])


def measure_accuracy(pairs: Sequence[tuple[Detections, Detections]]) -> Accuracy:
    """Measure as `evaluate` does. A pair has the boxes that were found, and the true ones."""
    if not any(len(true) for _, true in pairs):
        return Accuracy()
    parts = [
        match_boxes(*_list_boxes(found[found.argsort()]), *_list_boxes(true))
        for found, true in pairs
    ]
    n_classes = 1 + max(each.classes.max(initial=0) for pair in pairs for each in pair)
    scores = score_classes(join_matches(parts), [""] * n_classes)
    return Accuracy(
        fmean(each.ap50 for each in scores if each.ap50 is not None),
        fmean(each.ap50_95 for each in scores if each.ap50_95 is not None),
    )


def _list_boxes(own: Detections) -> tuple[list[Box], list[int]]:
    classes = own.classes.tolist()
    rows = zip(classes, (own.xyxy * _NOMINAL_SIDE).tolist(), own.scores.tolist(), strict=True)
    return [Box(number, tuple(xyxy), score) for number, xyxy, score in rows], classes


def time_frame(model: Model, images: Sequence[TrainingImage], device: str) -> float:
    """Return the seconds that a model's network takes for the largest of these images."""
    largest = max(images, key=lambda image: np.prod(image.size) / image.span**2)
    [frame] = render_wholes([largest], model.header.long_side)
    network = model.network(device)
    seconds: list[float] = []
    network.detect(frame)  # the first run prepares its kernels
    while sum(seconds) < _TIMING_SECONDS and len(seconds) < _MAX_TIMINGS:
        started = time.perf_counter()
        network.detect(frame)
        seconds.append(time.perf_counter() - started)
    return median(seconds)
