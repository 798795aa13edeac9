"""Join the backbone and the head in one module, which `detect` runs and ONNX export traces."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from cliquekit._io.archive import Arrays
from cliquekit.vision.models import tensors
from cliquekit.vision.models.few_shot import head
from cliquekit.vision.models.few_shot.backbone import Backbone


class DetectorModule(nn.Module):
    """The frozen detector, from an image's pixels to calibrated boxes."""

    def __init__(
        self,
        backbone: Backbone,
        weights: Arrays,
        learnt: list[int],
        cuts: list[float],
        long_side: int,
    ) -> None:
        """Build the head from its weights.

        `learnt` maps each of the head's classes to its number among all the model's classes, by
        which `cuts` is indexed.
        """
        super().__init__()
        self.backbone, self._long_side = backbone, long_side
        self.head = head.Head(tensors.to_tensors(weights))
        self.learnt, self.cuts = nn.Buffer(torch.tensor(learnt)), nn.Buffer(torch.tensor(cuts))
        self.to(backbone.mean.device).eval()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """Detect in a uint8 image. Return `xyxy`, `scores`, `classes`, `present` and the scene."""
        xyxy, scores, classes, _, scene = self._detect(image, span=(1, 1))
        classes = self.learnt[classes]
        return xyxy, scores, classes, scores >= self.cuts[classes], scene

    def detect(self, image: Image.Image) -> Arrays:
        """Find the boxes in an image or a window that is already resized for the backbone.

        Return their `xyxy`, `scores` and `classes`, and the image's `unsure_features` and `scene`.
        """
        # A window with no data, such as a mosaic's corner, has one colour.
        if image.getcolors(maxcolors=1):
            return self._make_empty_output()
        span = [side / self._long_side for side in image.size]
        pixels = torch.from_numpy(np.array(image)).to(self.backbone.mean.device)
        xyxy, scores, classes, means, scene = self._detect(pixels, span)
        # The boxes' features, weighted by how unsure their scores are. The images to label next are
        # chosen to differ in these.
        unsure_features = (scores * (1 - scores)) @ means
        outputs = {
            "xyxy": xyxy,
            "scores": scores,
            "classes": classes,
            "unsure_features": unsure_features.half(),
            "scene": scene.half(),
        }
        return {name: tensors.to_array(values) for name, values in outputs.items()}

    def _make_empty_output(self) -> Arrays:
        """Return what `detect` gives for an image with no boxes, apart from the scene."""
        # The last two are a box's sides.
        n_features = self.head.get_buffer("class_centre").shape[0] - 2
        return {
            "xyxy": np.zeros((0, 4), np.float32),
            "scores": np.zeros(0, np.float32),
            "classes": np.zeros(0, np.int64),
            "unsure_features": np.zeros(n_features, np.float16),
        }

    def _detect(self, image: Tensor, span: Sequence[float]) -> tuple[Tensor, ...]:
        """Return the boxes, calibrated scores, head's classes and box features, and the scene.

        Boxes with a very low score are left out.
        """
        weights = dict(self.head.named_buffers())
        sides = [image.new_full((), image.shape[axis], dtype=torch.float32) for axis in (1, 0)]
        integrals = head.build_integral_maps(
            weights, self.backbone(image), torch.stack(sides) / self._long_side
        )
        predictions = self.head(integrals, span)
        scores, classes = tensors.score_boxes(
            predictions.objectness, predictions.class_scores, weights["calibration"]
        )
        is_listed = scores >= tensors.LEAST_SCORE
        columns = (
            column[is_listed] for column in (predictions.xyxy, scores, classes, predictions.means)
        )
        return *columns, head.compute_scene(integrals)
