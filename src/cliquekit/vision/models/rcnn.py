"""Propose boxes with Faster R-CNN's region proposal network, as in section 4.1 of Rao et al."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision.models import detection
from torchvision.ops import FrozenBatchNorm2d
from torchvision.transforms import functional

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError
from cliquekit.vision import boxes
from cliquekit.vision.models import hardware, hub, tensors

# Smaller images and fewer proposals than torchvision's defaults, which saves time on a CPU.
_SETTINGS = {"min_size": 600, "max_size": 1000, "rpn_post_nms_top_n_test": 300}


class RegionProposals:
    """A proposer that runs torchvision's Faster R-CNN, with its COCO weights or those of a file."""

    def __init__(self, weights_file: Path | None, device: str) -> None:
        self._device = hardware.pick_device(device)
        model = _build_faster_rcnn(_load_weights(weights_file), weights_file)
        self._model = hub.prepare_for_inference(model, device)

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        return [self._propose(image) for image in images]

    def _propose(self, image: Image.Image) -> Arrays:
        """Return an image's proposals: `xyxy` from 0 to 1, `objectness` and class `entropy`."""
        model, rpn, heads = self._model, self._model.rpn, self._model.roi_heads
        batch, _ = model.transform([functional.to_tensor(image).to(self._device)])
        pyramid = model.backbone(batch.tensors)
        # The network's forward pass discards the objectness, so its steps are repeated here.
        levels = list(pyramid.values())
        logits, offsets = rpn.head(levels)
        n_anchors = [level[0].numel() for level in logits]
        logits, offsets = detection.rpn.concat_box_prediction_layers(logits, offsets)
        xyxy = rpn.box_coder.decode(offsets, rpn.anchor_generator(batch, levels)).view(1, -1, 4)
        regions, objectness = rpn.filter_proposals(xyxy, logits, batch.image_sizes, n_anchors)
        region_features = heads.box_roi_pool(pyramid, regions, batch.image_sizes)
        class_logits, _ = heads.box_predictor(heads.box_head(region_features))
        entropy = tensors.compute_entropy(class_logits[:, 1:])  # class 0 is the background
        height, width = batch.image_sizes[0]
        return {
            "xyxy": boxes.from_pixels(tensors.to_array(regions[0]), width, height),
            "objectness": tensors.to_array(objectness[0]),
            "entropy": tensors.to_array(entropy),
        }


def _load_weights(file: Path | None) -> Any:
    """Read a state dict from the file or, without one, download torchvision's COCO weights."""
    if file is None:
        published = detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1
        with hub.explain_fetch_errors(
            "fasterrcnn", f"fetch {published.url} and pass that file as --proposer"
        ):
            return published.get_state_dict(progress=False, check_hash=True, weights_only=True)
    with file.open("rb") as stream:
        try:
            checkpoint = torch.load(stream, map_location="cpu", weights_only=True)
        except (EOFError, OSError, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(f"{file}: not a plain state dict saved by torch.save") from error
    return checkpoint.get("model", checkpoint) if isinstance(checkpoint, dict) else checkpoint


@torch.random.fork_rng(devices=[])  # initialising layers must not advance the caller's generator
def _build_faster_rcnn(weights: Any, file: Path | None) -> Any:
    """Build a Faster R-CNN with these weights. `file` is their source; None means torchvision."""
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet50", weights=None, norm_layer=FrozenBatchNorm2d
    )
    try:
        n_classes = len(weights["roi_heads.box_predictor.cls_score.bias"])
        model = detection.FasterRCNN(backbone, n_classes, **_SETTINGS)
        model.load_state_dict(weights)
    except (KeyError, RuntimeError, TypeError) as error:
        raise InputError(
            f"{file}: not the weights of torchvision's fasterrcnn_resnet50_fpn"
        ) from error
    for layer in model.modules():
        if file is None and isinstance(layer, FrozenBatchNorm2d):
            layer.eps = 0.0  # as the published weights were trained
    return model
