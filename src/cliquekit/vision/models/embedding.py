"""Embed image crops with a timm or Hugging Face backbone, and save and load trained embeddings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from cliquekit._io.archive import Arrays, check_replaceable, read_archive, write_archive
from cliquekit._io.errors import InputError
from cliquekit.vision.arrays import Floats
from cliquekit.vision.models import hub, tensors

_KIND, _VERSION = "embedding model", 1
# ResNets take any size, and this one costs a third of their usual one. Other backbones get the size
# that they were trained at.
_RESNET_SIDE = 128
_MAX_SIDE = 4096
_BATCH_SIZE = 32


class Embedding(torch.nn.Module):
    """A network that turns crops into vectors: a backbone and, once trained, a linear head."""

    def __init__(self, backbone_name: str) -> None:
        super().__init__()
        self.backbone_name = backbone_name
        name = _resolve_hub_name(backbone_name)
        model = hub.load_network(AutoModel, name)
        # CLIP-like models also have a text part.
        self.backbone = getattr(model, "vision_model", model)
        self.head: torch.nn.Module = torch.nn.Identity()
        self.side, normalisation = _read_input_format(hub.load_pretrained(AutoImageProcessor, name))
        config = self.backbone.config
        if getattr(config, "architecture", config.model_type).startswith("resnet"):
            self.side = _RESNET_SIDE
        self._mean, self._std = (torch.tensor(x)[:, None, None] for x in normalisation)
        parameters = " ".join(name for name, _ in self.backbone.named_parameters())
        self._has_class_token = "cls_token" in parameters or "class_embedding" in parameters

    def cut_crops(self, image: Image.Image, xyxy: Floats) -> NDArray[np.uint8]:
        """Cut out boxes, which run from 0 to 1, as (k, side, side, 3) squares."""
        size, corners = (self.side, self.side), np.clip(xyxy, 0, 1) * np.tile(image.size, 2)
        return np.array([image.resize(size, box=tuple(box)) for box in corners.tolist()])

    def run_backbone(self, crops: NDArray[np.uint8]) -> torch.Tensor:
        """Return the backbone's unit vector for each crop. Gradients can flow through it."""
        pixels = torch.from_numpy(crops).to(self.backbone.device).permute(0, 3, 1, 2) / 255
        output = self.backbone(pixel_values=(pixels - self._mean.to(pixels)) / self._std.to(pixels))
        hidden = output.last_hidden_state
        if self.backbone.config.model_type == "timm_wrapper":
            pooled = output.pooler_output
        elif hidden.ndim == 4:
            pooled = hidden.mean(dim=(2, 3))
        else:  # avoid the pooler, which classifiers' checkpoints leave untrained
            pooled = hidden[:, 0] if self._has_class_token else hidden.mean(dim=1)
        return torch.nn.functional.normalize(pooled.float(), dim=-1)

    @torch.no_grad()
    def run_backbone_in_batches(self, crops: NDArray[np.uint8]) -> torch.Tensor:
        """Return the backbone's unit vector for each crop, in batches and without gradients."""
        starts = range(0, len(crops), _BATCH_SIZE)
        return torch.cat(
            [self.run_backbone(crops[start : start + _BATCH_SIZE]) for start in starts]
        )

    def embed_boxes(self, image: Image.Image, xyxy: Floats) -> Floats:
        """Return a feature vector for each box of an image. Corners run from 0 to 1."""
        return tensors.to_array(
            self.head(self.run_backbone_in_batches(self.cut_crops(image, xyxy))).half()
        )

    def copy_trained_weights(self) -> Arrays:
        """Copy the weights that are being trained.

        The frozen ones equal the published backbone's, so they need not be stored.
        """
        trained = ((n, weight) for n, weight in self.named_parameters() if weight.requires_grad)
        return {name: tensors.to_array(weight).copy() for name, weight in trained}

    def load_trained_weights(self, weights: Arrays) -> None:
        """Load trained weights, and add the linear head if there is none yet."""
        n_outputs, n_inputs = weights["head.weight"].shape
        if isinstance(self.head, torch.nn.Identity):
            self.head = make_empty_linear(n_inputs, n_outputs, torch.device("cpu"))
        state = {name: torch.from_numpy(weight) for name, weight in weights.items()}
        if unknown_keys := self.load_state_dict(state, strict=False).unexpected_keys:
            raise KeyError(unknown_keys[0])


def make_empty_linear(n_inputs: int, n_outputs: int, device: torch.device) -> torch.nn.Linear:
    """Make an uninitialised linear layer, for weights to be loaded into.

    Random initialisation would advance the caller's random generator.
    """
    return torch.nn.Linear(n_inputs, n_outputs, device="meta").to_empty(device=device)


def save_embedding(embedding: Embedding, path: Path, notes: Mapping[str, Any]) -> None:
    """Write an embedding's trained weights to a file, with `notes` in its header."""
    header = {"backbone": embedding.backbone_name, "side": embedding.side, **notes}
    write_archive(path, _KIND, _VERSION, header, embedding.copy_trained_weights())


def check_destination(path: Path) -> None:
    """Raise an error if the path holds a file that is not an embedding model."""
    check_replaceable(path, _KIND, _VERSION)


def load_embedding(name: str, device: str) -> Any:
    """Load an embedding for inference, from a `train-embedding` file or by a backbone's name."""
    path = Path(name)
    if not (path.is_file() or path.suffix == ".npz"):
        return hub.prepare_for_inference(Embedding(name), device)
    header, weights = read_archive(path, _KIND, _VERSION)
    try:
        embedding = Embedding(header["backbone"])
        if header["side"] not in range(1, _MAX_SIDE):
            raise ValueError(f"crops of {header['side']} pixels")
        embedding.side = header["side"]
        embedding.load_trained_weights(weights)
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its weights do not fit its backbone ({error})") from error
    return hub.prepare_for_inference(embedding, device)


def _resolve_hub_name(name: str) -> str:
    """Return the Hugging Face name for a short timm name such as "vgg16", or else `name` itself."""
    is_short_name = "/" not in name and not Path(name).exists() and timm.is_model(name)
    settings = timm.models.get_pretrained_cfg(name) if is_short_name else None
    return (settings and settings.hf_hub_id) or name


def _read_input_format(processor: Any) -> tuple[int, tensors.Normalisation]:
    """Return the side of the square image, and the normalisation, that a processor specifies."""
    if timm_settings := getattr(processor, "data_config", None):
        normalisation = tensors.Normalisation(timm_settings["mean"], timm_settings["std"])
        return timm_settings["input_size"][-1], normalisation
    size = getattr(processor, "crop_size", None) or processor.size
    side = size.get("height") or size.get("shortest_edge")
    return side, tensors.Normalisation(processor.image_mean, processor.image_std)
