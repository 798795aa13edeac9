"""SAM 2.1: the masks that a point in an image may stand for."""

import torch
from PIL import Image
from torch.nn import functional
from transformers import Sam2Model

from cliquekit.vision.arrays import Mask
from cliquekit.vision.models import hub, tensors

_SIDE = 1024

Embedding = list[torch.Tensor]


class Sam:
    def __init__(self, name: str, device: str) -> None:
        self._model = hub.for_inference(hub.load_pretrained(Sam2Model, name), device)

    def embed(self, image: Image.Image) -> Embedding:
        """The slow part, which serves every point in the image."""
        pixels = tensors.as_tensor(image, (_SIDE, _SIDE), resampling=Image.Resampling.BILINEAR)
        return list(self._model.get_image_embeddings(pixels[None].to(self._model.device)))

    def masks_at(self, embedding: Embedding, x: float, y: float) -> Mask:
        """Three masks over the whole image, likeliest first. The point runs from 0 to 1."""
        point = torch.tensor([[[[x * _SIDE, y * _SIDE]]]], device=self._model.device)
        found = self._model(image_embeddings=embedding, input_points=point, multimask_output=True)
        logits = functional.interpolate(found.pred_masks[0], (_SIDE, _SIDE), mode="bilinear")
        return tensors.as_array(logits[0, found.iou_scores[0, 0].argsort(descending=True)] > 0)
