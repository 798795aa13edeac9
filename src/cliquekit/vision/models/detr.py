"""A Hugging Face detector, such as DETR (Carion et al.), as a proposer. Class names go unused."""

from collections.abc import Sequence
from itertools import pairwise

import timm  # noqa: F401  (DETR's backbone needs it; importing here makes its absence a clear error)
import torch
from PIL import Image
from torch.nn.utils.fusion import fuse_conv_bn_weights
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.models import hardware, hub, tensors

_LONG_SIDE = 500
_EPSILON = 1e-5  # of DETR's batch norms


class PretrainedDetector:
    def __init__(self, name: str, device: str) -> None:
        model = hub.load_network(AutoModelForObjectDetection, name)
        _fold_batch_norms(model)
        # Convolutions run faster in this layout, with the same result.
        self.model = hub.for_inference(model, device).to(memory_format=torch.channels_last)
        hardware.lower_precision(self.model.base_model)
        processor = hub.load_pretrained(AutoImageProcessor, name)
        self._normalisation = tensors.Normalisation((0, 0, 0), (1, 1, 1))
        if processor.do_normalize:
            self._normalisation = tensors.Normalisation(processor.image_mean, processor.image_std)
        # Some detectors, such as RT-DETR, take one size only.
        width, height = processor.size.get("width"), processor.size.get("height")
        self._fixed_size = (width, height) if width and height else None

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        found = tensors.run_batched(self.forward, [*map(self.prepare, images)], self.model.device)
        return [each | {"xyxy": boxes.from_centres(each["xyxy"])} for each in found]

    def prepare(self, image: Image.Image) -> torch.Tensor:
        size = self._fixed_size or tensors.fitted_size(image, _LONG_SIDE)
        size = (max(size[0], 32), max(size[1], 32))  # one cell of the backbone's map
        return tensors.as_tensor(image, size, self._normalisation, Image.Resampling.BILINEAR)

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        output = self.model(pixel_values=pixels)
        logits, n_classes = output.logits, self.model.config.num_labels
        if logits.shape[-1] > n_classes:  # a softmax, whose last class is "no object"
            objectness = 1 - logits.softmax(dim=-1)[..., -1]
        else:
            objectness = logits.amax(dim=-1).sigmoid()
        entropy = tensors.entropy(logits[..., :n_classes])
        return {"xyxy": output.pred_boxes, "objectness": objectness, "entropy": entropy}


@torch.no_grad()
def _fold_batch_norms(model: torch.nn.Module) -> None:
    """Into the convolution before each, as in a ResNet. That saves passes over the maps."""
    for parent in list(model.modules()):
        for (_, before), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(before, torch.nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                statistics = norm.running_mean, norm.running_var, _EPSILON, norm.weight, norm.bias
                before.weight, before.bias = fuse_conv_bn_weights(
                    before.weight, before.bias, *statistics
                )
                setattr(parent, name, torch.nn.Identity())
