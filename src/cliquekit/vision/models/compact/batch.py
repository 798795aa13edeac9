"""Define the batch that one training step takes. This file needs no torch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision.arrays import Bools, Floats, Indices

N_ORIENTATIONS = 8  # four quarter turns, each mirrored or not. Number 0 is upright.


class BatchBoxes(NamedTuple):
    """The boxes of all the crops of a batch."""

    crops: Indices  # the number of the crop that each box is in
    xyxy: Floats  # in that crop's pixels
    classes: Indices


class Batch(NamedTuple):
    """Augmented crops of training images, with their boxes."""

    pixels: NDArray[np.uint8]  # (crops, height, width, 3)
    tints: Floats  # (crops, 3): the factors on brightness, contrast and saturation
    orientations: Indices
    is_complete: Bools  # (crops, classes): every object of the class has a box
    objects: BatchBoxes
    rejected: BatchBoxes  # known not to be of their class
    ignored: BatchBoxes  # neither objects nor background, for any class
