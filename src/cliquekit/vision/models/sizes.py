"""Round image sizes to those that the backbone takes. This file needs no torch."""

from collections.abc import Iterable

from PIL import Image

STRIDE = 16  # of the ResNet's coarsest map
DENSITY_PIXELS = 1024  # a density counts the transformer's patches along so many pixels


def round_to_stride(size: Iterable[float]) -> tuple[int, int]:
    """Round a width and a height to multiples of the stride, and to at least two strides."""
    width, height = (max(round(side / STRIDE), 2) * STRIDE for side in size)
    return width, height


def resize_for_backbone(image: Image.Image, long_side: int) -> Image.Image:
    """Resize an image to about this long side, with both sides rounded to the stride."""
    size = round_to_stride(side * long_side / max(image.size) for side in image.size)
    return image.resize(size, Image.Resampling.BICUBIC)
