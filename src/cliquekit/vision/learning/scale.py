"""The scale at which a detector knows its objects. `detect` brings other images to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats
from cliquekit.vision.learning.training_set import TrainingImage
from cliquekit.vision.learning.views import measure_sides
from cliquekit.vision.media.georeference import read_pixel_metres
from cliquekit.vision.models.few_shot.params import HeadParams

_LARGE_QUANTILE = 0.95
_N_GEOREFERENCES = 20  # that are read


class LearntScale(NamedTuple):
    """Pixels are those that the network sees. A range is the least, the median and the most."""

    log_size: float  # the mean over the objects, of the root of a box's area
    spread: float  # its standard deviation
    large_side: float  # the long side that few objects exceed
    zooms: list[float]  # the range of the network's pixels to one of an image's; empty if unknown
    metres: list[float]  # the range of a pixel's side on the ground; empty without a georeference
    in_windows: bool  # the labelled images were too large to see whole


def measure_scale(images: Sequence[TrainingImage], long_side: int) -> LearntScale:
    sides = np.concatenate([*map(measure_sides, images)]) * long_side
    log_sizes = np.log(sides).mean(axis=1)
    metres = [
        own * image.span / long_side
        for image in images[:: -(-len(images) // _N_GEOREFERENCES)]
        if (own := read_pixel_metres(image.ref, image.size))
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
    """Estimate the scale of a model that does not state it, from its anchors' frequencies."""
    sides, biases = weights["anchors"].astype(float) * long_side, weights["anchor_bias"]
    shares = np.exp((biases - biases.max()) / HeadParams.anchor_prior)
    log_sizes = np.log(sides).mean(axis=1)
    mean = float(np.average(log_sizes, weights=shares))
    spread = float(np.sqrt(np.average((log_sizes - mean) ** 2, weights=shares)))
    large = np.quantile(sides.max(axis=1), _LARGE_QUANTILE, weights=shares, method="inverted_cdf")
    return LearntScale(mean, spread, float(large), [], [], False)


def estimate_scenes(weights: Arrays) -> Floats:
    """Estimate the scenes of a model that stores none: the mean features of its training boxes."""
    n_features = len(weights["class_centre"]) - 2  # the last two are a box's sides
    return np.asarray(weights["box_centre"][None, -2 - n_features : -2] / weights["box_scales"][1])


def _measure_range(values: list[float]) -> list[float]:
    return np.quantile(values, (0, 0.5, 1)).tolist() if values else []
