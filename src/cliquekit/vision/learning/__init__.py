"""Learn a detector from a few labelled images, and run it.

pipeline.py is `learn`, and detector.py has `detect` and `predict`.
"""

from cliquekit.vision.learning.detecting.predicting import Prediction
from cliquekit.vision.learning.detector import Detector, load_detector
from cliquekit.vision.learning.pipeline import learn

__all__ = ["Detector", "Prediction", "learn", "load_detector"]
