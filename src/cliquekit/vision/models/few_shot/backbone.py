"""Feature maps of an image. DINOv2 says what is there, and a ResNet's early layers say where."""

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
from cliquekit.vision.models.sizes import PATCHES_PER

Networks = Sequence[Sequence[Any]]
"""The name and the revision of the transformer and of the ResNet. None is the pinned one."""

_DINO_LAYERS = (6, 9, 12)
_N_MAPS = 4


class Backbone(nn.Module):
    """`density` is the number of the transformer's patches along 1,024 pixels.

    It runs in bfloat16 where the hardware has that, unless it must be exact.
    """

    def __init__(
        self, networks: Networks, density: int, device: str, *, is_exact: bool = False
    ) -> None:
        super().__init__()
        self.dino, wrapper = (_pretrained(name, revision, device) for name, revision in networks)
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
        """From (height, width, 3) bytes to maps of (rows, columns, channels) that cover them."""
        pixels = ((image.float() - self.mean) / self.std)[None].permute(0, 3, 1, 2)
        if not self._uses_bfloat16:
            return self._run_networks(pixels)
        with torch.autocast(pixels.device.type, torch.bfloat16):
            return [each.float() for each in self._run_networks(pixels)]

    def _run_networks(self, pixels: Tensor) -> list[Tensor]:
        maps, hidden = [self._patches(pixels)], self.stem(pixels)
        for block in self.blocks:
            hidden = block(hidden)
            maps.append(hidden[0].permute(1, 2, 0))
        return maps

    def maps_of(self, image: Image.Image) -> list[Tensor]:
        return self.forward(torch.from_numpy(np.array(image)).to(self.mean.device))

    def _patches(self, pixels: Tensor) -> Tensor:
        patch = self.dino.config.patch_size
        rows, columns = (
            (side * self._density + PATCHES_PER - 1) // PATCHES_PER for side in pixels.shape[2:]
        )
        # Pooling first, since ONNX resizes without antialiasing.
        if (shrinking := PATCHES_PER // (self._density * patch)) > 1:
            pixels = functional.avg_pool2d(pixels, shrinking)
        pixels = functional.interpolate(pixels, (rows * patch, columns * patch), mode="bilinear")
        hidden = self.dino(pixel_values=pixels, output_hidden_states=True).hidden_states
        layers = [functional.layer_norm(hidden[n], hidden[n].shape[2:]) for n in _DINO_LAYERS]
        return torch.cat(layers, dim=2)[0, 1:].reshape(rows, columns, -1)


def _pretrained(name: str, revision: str | None, device: str) -> Any:
    model = hub.load_network(AutoModel, name, revision)
    return hub.for_inference(model, device).to(memory_format=torch.channels_last)


class PackedMaps:
    """The network of the stage that caches a view's maps, in one byte a value."""

    def __init__(self, networks: Networks, density: int, device: str) -> None:
        self._backbone = Backbone(networks, density, device)

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        return [*map(self._packed, images)]

    def _packed(self, image: Image.Image) -> Arrays:
        arrays: Arrays = {"networks": np.array(json.dumps(self._backbone.networks))}
        for number, values in enumerate(self._backbone.maps_of(image)):
            step = values.abs().amax(dim=(0, 1)).clamp(min=1e-6) / 127
            arrays[f"map{number}"] = tensors.as_array((values / step).round().to(torch.int8))
            arrays[f"step{number}"] = tensors.as_array(step)
        return arrays


def unpack_maps(arrays: Arrays) -> list[tuple[Tensor, Tensor]]:
    """Return each map's bytes, and for each channel the step that they count."""
    return [
        (torch.from_numpy(arrays[f"map{n}"]), torch.from_numpy(arrays[f"step{n}"]))
        for n in range(_N_MAPS)
    ]
