"""Train the compact network, one batch at a time."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers import AutoModel

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.models import hardware, hub, tensors
from cliquekit.vision.models.compact.batch import N_ORIENTATIONS, Batch
from cliquekit.vision.models.compact.loss import measure_loss
from cliquekit.vision.models.compact.muon import Kernel, Muon
from cliquekit.vision.models.compact.network import CompactNetwork
from cliquekit.vision.models.compact.params import BACKBONE, OptimiserParams

_LUMA = (0.299, 0.587, 0.114)
_OUTPUTS = ("locate", "classify")
_CORRECTIONS, _N_STEPS = "corrections", "n_steps"  # in the state, beside the weights


class Trainer:
    """Trains the compact network, and keeps a running average of its weights."""

    def __init__(
        self,
        n_classes: int,
        overlaps: Floats | None,
        device: str,
        params: OptimiserParams,
        seed: int,
    ) -> None:
        """Set up the network. `overlaps` is as for `suppress_boxes`."""
        self._params, self._device = params, hardware.pick_device(device)
        self._overlaps = None if overlaps is None else torch.tensor(overlaps, device=self._device)
        self.n_classes, self.is_on_gpu = n_classes, self._device.type != "cpu"
        self.n_steps = self._first_step = 0  # `_first_step` is the step at which this run began
        pretrained = hub.load_network(AutoModel, BACKBONE).timm_model
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network: Any = CompactNetwork(n_classes, pretrained)
        self._network = network.to(self._device, memory_format=torch.channels_last).train()
        self._averaged_network = copy.deepcopy(network).eval().requires_grad_(False)
        self._in_bfloat16 = hardware.has_bfloat16(self._device)
        _freeze_slow_layers(network)
        # A mirrored or turned object may look like one of another class, as arrows and digits do.
        # So each such orientation has a correction to the class layer, used only in training.
        shape = (N_ORIENTATIONS, *network.classify.weight.T.shape)
        self._corrections = nn.Parameter(torch.zeros(shape, device=self._device))
        self._adam = self._make_adam()
        self._head_muon, self._backbone_muon = self._make_muons()
        self._averaged_weights, self._trained_weights = (
            [values for values in module.state_dict().values() if values.is_floating_point()]
            for module in (self._averaged_network, network)
        )

    def _make_adam(self) -> torch.optim.AdamW:
        """Make the optimiser of all weights but the convolution kernels.

        Each group's `share` is its factor on the learning rate.
        """
        groups, params = defaultdict(list), self._params
        shares = {"stages": params.backbone_share} | dict.fromkeys(_OUTPUTS, params.output_share)
        for name, values in self._network.named_parameters():
            if values.requires_grad and values.ndim < 4:
                groups[shares.get(name.partition(".")[0], 1)].append(values)
        groups[params.correction_share].append(self._corrections)
        return torch.optim.AdamW(
            [{"params": values, "share": share} for share, values in groups.items()],
            betas=(0.9, 0.99),
            weight_decay=0,
            fused=True,
        )

    def _make_muons(self) -> list[Muon]:
        """Make two Muon optimisers: one for the head's kernels, and one for the backbone's."""
        head, backbone, params = [], [], self._params
        for name, weights in self._network.named_parameters():
            if weights.requires_grad and weights.ndim == 4:
                # Folding the batch norms has scaled each of the backbone's outputs differently, so
                # each gets a step in proportion to its weights.
                sizes = weights.detach().flatten(1).square().mean(dim=1, keepdim=True).sqrt()
                if name.startswith("stages"):
                    backbone.append(Kernel(weights, params.backbone_step * sizes))
                else:
                    head.append(Kernel(weights, torch.full_like(sizes, params.head_step)))
        return [
            Muon(kernels, decay, in_bfloat16=self._in_bfloat16)
            for kernels, decay in ((head, params.weight_decay), (backbone, 0))
        ]

    def take_step(self, batch: Batch, progress: float) -> None:
        """Take one optimiser step on a batch, and update the averaged weights.

        `progress` runs from 0 to 1 over the training, and sets the learning rate.
        """
        params, self.n_steps = self._params, self.n_steps + 1
        rate = params.rate * min((self.n_steps - self._first_step) / params.n_warm_up_steps, 1)
        rate *= min((1 - progress) / (1 - params.steady_share), 1)
        for group in self._adam.param_groups:
            group["lr"] = rate * group["share"]

        cells = self._network(self._tint_pixels(batch), in_bfloat16=self._in_bfloat16)
        orientations = torch.as_tensor(batch.orientations, device=self._device)
        corrections = self._corrections[orientations] * (orientations > 0)[:, None, None]
        # Centred corrections only shift evidence between classes, so crops of every orientation
        # still teach what an object is.
        corrections = corrections - corrections.mean(dim=2, keepdim=True)
        classify = self._network.classify
        logits = cells.features @ (classify.weight.T + corrections) + classify.bias
        loss = measure_loss(cells, logits, batch, params.loss)
        self._network.zero_grad()
        self._corrections.grad = None
        loss.backward()  # type: ignore[no-untyped-call]
        self._adam.step()
        self._head_muon.step(rate)
        self._backbone_muon.step(rate * min(self.n_steps / params.n_thawing_steps, 1))
        share = 1 / max(params.averaged_share * self.n_steps, 1)
        torch._foreach_lerp_(self._averaged_weights, self._trained_weights, share)

    def _tint_pixels(self, batch: Batch) -> Tensor:
        """Return the crops with their brightness, contrast and saturation changed by `tints`."""
        brightness, contrast, saturation = batch.tints.T[:, :, None, None]
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array(_LUMA)[:, None]
        means = batch.pixels[:, ::8, ::8].mean(axis=(1, 2, 3))[:, None, None]
        offsets, mixing = (
            torch.tensor(values, dtype=torch.float32, device=self._device)
            for values in (brightness * (1 - contrast) * means, brightness * contrast * mixing)
        )
        pixels = torch.as_tensor(batch.pixels, device=self._device).float()
        return torch.baddbmm(offsets, pixels.flatten(1, 2), mixing).clamp_(0, 255).view_as(pixels)

    def find_boxes(self, weights: Arrays, images: Sequence[Image.Image]) -> list[Detections]:
        """Detect in each image with these weights.

        A box's `features` are its logits for each class, and its score is the highest of them.
        """
        return [
            Detections(xyxy, logits.max(axis=1), logits.argmax(axis=1), logits)
            for xyxy, logits, _ in self._run_network(weights, images)
        ]

    def compute_scenes(self, weights: Arrays, images: Sequence[Image.Image]) -> Floats:
        """Return each image's scene, which is its mean features, under these weights."""
        return np.array([scene for *_, scene in self._run_network(weights, images)])

    def _run_network(self, weights: Arrays, images: Sequence[Image.Image]) -> Iterator[list[Any]]:
        """Yield each image's boxes, class logits and scene, from a network with these weights."""
        network = copy.deepcopy(self._averaged_network)
        network.load_state_dict(tensors.to_tensors(weights))
        for image in images:
            pixels = torch.tensor(np.asarray(image), device=self._device)
            yield [*map(tensors.to_array, network.find_boxes(pixels, self._overlaps))]

    def copy_weights(self) -> Arrays:
        """Return a copy of the averaged weights."""
        return _copy_arrays(self._averaged_network.state_dict())

    def load_weights(self, weights: Arrays) -> None:
        """Set both the trained and the averaged network to these weights."""
        for network in (self._network, self._averaged_network):
            network.load_state_dict(tensors.to_tensors(weights))

    def copy_state(self) -> Arrays:
        """Return what a later run needs to resume: weights, corrections and the number of steps.

        The optimisers' moments are left out, since they are soon learnt again.
        """
        state = self.copy_weights() | _copy_arrays({_CORRECTIONS: self._corrections})
        return state | {_N_STEPS: np.array(self.n_steps)}

    def load_state(self, state: Arrays) -> None:
        """Resume from what `copy_state` has returned."""
        weights = dict(state)
        self.n_steps = self._first_step = int(weights.pop(_N_STEPS))
        self._corrections.data.copy_(torch.tensor(weights.pop(_CORRECTIONS)))
        self.load_weights(weights)


def _freeze_slow_layers(network: CompactNetwork) -> None:
    """Freeze the stem and the depthwise convolutions.

    Their gradients would take most of a step on a CPU, and gain little.
    """
    network.stem.requires_grad_(False)
    for layer in network.stages.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.requires_grad_(False)
            if layer.stride != (1, 1):  # oneDNN has no quick backward pass for these in bfloat16
                hardware.keep_in_float32(layer)


def _copy_arrays(state: dict[str, Tensor]) -> Arrays:
    """Copy named tensors into NumPy arrays."""
    return {name: tensors.to_array(values).copy() for name, values in state.items()}
