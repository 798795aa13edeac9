"""Hold images out, and measure a detector's accuracy and speed on them."""

import time
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit.vision.arrays import Bools
from cliquekit.vision.datasets.scoring.matching import join_matches, match_boxes
from cliquekit.vision.datasets.scoring.metrics import score_classes
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box
from cliquekit.vision.learning.compact.params import ValidationParams
from cliquekit.vision.learning.measuring.calibration import Calibration, HeldOutImage
from cliquekit.vision.learning.model import Model
from cliquekit.vision.learning.preparing.training_set import TrainingImage
from cliquekit.vision.learning.preparing.views import decode_images, measure_whole_size

_N_RUNS = 5  # the held-out images form this many runs of neighbours
_NOMINAL_SIDE = 1000  # boxes are matched as if in an image of this side
_TIMING_SECONDS, _MAX_TIMINGS = 0.5, 9


class Accuracy(NamedTuple):
    """The mean average precision of the classes, in per cent. It is None if there was no object."""

    ap50: float | None = None
    ap50_95: float | None = None


def choose_held_out(
    images: Sequence[TrainingImage], is_eligible: Bools, params: ValidationParams
) -> Bools:
    """Choose some of the eligible images to hold out, and return them as a mask.

    They come in a few runs of neighbours, since neighbouring frames are alike. No class loses more
    than half of its boxes.
    """
    places, is_chosen = np.flatnonzero(is_eligible), np.zeros(len(images), bool)
    n_wanted = min(max(round(params.share * len(places)), 1), params.max_images)
    classes = [image.objects.classes[image.objects.present] for image in images]
    n_spare = np.bincount(np.concatenate(classes)) // 2
    n_runs = min(_N_RUNS, n_wanted)
    runs = zip(*(np.array_split(items, n_runs) for items in (places, range(n_wanted))), strict=True)
    for candidates, slots in runs:
        n_left = len(slots)
        for place in np.roll(candidates, len(candidates) // 2):
            counts = np.bincount(classes[place], minlength=len(n_spare))
            if n_left and (counts <= n_spare).all():
                is_chosen[place], n_spare, n_left = True, n_spare - counts, n_left - 1
    return is_chosen


def render_whole_images(images: Sequence[TrainingImage], long_side: int) -> list[Image.Image]:
    """Return each image at the size at which `detect` would show it to the network."""
    return [
        pixels.resize(measure_whole_size(image, long_side), Image.Resampling.BICUBIC)
        for image, (_, pixels) in zip(images, decode_images(images, long_side), strict=True)
    ]


def measure_held_out(held_out: Sequence[HeldOutImage], calibration: Calibration) -> Accuracy:
    """Return the average precision of the held-out images' detections, after calibration."""
    return measure_accuracy(
        [(calibration.apply(image.detections), image.objects) for image in held_out]
    )


def measure_accuracy(pairs: Sequence[tuple[Detections, Detections]]) -> Accuracy:
    """Return the average precision as `evaluate` measures it.

    Each pair has one image's detections and its true boxes.
    """
    if not any(len(objects) for _, objects in pairs):
        return Accuracy()
    parts = [
        match_boxes(*_list_boxes(detections[detections.argsort()]), *_list_boxes(objects))
        for detections, objects in pairs
    ]
    n_classes = 1 + max(detections.classes.max(initial=0) for pair in pairs for detections in pair)
    scores = score_classes(join_matches(parts), [""] * n_classes)
    return Accuracy(
        fmean(score.ap50 for score in scores if score.ap50 is not None),
        fmean(score.ap50_95 for score in scores if score.ap50_95 is not None),
    )


def _list_boxes(detections: Detections) -> tuple[list[Box], list[int]]:
    """Convert detections to `Box` records in an image of nominal size.

    Also return their classes.
    """
    classes = detections.classes.tolist()
    rows = zip(
        classes, (detections.xyxy * _NOMINAL_SIDE).tolist(), detections.scores.tolist(), strict=True
    )
    return [Box(number, tuple(xyxy), score) for number, xyxy, score in rows], classes


def measure_frame_seconds(model: Model, images: Sequence[TrainingImage], device: str) -> float:
    """Return the median seconds that a model's network takes for the largest of these images."""
    largest = max(images, key=lambda image: np.prod(image.size) / image.span**2)
    [frame] = render_whole_images([largest], model.header.long_side)
    network = model.load_network(device)
    seconds: list[float] = []
    network.detect(frame)  # the first run prepares its kernels
    while sum(seconds) < _TIMING_SECONDS and len(seconds) < _MAX_TIMINGS:
        started = time.perf_counter()
        network.detect(frame)
        seconds.append(time.perf_counter() - started)
    return median(seconds)
