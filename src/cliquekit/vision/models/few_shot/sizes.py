"""The sizes of image that the backbone takes. This file needs no torch."""

from PIL import Image

STRIDE = 16  # of the ResNet's coarsest map
PATCHES_PER = 1024  # a density counts the transformer's patches along so many pixels


def resized(image: Image.Image, long_side: int) -> Image.Image:
    scale = long_side / max(image.size) / STRIDE
    width, height = (max(round(side * scale), 2) * STRIDE for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)
