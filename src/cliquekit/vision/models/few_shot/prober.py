"""Score and refine given boxes for the audit, with the head that was fitted without their image."""

import numpy as np
import torch
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats
from cliquekit.vision.models import tensors
from cliquekit.vision.models.few_shot import head
from cliquekit.vision.models.few_shot.backbone import Backbone
from cliquekit.vision.models.sizes import resize_for_backbone

_LEAST_OBJECTNESS = 0.12  # a detection under this is not listed
_BOXES_PER_BLOCK = 1000


class Prober:
    """One backbone, and for each fold the head that was fitted without it."""

    def __init__(self, backbone: Backbone, folds: dict[int, Arrays], long_side: int) -> None:
        self._backbone, self._long_side, self._device = backbone, long_side, backbone.mean.device
        self._heads = {
            fold: head.Head(tensors.to_tensors(weights)).to(self._device)
            for fold, weights in folds.items()
        }

    def probe(self, image: Image.Image, xyxy: Floats, fold: int) -> Arrays:
        """Detect in an image with one fold's head, and also score and refine the boxes `xyxy`.

        The `probe_` and `refined_` arrays are about those boxes; the others are the head's own
        detections.
        """
        image, fold_head = resize_for_backbone(image, self._long_side), self._heads[fold]
        span = [side / self._long_side for side in image.size]
        extent, weights = torch.tensor(span, device=self._device), dict(fold_head.named_buffers())
        integrals = head.build_integral_maps(weights, self._backbone.compute_maps(image), extent)
        predictions = fold_head(integrals, span)
        is_listed = predictions.objectness > _LEAST_OBJECTNESS
        # A spare box keeps every batch from being empty.
        probe_xyxy = torch.tensor(np.vstack([xyxy, [0, 0, 1, 1]]), dtype=torch.float32)
        parts = []
        for block in torch.split(probe_xyxy.to(self._device), _BOXES_PER_BLOCK):
            features, scores = fold_head.score(integrals, block)
            refined_xyxy = fold_head.refine(integrals, block)
            refined_scores = fold_head.score(integrals, refined_xyxy)[1]
            parts.append((scores, features.means.half(), refined_xyxy, refined_scores))
        names = ("probe_scores", "probe_features", "refined_xyxy", "refined_scores")
        columns = (torch.cat(column)[:-1] for column in zip(*parts, strict=True))
        outputs = dict(zip(names, columns, strict=True)) | {"xyxy": predictions.xyxy[is_listed]}
        outputs |= {
            "scores": predictions.objectness[is_listed],
            "features": predictions.means[is_listed].half(),
        }
        return {name: tensors.to_array(values) for name, values in outputs.items()}
