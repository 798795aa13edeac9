"""From a few labelled images to a detector. pipeline.py is `learn`, and detection.py `detect`."""

from cliquekit.vision.learning.detector import Detector, load_detector
from cliquekit.vision.learning.pipeline import learn
from cliquekit.vision.learning.predicting import Prediction

__all__ = ["Detector", "Prediction", "learn", "load_detector"]
