"""Detect in one frame at a time, with no cache and no result."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.detections import Detections
from cliquekit.vision.learning import params
from cliquekit.vision.learning.detecting.zooming import Zoomer
from cliquekit.vision.learning.model import Model
from cliquekit.vision.learning.stages import read_boxes
from cliquekit.vision.learning.windows import join_windows
from cliquekit.vision.models.sizes import resize_for_backbone


class Prediction(NamedTuple):
    """The boxes that `Detector.predict` has found in a frame, best first.

    Attributes
    ----------
    xyxy : ndarray of shape (n, 4)
        Each box's left, top, right and bottom, in the frame's pixels.
    scores : ndarray of shape (n,)
        The chance that each box is right.
    classes : ndarray of shape (n,)
        Each box's place in the detector's `names`.

    Examples
    --------
    >>> from PIL import Image
    >>> from cliquekit import vision
    >>> detector = vision.learn(vision.discover("photos/", name="tile"))
    >>> xyxy, scores, classes = detector.predict(Image.open("photos/0.png"))
    >>> xyxy.shape
    (1, 4)
    """

    xyxy: Floats
    scores: Floats
    classes: Indices


class Predictor:
    """Detects in single frames, and keeps the model's network loaded between them."""

    def __init__(self, model: Model, device: str) -> None:
        self._header, self._network = model.header, model.load_network(device)
        self._zoomer, self._overlaps = Zoomer(model, params.DEFAULT.zoom), model.overlaps

    def find_boxes(self, frame: Image.Image, *, is_whole: bool) -> Detections:
        """Return a frame's boxes in its pixels, best first, including those under the cut.

        Classes are places in the model's names. With `is_whole`, the frame is never cut into
        windows.
        """
        whole_output = self._network.detect(resize_for_backbone(frame, self._header.long_side))
        if is_whole or (zoom := self._choose_zoom(frame, whole_output)) is None:
            detections = read_boxes(whole_output)
            detections = detections.replace(xyxy=detections.xyxy * (frame.size * 2))
        else:
            window_boxes = (
                (window, read_boxes(self._network.detect(window.to_part(zoom).cut_from(frame))))
                for window in self._zoomer.lay_windows(frame.size, zoom)
            )
            detections = join_windows(window_boxes, self._overlaps)
        class_numbers = np.array(self._header.learnt)[detections.classes]
        return detections.replace(classes=class_numbers)[detections.argsort()]

    def _choose_zoom(self, frame: Image.Image, whole_output: Arrays) -> float | None:
        """Return the zoom at which to detect a large frame in windows, or None to keep it whole.

        It runs the network on a few probe windows to decide.
        """
        zoomer, size = self._zoomer, frame.size
        if not zoomer.is_larger(size):
            return None
        probes = {
            zoom: [
                (part, self._network.detect(part.cut_from(frame)))
                for part in zoomer.place_probes(size, zoom, whole_output)
            ]
            for zoom in zoomer.list_other_zooms(size, whole_output)
        }
        return zoomer.choose_zoom(size, whole_output, probes)
