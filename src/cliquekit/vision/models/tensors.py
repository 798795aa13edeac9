"""Convert images to a network's input, and its output to arrays."""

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
LEAST_SCORE = 0.02  # a learnt detector lists no box with a lower score


def score_boxes(
    objectness: torch.Tensor, class_scores: torch.Tensor, calibration: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each box's calibrated score, and its likeliest class.

    The score is the chance that the box is on an object, times the chance of that class.
    """
    slope, intercept, sharpness = calibration.unbind()
    class_chances, classes = (sharpness * class_scores).softmax(dim=1).max(dim=1)
    return (slope * objectness + intercept).sigmoid() * class_chances, classes


def compute_scaled_size(image: Image.Image, long_side: int, multiple: int = 1) -> tuple[int, int]:
    """Return the image's size when scaled to this long side, with sides rounded to `multiple`."""
    scale = long_side / max(image.size) / multiple
    width, height = (max(1, round(side * scale)) * multiple for side in image.size)
    return width, height


def to_input_tensor(
    image: Image.Image,
    size: tuple[int, int],
    normalisation: Normalisation = IMAGENET,
    resampling: Image.Resampling = Image.Resampling.BICUBIC,
) -> torch.Tensor:
    """Resize and normalise an image, and return it as a (3, height, width) tensor."""
    mean, std = (torch.tensor(values)[:, None, None] for values in normalisation)
    pixels: torch.Tensor = functional.pil_to_tensor(image.resize(size, resampling)).contiguous()
    return pixels.float().sub_(255 * mean).div_(255 * std)


def run_batched(
    forward: Callable[[torch.Tensor], dict[str, torch.Tensor]],
    inputs: Sequence[torch.Tensor],
    device: torch.device,
) -> list[Arrays]:
    """Run `forward` on batches of the inputs, and return each input's outputs as arrays.

    Only inputs of equal size share a batch, since padding would make an output depend on its batch.
    """
    places_of_shape = defaultdict(list)
    for place, pixels in enumerate(inputs):
        places_of_shape[pixels.shape].append(place)
    outputs: list[Arrays] = [{} for _ in inputs]
    for places in places_of_shape.values():
        batch = forward(torch.stack([inputs[place] for place in places]).to(device))
        for name, values in batch.items():
            for place, value in zip(places, to_array(values), strict=True):
                outputs[place][name] = value
    return outputs


def to_array(tensor: torch.Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy()


def to_tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(values) for name, values in arrays.items()}


def compute_entropy(class_logits: torch.Tensor) -> torch.Tensor:
    """Return the entropy of the softmax over the last axis."""
    log_chances = class_logits.log_softmax(dim=-1)
    return -(log_chances.exp() * log_chances).sum(dim=-1)
