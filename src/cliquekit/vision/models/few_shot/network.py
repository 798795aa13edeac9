"""The whole detector as one module: what `detect` runs, and what is exported to ONNX."""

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
    def __init__(
        self,
        backbone: Backbone,
        weights: Arrays,
        learnt: list[int],
        cuts: list[float],
        long_side: int,
    ) -> None:
        """`learnt` has the place of each of the head's classes among the model's, as in `cuts`."""
        super().__init__()
        self.backbone, self._long_side = backbone, long_side
        self.head = head.Head(tensors.as_tensors(weights))
        self.learnt, self.cuts = nn.Buffer(torch.tensor(learnt)), nn.Buffer(torch.tensor(cuts))
        self.to(backbone.mean.device).eval()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        xyxy, scores, classes, _, scene = self._detect(image, span=(1, 1))
        classes = self.learnt[classes]
        return xyxy, scores, classes, scores >= self.cuts[classes], scene

    def detect(self, image: Image.Image) -> Arrays:
        """Find the boxes in an image or a window that has a size which the backbone takes."""
        # A window with no data, such as a mosaic's corner, has one colour.
        if image.getcolors(maxcolors=1):
            return self._find_nothing()
        span = [side / self._long_side for side in image.size]
        on_device = torch.from_numpy(np.array(image)).to(self.backbone.mean.device)
        xyxy, scores, classes, means, scene = self._detect(on_device, span)
        # What the detector is unsure of here, by which images are compared.
        unsure_features = (scores * (1 - scores)) @ means
        found = {
            "xyxy": xyxy,
            "scores": scores,
            "classes": classes,
            "unsure_features": unsure_features.half(),
            "scene": scene.half(),
        }
        return {name: tensors.as_array(values) for name, values in found.items()}

    def _find_nothing(self) -> Arrays:
        n_features = self.head.get_buffer("class_centre").shape[0] - 2  # the rest is a box's size
        return {
            "xyxy": np.zeros((0, 4), np.float32),
            "scores": np.zeros(0, np.float32),
            "classes": np.zeros(0, np.int64),
            "unsure_features": np.zeros(n_features, np.float16),
        }

    def _detect(self, image: Tensor, span: Sequence[float]) -> tuple[Tensor, ...]:
        weights = dict(self.head.named_buffers())
        sides = [image.new_full((), image.shape[axis], dtype=torch.float32) for axis in (1, 0)]
        integrals = head.integral_maps(
            weights, self.backbone(image), torch.stack(sides) / self._long_side
        )
        found = self.head(integrals, span)
        scores, classes = tensors.score_boxes(
            found.objectness, found.class_scores, weights["calibration"]
        )
        is_listed = scores >= tensors.LEAST_SCORE
        listed = (each[is_listed] for each in (found.xyxy, scores, classes, found.means))
        return *listed, head.describe_scene(integrals)
