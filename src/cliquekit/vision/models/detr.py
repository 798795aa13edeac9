"""Propose boxes with a Hugging Face detector, such as DETR (Carion et al.).

Its class names are not used.
"""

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
_EPSILON = 1e-5  # the epsilon of DETR's batch norms


class PretrainedDetector:
    """A Hugging Face object detector that serves as a proposer."""

    def __init__(self, name: str, device: str) -> None:
        model = hub.load_network(AutoModelForObjectDetection, name)
        _fold_batch_norms(model)
        # Convolutions run faster in this layout, with the same result.
        self.model = hub.prepare_for_inference(model, device).to(memory_format=torch.channels_last)
        hardware.lower_precision(self.model.base_model)
        processor = hub.load_pretrained(AutoImageProcessor, name)
        self._normalisation = tensors.Normalisation((0, 0, 0), (1, 1, 1))
        if processor.do_normalize:
            self._normalisation = tensors.Normalisation(processor.image_mean, processor.image_std)
        # Some detectors, such as RT-DETR, take one size only.
        width, height = processor.size.get("width"), processor.size.get("height")
        self._fixed_size = (width, height) if width and height else None

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        """Return each image's proposals: `xyxy` from 0 to 1, `objectness` and class `entropy`."""
        outputs = tensors.run_batched(self.forward, [*map(self.prepare, images)], self.model.device)
        return [output | {"xyxy": boxes.from_centres(output["xyxy"])} for output in outputs]

    def prepare(self, image: Image.Image) -> torch.Tensor:
        """Resize and normalise an image for the network."""
        size = self._fixed_size or tensors.compute_scaled_size(image, _LONG_SIDE)
        size = (max(size[0], 32), max(size[1], 32))  # the backbone needs at least one cell
        return tensors.to_input_tensor(image, size, self._normalisation, Image.Resampling.BILINEAR)

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        """Run the detector on a batch. Despite its key, `xyxy` holds centres and sizes here."""
        output = self.model(pixel_values=pixels)
        logits, n_classes = output.logits, self.model.config.num_labels
        if logits.shape[-1] > n_classes:  # a softmax, whose last class is "no object"
            objectness = 1 - logits.softmax(dim=-1)[..., -1]
        else:
            objectness = logits.amax(dim=-1).sigmoid()
        entropy = tensors.compute_entropy(logits[..., :n_classes])
        return {"xyxy": output.pred_boxes, "objectness": objectness, "entropy": entropy}


@torch.no_grad()
def _fold_batch_norms(model: torch.nn.Module) -> None:
    """Merge each frozen batch norm into the convolution before it, in place.

    The result is the same, with fewer passes over the feature maps.
    """
    for parent in list(model.modules()):
        for (_, previous), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(previous, torch.nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                statistics = norm.running_mean, norm.running_var, _EPSILON, norm.weight, norm.bias
                previous.weight, previous.bias = fuse_conv_bn_weights(
                    previous.weight, previous.bias, *statistics
                )
                setattr(parent, name, torch.nn.Identity())
