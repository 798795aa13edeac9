"""Define the compact network: a MobileNetV4, a feature pyramid, and one head for all its levels."""

import math
from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from cliquekit._io.archive import Arrays
from cliquekit.vision.models import hardware, tensors
from cliquekit.vision.models.suppression import measure_ious, suppress_boxes

STRIDES = (8, 16, 32)
_ARCHITECTURE, _STAGE_WIDTHS = "mobilenetv4_conv_small", (64, 96, 960)
_WIDTH = 64
_SCENE_LEVEL = 1  # this level's features tell best whether an image has the training scale
_INITIAL_CHANCE = 0.01  # what the untrained head gives each class in each cell
_MAX_LOG_REACH = 4.5  # limits the log of the distance from a cell to its box's edge, in strides
_LEAST_LOGIT = -3.0  # a cell's box is a candidate only above this logit
_NMS_IOU = 0.55
_VOTING_IOU, _VOTING_POWER = 0.5, 3  # a candidate's weight grows with its score to that power


class Cells(NamedTuple):
    """What the head gives for each cell of each level. Coordinates are in pixels."""

    centres: Tensor  # (cells, 2)
    strides: Tensor  # (cells,)
    xyxy: Tensor  # (images, cells, 4)
    features: Tensor  # (images, cells, channels), from which `classify` reads the classes
    scenes: Tensor  # (images, channels): the mean features, by which `detect` chooses a zoom


def _make_convolution(n_inputs: int, side: int) -> nn.Sequential:
    """Make a convolution with a square kernel of this side, followed by batch norm and ReLU."""
    convolution = nn.Conv2d(n_inputs, _WIDTH, side, padding=side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(_WIDTH), nn.ReLU(inplace=True))


def _fold_batch_norms(part: Any) -> Any:
    """Merge each of timm's batch norms into the convolution before it, and return the module.

    That is quicker, and pretrained statistics serve better than those of a few crops.
    """
    for unit in [module for module in part.modules() if hasattr(module, "bn")]:
        unit.conv, unit.bn = nn.utils.fuse_conv_bn_eval(unit.conv, unit.bn), unit.bn.act
    return part


class CompactNetwork(nn.Module):
    def __init__(self, n_classes: int, pretrained: Any = None) -> None:
        """Build the network on timm's `pretrained` model, or else on one with random weights."""
        super().__init__()
        trunk = pretrained or timm.create_model(_ARCHITECTURE)
        parts = [_fold_batch_norms(part.eval()) for part in trunk.blocks]
        first_convolution = nn.utils.fuse_conv_bn_eval(trunk.conv_stem.eval(), trunk.bn1.eval())
        self.stem = nn.Sequential(first_convolution, nn.ReLU(inplace=True), parts[0])
        self.stages = nn.ModuleList([parts[1], parts[2], nn.Sequential(*parts[3:])])
        self.laterals = nn.ModuleList(_make_convolution(width, 1) for width in _STAGE_WIDTHS)
        self.merges = nn.ModuleList(_make_convolution(_WIDTH, 3) for _ in STRIDES)
        self.tower = nn.Conv2d(_WIDTH, 2 * _WIDTH, 3, padding=1, bias=False)
        self.tower_norms = nn.ModuleList(nn.BatchNorm2d(2 * _WIDTH) for _ in STRIDES)
        self.locate, self.classify = nn.Linear(_WIDTH, 4), nn.Linear(_WIDTH, n_classes)
        for layer, bias in ((self.locate, math.log(2)), (self.classify, math.log(_INITIAL_CHANCE))):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.constant_(layer.bias, bias)
        mean, std = (255 * torch.tensor(values) for values in tensors.IMAGENET)
        self.mean, self.std = nn.Buffer(mean), nn.Buffer(std)

    def forward(self, pixels: Tensor, *, in_bfloat16: bool = False) -> Cells:
        """Predict each cell's box and class features, from (images, height, width, 3) pixels.

        Their values run from 0 to 255.
        """
        # Permuted first, since ONNX Runtime broadcasts slowly along a short last axis.
        planes = (pixels.permute(0, 3, 1, 2) - self.mean[:, None, None]) / self.std[:, None, None]
        with torch.autocast(pixels.device.type, torch.bfloat16, enabled=in_bfloat16):
            laterals = self._run_backbone(planes)
            levels = self._run_pyramid(laterals)
        # The rest runs in float32, since bfloat16 is too coarse for box corners.
        hidden = torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], 1).float()
        grids = [_locate_cells(level) for level in levels]
        strides = torch.cat(
            [
                torch.full_like(grid[:, 0], stride)
                for grid, stride in zip(grids, STRIDES, strict=True)
            ]
        )
        centres = torch.cat(grids) * strides[:, None]
        box_features, class_features = hidden.chunk(2, dim=2)
        reach = self.locate(box_features).clamp(max=_MAX_LOG_REACH).exp() * strides[:, None]
        xyxy = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=2)
        scenes = laterals[_SCENE_LEVEL].detach().mean(dim=(2, 3))
        return Cells(centres, strides, xyxy, class_features, scenes)

    def _run_backbone(self, pixels: Tensor) -> list[Tensor]:
        """Return the backbone's three feature maps, finest first, projected to the same width."""
        hidden, laterals = self.stem(pixels), []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            laterals.append(lateral(hidden := stage(hidden)))
        return laterals

    def _run_pyramid(self, laterals: list[Tensor]) -> list[Tensor]:
        """Merge the feature maps from coarse to fine, and run the head's shared layer on each."""
        merged = [self.merges[-1](laterals[-1])]
        for number in reversed(range(len(laterals) - 1)):
            coarse, fine = functional.interpolate(merged[0], scale_factor=2), laterals[number]
            merged.insert(
                0, self.merges[number](fine + coarse[..., : fine.shape[2], : fine.shape[3]])
            )
        pairs = zip(self.tower_norms, merged, strict=True)
        return [functional.relu(norm(self.tower(level))) for norm, level in pairs]

    def find_boxes(self, image: Tensor, overlaps: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Detect in one image, and return the boxes after NMS, their class logits, and the scene.

        The boxes run from 0 to 1, best first. The scene is the image's mean features. `overlaps`
        is as for `suppress_boxes`.
        """
        cells = self(image[None].float())
        logits = self.classify(cells.features[0])
        is_candidate = logits.amax(dim=1) > _LEAST_LOGIT
        size = torch.stack(
            [image.new_full((), image.shape[n], dtype=torch.float32) for n in (1, 0)]
        )
        xyxy, logits = cells.xyxy[0][is_candidate] / size.repeat(2), logits[is_candidate]
        xyxy, scores = xyxy.clamp(0, 1), logits.amax(dim=1).sigmoid()
        best_rows = suppress_boxes(xyxy, scores, logits, _NMS_IOU, overlaps)
        # Each kept box becomes the weighted mean of the candidates that overlap it. Some boxes then
        # coincide, so NMS runs again.
        ious = measure_ious(xyxy[best_rows], xyxy)
        votes = torch.where(ious > _VOTING_IOU, ious.square() * scores**_VOTING_POWER, 0)
        if overlaps is not None:  # a rider's candidates must not pull at the horse's box
            classes = logits.argmax(dim=1)
            votes = torch.where(overlaps[classes[best_rows]].index_select(1, classes) > 0, 0, votes)
        means = votes @ xyxy / votes.sum(dim=1, keepdim=True).clamp(min=1e-9)
        kept_rows = suppress_boxes(means, scores[best_rows], logits[best_rows], _NMS_IOU, overlaps)
        return means[kept_rows], logits[best_rows][kept_rows], cells.scenes[0]


def _locate_cells(level: Tensor) -> Tensor:
    """Return the x and y of each cell's centre, in strides, row by row."""
    down, across = (torch.arange(side, device=level.device) + 0.5 for side in level.shape[2:])
    return torch.stack(torch.meshgrid(down, across, indexing="ij")[::-1], dim=2).flatten(0, 1)


class CompactDetector(nn.Module):
    """The trained network with its calibration: what `detect` runs, and what is exported."""

    def __init__(self, weights: Arrays, learnt: list[int], cuts: list[float], device: str) -> None:
        """Load the weights.

        `learnt` maps each of the head's classes to its number among all the model's classes, by
        which `cuts` is indexed.
        """
        super().__init__()
        state = tensors.to_tensors(weights)
        self.calibration = nn.Buffer(state.pop("calibration"))
        self.overlaps: Tensor | None
        self.register_buffer("overlaps", state.pop("overlaps", None))
        del state["scenes"]
        self.network = CompactNetwork(len(learnt))
        self.network.load_state_dict(state)
        self.learnt, self.cuts = nn.Buffer(torch.tensor(learnt)), nn.Buffer(torch.tensor(cuts))
        self.to(hardware.pick_device(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.eval().requires_grad_(False)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """Detect in a uint8 image. Return `xyxy`, `scores`, `classes`, `present` and the scene."""
        xyxy, logits, scene = self.network.find_boxes(image.to(self.cuts.device), self.overlaps)
        scores, classes = tensors.score_boxes(logits.amax(dim=1), logits, self.calibration)
        is_listed = scores >= tensors.LEAST_SCORE
        xyxy, scores, classes = xyxy[is_listed], scores[is_listed], self.learnt[classes[is_listed]]
        return xyxy, scores, classes, scores >= self.cuts[classes], scene

    def run(self, pixels: Any) -> list[Any]:
        """Call `forward` on a NumPy image, and return its outputs as NumPy arrays."""
        return [*map(tensors.to_array, self(torch.tensor(pixels)))]
