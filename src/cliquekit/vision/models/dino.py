"""Compute DINOv2's patch features (Oquab et al.), in one pass however many boxes an image has."""

from collections.abc import Sequence

import torch
from PIL import Image
from transformers import AutoModel

from cliquekit._io.archive import Arrays
from cliquekit.vision.models import hardware, hub, tensors

_LONG_SIDE = 392


class Dino:
    def __init__(self, name: str, device: str) -> None:
        self.model = hub.prepare_for_inference(hub.load_network(AutoModel, name), device)
        hardware.lower_precision(self.model)
        self._patch = self.model.config.patch_size

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        """Return each image's `patches`: unit vectors, as (rows, columns, channels)."""
        return tensors.run_batched(self.forward, [*map(self.prepare, images)], self.model.device)

    def prepare(self, image: Image.Image) -> torch.Tensor:
        """Resize an image to a whole number of patches, and normalise it."""
        return tensors.to_input_tensor(
            image, tensors.compute_scaled_size(image, _LONG_SIDE, self._patch)
        )

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return the patch features of a batch as unit vectors, in half precision."""
        rows, columns = (side // self._patch for side in pixels.shape[2:])
        patches = self.model(pixel_values=pixels).last_hidden_state[:, -rows * columns :]
        unit_vectors = torch.nn.functional.normalize(patches, dim=-1)
        return {"patches": unit_vectors.reshape(len(pixels), rows, columns, -1).half()}
