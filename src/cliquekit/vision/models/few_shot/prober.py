"""The heads of all folds on one backbone, which also judge boxes that they are given."""

import numpy as np
import torch
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats
from cliquekit.vision.models import tensors
from cliquekit.vision.models.few_shot import head
from cliquekit.vision.models.few_shot.backbone import Backbone
from cliquekit.vision.models.sizes import resized

_LEAST_OBJECTNESS = 0.12  # of a box that is listed
_BLOCK = 1000


class Prober:
    def __init__(self, backbone: Backbone, folds: dict[int, Arrays], long_side: int) -> None:
        self._backbone, self._long_side, self._device = backbone, long_side, backbone.mean.device
        self._heads = {
            fold: head.Head({k: torch.tensor(v) for k, v in weights.items()}).to(self._device)
            for fold, weights in folds.items()
        }

    def probe(self, image: Image.Image, xyxy: Floats, fold: int) -> Arrays:
        """Detect with one fold's head, and score and refine the given boxes with it."""
        image, own = resized(image, self._long_side), self._heads[fold]
        span = [side / self._long_side for side in image.size]
        extent, weights = torch.tensor(span, device=self._device), dict(own.named_buffers())
        integrals = head.integral_maps(weights, self._backbone.maps_of(image), extent)
        found = own(integrals, span)
        is_listed = found.objectness > _LEAST_OBJECTNESS
        # A spare box keeps every batch from being empty.
        given = torch.tensor(np.vstack([xyxy, [0, 0, 1, 1]]), dtype=torch.float32)
        parts = []
        for block in torch.split(given.to(self._device), _BLOCK):
            features, scores = own.score(integrals, block)
            refined = own.refine(integrals, block)
            parts.append((scores, features.means.half(), refined, own.score(integrals, refined)[1]))
        names = ("probe_scores", "probe_features", "refined_xyxy", "refined_scores")
        columns = (torch.cat(each)[:-1] for each in zip(*parts, strict=True))
        outputs = dict(zip(names, columns, strict=True)) | {"xyxy": found.xyxy[is_listed]}
        outputs |= {
            "scores": found.objectness[is_listed],
            "features": found.means[is_listed].half(),
        }
        return {name: tensors.as_array(values) for name, values in outputs.items()}
