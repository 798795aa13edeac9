"""From images to a network's input, and from its feature map to one row for each box."""

import torch
from PIL import Image
from torchvision.transforms import functional

from cliquekit.vision.parts import Floats

_IMAGENET_MEAN, _IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def as_input(image: Image.Image, long_side: int, *, multiple: int = 1) -> torch.Tensor:
    """Return a normalised (1, 3, height, width) batch whose sides are multiples of `multiple`."""
    scale = long_side / max(image.size) / multiple
    width, height = (max(1, round(side * scale)) * multiple for side in image.size)
    pixels = functional.to_tensor(image.resize((width, height), Image.Resampling.BICUBIC))
    batch: torch.Tensor = functional.normalize(pixels, _IMAGENET_MEAN, _IMAGENET_STD)[None]
    return batch


def box_means(feature_map: torch.Tensor, xyxy: Floats, image_size: tuple[int, int]) -> Floats:
    """Average a (channels, rows, columns) map in each box, weighing cells by their share of it."""
    boxes = torch.as_tensor(xyxy, device=feature_map.device)
    across = _shares(boxes[:, 0::2] / image_size[0], feature_map.shape[2])
    down = _shares(boxes[:, 1::2] / image_size[1], feature_map.shape[1])
    return torch.einsum("kr,kc,drc->kd", down, across, feature_map).cpu().numpy()


def _shares(spans: torch.Tensor, n_cells: int) -> torch.Tensor:
    """For (k, 2) spans within 0 to 1, the part of each span that falls in each cell."""
    borders = torch.linspace(0, 1, n_cells + 1, device=spans.device)
    return borders.clamp(spans[:, :1], spans[:, 1:]).diff() / spans.diff()
