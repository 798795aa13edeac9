"""Segment the object in a box or at a point, with SAM 2.1."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from transformers import Sam2Model

from cliquekit.vision.arrays import Bools
from cliquekit.vision.models import hardware, hub, tensors

_SIDE = 1024

Embedding = list[torch.Tensor]


class Sam:
    def __init__(self, name: str, device: str) -> None:
        self._model = hub.prepare_for_inference(hub.load_network(Sam2Model, name), device)
        hardware.lower_precision(self._model.vision_encoder)

    def embed(self, image: Image.Image) -> Embedding:
        """Encode an image.

        This is the slow part, and it serves every later prompt in that image.
        """
        pixels = tensors.to_input_tensor(
            image, (_SIDE, _SIDE), resampling=Image.Resampling.BILINEAR
        )
        return list(self._model.get_image_embeddings(pixels[None].to(self._model.device)))

    def segment_point(self, embedding: Embedding, x: float, y: float) -> Bools:
        """Return three candidate masks for the object at a point, the likeliest first.

        The point runs from 0 to 1, and each mask covers the whole image.
        """
        point = torch.tensor([[[[x * _SIDE, y * _SIDE]]]], device=self._model.device)
        output = self._model(image_embeddings=embedding, input_points=point, multimask_output=True)
        logits = functional.interpolate(output.pred_masks[0], (_SIDE, _SIDE), mode="bilinear")
        return tensors.to_array(logits[0, output.iou_scores[0, 0].argsort(descending=True)] > 0)

    def segment_box_with_click(
        self,
        embedding: Embedding,
        xyxy: Sequence[float],
        point: Sequence[float],
        *,
        is_inside: bool,
    ) -> Bools:
        """Return the mask of a box's object, corrected by a click inside or outside the object.

        The box and the point run from 0 to 1, and the mask covers the whole image.
        """
        device = self._model.device
        output = self._model(
            image_embeddings=embedding,
            input_boxes=_SIDE * torch.tensor([[xyxy]], device=device),
            input_points=_SIDE * torch.tensor([[[point]]], device=device),
            input_labels=torch.tensor([[[int(is_inside)]]], device=device),
            multimask_output=False,
        )
        logits = functional.interpolate(output.pred_masks[0], (_SIDE, _SIDE), mode="bilinear")
        return tensors.to_array(logits[0, 0] > 0)

    def segment_box(
        self, embedding: Embedding, xyxy: Sequence[float], width: int, height: int
    ) -> tuple[Bools, tuple[int, int]]:
        """Return the mask of a box's object, cropped to the box, and the crop's top left corner.

        The box is in the pixels of an image of this width and height. If SAM finds nothing, the
        mask fills the box.
        """
        size = np.array([width, height] * 2)
        prompt = torch.tensor([[(xyxy / size * _SIDE).tolist()]], device=self._model.device)
        # Ask for one mask. The union of several would rightly join a rider to a bicycle, but also a
        # spoon to its bowl.
        output = self._model(image_embeddings=embedding, input_boxes=prompt, multimask_output=False)
        logits = Image.fromarray(tensors.to_array(output.pred_masks[0, 0, 0].float()))
        corners = np.hstack([np.floor(xyxy[:2]), np.ceil(xyxy[2:])]).clip(0, size).astype(int)
        left, top, right, bottom = corners.tolist()
        x1, y1, x2, y2 = corners / size * logits.width
        part = logits.resize(
            (right - left, bottom - top), Image.Resampling.BICUBIC, (x1, y1, x2, y2)
        )
        mask = np.asarray(part) > 0
        return mask if mask.any() else ~mask, (left, top)
