"""From images to a network's input, and from its output to arrays."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from PIL import Image
from torchvision.transforms import functional

from cliquekit._io.archive import Arrays


class Normalisation(NamedTuple):
    mean: Sequence[float]
    std: Sequence[float]


IMAGENET = Normalisation((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
LEAST_SCORE = 0.02  # of a box that a learnt detector lists


def score_boxes(
    objectness: torch.Tensor, class_scores: torch.Tensor, calibration: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each box's chance of being right, class included, and that class."""
    slope, intercept, sharpness = calibration.unbind()
    share, classes = (sharpness * class_scores).softmax(dim=1).max(dim=1)
    return (slope * objectness + intercept).sigmoid() * share, classes


def fitted_size(image: Image.Image, long_side: int, multiple: int = 1) -> tuple[int, int]:
    scale = long_side / max(image.size) / multiple
    width, height = (max(1, round(side * scale)) * multiple for side in image.size)
    return width, height


def as_tensor(
    image: Image.Image,
    size: tuple[int, int],
    normalisation: Normalisation = IMAGENET,
    resampling: Image.Resampling = Image.Resampling.BICUBIC,
) -> torch.Tensor:
    mean, std = (torch.tensor(values)[:, None, None] for values in normalisation)
    pixels: torch.Tensor = functional.pil_to_tensor(image.resize(size, resampling)).contiguous()
    return pixels.float().sub_(255 * mean).div_(255 * std)


def run_batched(
    forward: Callable[[torch.Tensor], dict[str, torch.Tensor]],
    inputs: Sequence[torch.Tensor],
    device: torch.device,
) -> list[Arrays]:
    """Batch inputs of equal size only: with padding, an output would depend on its batch."""
    places_of_shape = defaultdict(list)
    for place, pixels in enumerate(inputs):
        places_of_shape[pixels.shape].append(place)
    outputs: list[Arrays] = [{} for _ in inputs]
    for places in places_of_shape.values():
        batch = forward(torch.stack([inputs[place] for place in places]).to(device))
        for name, values in batch.items():
            for place, value in zip(places, as_array(values), strict=True):
                outputs[place][name] = value
    return outputs


def as_array(tensor: torch.Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy()


def as_tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(values) for name, values in arrays.items()}


def entropy(class_logits: torch.Tensor) -> torch.Tensor:
    logs = class_logits.log_softmax(dim=-1)
    return -(logs.exp() * logs).sum(dim=-1)
