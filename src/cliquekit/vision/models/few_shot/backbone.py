"""Compute an image's feature maps. DINOv2's tell what is there, and a ResNet's tell where."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import timm  # noqa: F401  (it builds the ResNet; importing here makes its absence a clear error)
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from cliquekit._io.archive import Arrays
from cliquekit.vision.models import hardware, hub, tensors
from cliquekit.vision.models.sizes import DENSITY_PIXELS

Networks = Sequence[Sequence[Any]]
"""The name and revision of DINOv2 and of the ResNet. A revision of None means the pinned one."""

_DINO_LAYERS = (6, 9, 12)
_N_MAPS = 4


class Backbone(nn.Module):
    """The frozen networks: DINOv2 and the early layers of a ResNet.

    `density` is the number of DINOv2's patches along 1,024 pixels. The networks run in bfloat16
    where the hardware supports that, unless `is_exact` is set.
    """

    def __init__(
        self, networks: Networks, density: int, device: str, *, is_exact: bool = False
    ) -> None:
        super().__init__()
        self.dino, wrapper = (
            _load_pretrained(name, revision, device) for name, revision in networks
        )
        resnet = wrapper.timm_model
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool)
        self.blocks = nn.ModuleList([resnet.layer1, resnet.layer2, resnet.layer3])
        self.networks = [(name, revision or hub.REVISIONS[name]) for name, revision in networks]
        self._density = density
        self._uses_bfloat16 = not is_exact and hardware.has_bfloat16(self.dino.device)
        self.mean, self.std = (
            nn.Buffer(255 * torch.tensor(values, dtype=torch.float32, device=self.dino.device))
            for values in tensors.IMAGENET
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return the feature maps of a (height, width, 3) uint8 image.

        Each map is (rows, columns, channels), and covers the whole image.
        """
        pixels = ((image.float() - self.mean) / self.std)[None].permute(0, 3, 1, 2)
        if not self._uses_bfloat16:
            return self._run_networks(pixels)
        with torch.autocast(pixels.device.type, torch.bfloat16):
            return [values.float() for values in self._run_networks(pixels)]

    def _run_networks(self, pixels: Tensor) -> list[Tensor]:
        """Return DINOv2's feature map and then the ResNet's three, for normalised pixels."""
        maps, hidden = [self._run_dino(pixels)], self.stem(pixels)
        for block in self.blocks:
            hidden = block(hidden)
            maps.append(hidden[0].permute(1, 2, 0))
        return maps

    def compute_maps(self, image: Image.Image) -> list[Tensor]:
        """Return the feature maps of a PIL image."""
        return self.forward(torch.from_numpy(np.array(image)).to(self.mean.device))

    def _run_dino(self, pixels: Tensor) -> Tensor:
        """Return DINOv2's feature map at the set density, with three of its layers concatenated."""
        patch = self.dino.config.patch_size
        rows, columns = (
            (side * self._density + DENSITY_PIXELS - 1) // DENSITY_PIXELS
            for side in pixels.shape[2:]
        )
        # Pooling first, since ONNX resizes without antialiasing.
        if (shrink_factor := DENSITY_PIXELS // (self._density * patch)) > 1:
            pixels = functional.avg_pool2d(pixels, shrink_factor)
        pixels = functional.interpolate(pixels, (rows * patch, columns * patch), mode="bilinear")
        hidden = self.dino(pixel_values=pixels, output_hidden_states=True).hidden_states
        layers = [functional.layer_norm(hidden[n], hidden[n].shape[2:]) for n in _DINO_LAYERS]
        return torch.cat(layers, dim=2)[0, 1:].reshape(rows, columns, -1)


def _load_pretrained(name: str, revision: str | None, device: str) -> Any:
    """Load a pretrained network onto the device, for inference."""
    model = hub.load_network(AutoModel, name, revision)
    return hub.prepare_for_inference(model, device).to(memory_format=torch.channels_last)


class QuantisedBackbone:
    """Runs the backbone, and quantises its maps to one byte a value for the cache."""

    def __init__(self, networks: Networks, density: int, device: str) -> None:
        self._backbone = Backbone(networks, density, device)

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        return [*map(self._compute_quantised_maps, images)]

    def _compute_quantised_maps(self, image: Image.Image) -> Arrays:
        """Return an image's maps as int8, each channel's step, and the networks' names."""
        arrays: Arrays = {"networks": np.array(json.dumps(self._backbone.networks))}
        for number, values in enumerate(self._backbone.compute_maps(image)):
            step = values.abs().amax(dim=(0, 1)).clamp(min=1e-6) / 127
            arrays[f"map{number}"] = tensors.to_array((values / step).round().to(torch.int8))
            arrays[f"step{number}"] = tensors.to_array(step)
        return arrays


def unpack_maps(arrays: Arrays) -> list[tuple[Tensor, Tensor]]:
    """Return each cached map as int8 values and each channel's step. Their product is the map."""
    return [
        (torch.from_numpy(arrays[f"map{n}"]), torch.from_numpy(arrays[f"step{n}"]))
        for n in range(_N_MAPS)
    ]
