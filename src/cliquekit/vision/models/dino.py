"""DINOv2 (Oquab et al.): a map of patch features, in one pass whatever the number of boxes."""

from collections.abc import Sequence

import torch
from PIL import Image
from transformers import AutoModel

from cliquekit._io.archive import Arrays
from cliquekit.vision.models import hardware, hub, tensors

_LONG_SIDE = 392


class Dino:
    def __init__(self, name: str, device: str) -> None:
        self.model = hub.for_inference(hub.load_network(AutoModel, name), device)
        hardware.lower_precision(self.model)
        self._patch = self.model.config.patch_size

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        return tensors.run_batched(self.forward, [*map(self.prepare, images)], self.model.device)

    def prepare(self, image: Image.Image) -> torch.Tensor:
        return tensors.as_tensor(image, tensors.fitted_size(image, _LONG_SIDE, self._patch))

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        rows, columns = (side // self._patch for side in pixels.shape[2:])
        patches = self.model(pixel_values=pixels).last_hidden_state[:, -rows * columns :]
        unit = torch.nn.functional.normalize(patches, dim=-1)
        return {"patches": unit.reshape(len(pixels), rows, columns, -1).half()}
