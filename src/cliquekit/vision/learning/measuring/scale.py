"""Measure the scale at which a detector has learnt its objects. `detect` zooms images to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats
from cliquekit.vision.learning.preparing.training_set import TrainingImage
from cliquekit.vision.learning.preparing.views import measure_sides
from cliquekit.vision.media.georeference import read_pixel_metres
from cliquekit.vision.models.few_shot.params import HeadParams

_LARGE_QUANTILE = 0.95
_N_GEOREFERENCES = 20  # the most images whose georeference is read


class LearntScale(NamedTuple):
    """The size of the training objects, and the zoom at which the network saw them.

    Pixels are those that the network sees. A range is a minimum, a median and a maximum. The
    fields' names are keys in the model's file.
    """

    log_size: float  # the objects' mean log size, where a size is the root of a box's area
    spread: float  # the standard deviation of the log sizes
    large_side: float  # the long side that few objects exceed
    zooms: list[float]  # the range of the network's pixels to one of an image's; empty if unknown
    metres: list[float]  # the range of a pixel's side on the ground; empty without a georeference
    in_windows: bool  # the labelled images were too large to see whole


def measure_scale(images: Sequence[TrainingImage], long_side: int) -> LearntScale:
    """Measure the objects' sizes, the zooms and any ground resolution of the training images."""
    sides = np.concatenate([*map(measure_sides, images)]) * long_side
    log_sizes = np.log(sides).mean(axis=1)
    metres = [
        pixel_metres * image.span / long_side
        for image in images[:: -(-len(images) // _N_GEOREFERENCES)]
        if (pixel_metres := read_pixel_metres(image.ref, image.size))
    ]
    return LearntScale(
        float(log_sizes.mean()),
        float(log_sizes.std()),
        float(np.quantile(sides.max(axis=1), _LARGE_QUANTILE)),
        _measure_range([long_side / image.span for image in images]),
        _measure_range(metres),
        any(image.in_windows for image in images),
    )


def estimate_scale(weights: Arrays, long_side: int) -> LearntScale:
    """Estimate the scale of an older model that stores none, from its anchors' frequencies."""
    sides, biases = weights["anchors"].astype(float) * long_side, weights["anchor_bias"]
    shares = np.exp((biases - biases.max()) / HeadParams.anchor_prior)
    log_sizes = np.log(sides).mean(axis=1)
    mean = float(np.average(log_sizes, weights=shares))
    spread = float(np.sqrt(np.average((log_sizes - mean) ** 2, weights=shares)))
    large_side = np.quantile(
        sides.max(axis=1), _LARGE_QUANTILE, weights=shares, method="inverted_cdf"
    )
    return LearntScale(mean, spread, float(large_side), [], [], False)


def estimate_scenes(weights: Arrays) -> Floats:
    """Estimate the scenes of an older model that stores none, from its boxes' mean features."""
    n_features = len(weights["class_centre"]) - 2  # the last two are a box's sides
    return np.asarray(weights["box_centre"][None, -2 - n_features : -2] / weights["box_scales"][1])


def _measure_range(values: list[float]) -> list[float]:
    """Return the minimum, the median and the maximum, or an empty list if there are no values."""
    return np.quantile(values, (0, 0.5, 1)).tolist() if values else []
