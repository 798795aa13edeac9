"""Letting `detect` use a network that gives no box features: a compact one, or any ONNX file."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes

_SIZE_BORDERS = 2.0 ** np.arange(-6, 0)  # between the groups of boxes, as shares of the image


class BoxesOnlyNetwork:
    def __init__(
        self, run: Callable[[NDArray[Any]], Sequence[NDArray[Any]]], learnt: list[int]
    ) -> None:
        """`run` takes an image's bytes, and gives the four outputs of an ONNX file and a scene."""
        self._run, self._learnt = run, learnt

    def detect(self, image: Image.Image) -> Arrays:
        """Find the boxes in an image or a window that has the size which the network is to see."""
        found: Arrays = {}
        xyxy, scores = np.zeros((0, 4), np.float32), np.zeros(0, np.float32)
        classes = np.zeros(0, np.int64)
        if not image.getcolors(maxcolors=1):  # one colour is a window with no data
            xyxy, scores, classes, _, found["scene"] = self._run(np.asarray(image))
        classes = np.searchsorted(self._learnt, classes)
        # With no features to go by, images are compared by the classes and sizes of unsure boxes.
        doubts = np.zeros((len(self._learnt), len(_SIZE_BORDERS) + 1), np.float32)
        groups = np.digitize(np.sqrt(boxes.areas(xyxy)), _SIZE_BORDERS)
        np.add.at(doubts, (classes, groups), scores * (1 - scores))
        found["unsure_features"] = doubts.ravel()
        return found | {"xyxy": xyxy, "scores": scores, "classes": classes}
