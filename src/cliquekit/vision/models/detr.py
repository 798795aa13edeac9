"""DETR (Carion et al.) as a proposer, and its ResNet as an embedder. Its class names go unused."""

from typing import NamedTuple

import timm  # noqa: F401  (DETR's backbone needs it; importing here makes its absence a clear error)
import torch
from PIL import Image
from torchvision import ops
from transformers import AutoModelForObjectDetection

from cliquekit.vision.models import hub
from cliquekit.vision.models.tensors import as_input, box_means
from cliquekit.vision.parts import Floats, Proposals

_LONG_SIDE = 500
_NMS_IOU = 0.5
_BOXES_PER_IMAGE = 20


class _Pass(NamedTuple):
    image: Image.Image
    boxes: torch.Tensor  # (100, 4) centre and size, from 0 to 1
    objectness: torch.Tensor
    resnet_map: torch.Tensor


class Detr:
    def __init__(self, name: str, device: str) -> None:
        self._model = hub.load_pretrained(
            AutoModelForObjectDetection, name, hub.pick_device(device)
        )
        self._last_pass: _Pass | None = None

    def propose(self, image: Image.Image) -> Proposals:
        _, boxes, objectness, _ = self._run(image)
        size = boxes.new_tensor(image.size * 2)
        xyxy = ops.box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1) * size
        # At least one pixel each way, so that no box is empty.
        xyxy[:, :2] = torch.minimum(xyxy[:, :2], size[:2] - 1)
        xyxy[:, 2:] = torch.maximum(xyxy[:, 2:], xyxy[:, :2] + 1)
        kept = ops.nms(xyxy, objectness, _NMS_IOU)[:_BOXES_PER_IMAGE]
        return Proposals(xyxy[kept].cpu().numpy(), objectness[kept].cpu().numpy())

    def embed(self, image: Image.Image, xyxy: Floats) -> Floats:
        return box_means(self._run(image).resnet_map, xyxy, image.size)

    def _run(self, image: Image.Image) -> _Pass:
        """Run the network, once for both roles."""
        if self._last_pass is None or self._last_pass.image is not image:
            maps: list[torch.Tensor] = []
            # The model does not return its backbone's map, so catch it on its way in.
            projection = self._model.model.input_projection
            with projection.register_forward_pre_hook(lambda _, inputs: maps.append(inputs[0])):
                output = self._model(
                    pixel_values=as_input(image, _LONG_SIDE).to(self._model.device)
                )
            objectness = (
                1 - output.logits[0].softmax(dim=-1)[:, -1]
            )  # the last class is "no object"
            self._last_pass = _Pass(image, output.pred_boxes[0], objectness, maps[0][0])
        return self._last_pass
