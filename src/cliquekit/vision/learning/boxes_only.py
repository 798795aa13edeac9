"""Adapt a network that gives no box features, a compact one or any ONNX file, for `detect`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes

_SIZE_BORDERS = 2.0 ** np.arange(-6, 0)  # between groups of box sizes, as shares of the image


class BoxesOnlyNetwork:
    """Wraps a compact or an ONNX network, so that it gives what the frozen detector's does."""

    def __init__(
        self, run: Callable[[NDArray[Any]], Sequence[NDArray[Any]]], learnt: list[int]
    ) -> None:
        """Wrap `run`, which maps a uint8 image to an ONNX file's four outputs and the scene.

        `learnt` lists the numbers of the classes that the network can give.
        """
        self._run, self._learnt = run, learnt

    def detect(self, image: Image.Image) -> Arrays:
        """Find the boxes in an image or a window that is already resized for the network.

        Return their `xyxy`, `scores` and `classes`, the last as places in `learnt`. Also return the
        image's `unsure_features` and, unless it is blank, its `scene`.
        """
        outputs: Arrays = {}
        xyxy, scores = np.zeros((0, 4), np.float32), np.zeros(0, np.float32)
        classes = np.zeros(0, np.int64)
        if not image.getcolors(maxcolors=1):  # a window of one colour holds no data
            xyxy, scores, classes, _, outputs["scene"] = self._run(np.asarray(image))
        classes = np.searchsorted(self._learnt, classes)
        # With no features to go by, images are compared by the classes and sizes of unsure boxes.
        variances = np.zeros((len(self._learnt), len(_SIZE_BORDERS) + 1), np.float32)
        size_groups = np.digitize(np.sqrt(boxes.measure_areas(xyxy)), _SIZE_BORDERS)
        np.add.at(variances, (classes, size_groups), scores * (1 - scores))
        outputs["unsure_features"] = variances.ravel()
        return outputs | {"xyxy": xyxy, "scores": scores, "classes": classes}
