"""Colour of 16 bits a channel, of which Pillow keeps only the high byte.

Told the other byte order, it keeps the low one, so two passes give all. FFmpeg would need one,
but reads neither tiles nor BigTIFF.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin


def is_deep(image: Image.Image) -> bool:
    """Whether this is such a file, opened and not yet loaded."""
    if not (isinstance(image, ImageFile.ImageFile) and image.tile and image.mode[:3] == "RGB"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return bool(image.tag_v2[ExifTags.Base.BitsPerSample][0] == 16)
    codec, _, _, settings = image.tile[0]
    if codec == "ppm" and isinstance(settings, tuple):
        return bool(settings[-1] > 255)  # the greatest value
    return image.format == "PNG" and ";16" in str(settings)


def read(image: ImageFile.ImageFile, twin: ImageFile.ImageFile) -> NDArray[np.uint16]:
    """Load two openings of one image, and return its RGB or RGBA."""
    if image.tile[0].args == "LA;16B":  # grey with alpha: its four bytes fit in one pass
        image.tile = [tile._replace(args="RGBA") for tile in image.tile]
        return np.asarray(image).view(">u2")[..., [0, 0, 0, 1]].astype(np.uint16)
    is_premultiplied = "RGBa" in str(image.tile[0].args)
    order = "B"
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        is_little = image.tag_v2.prefix == b"II"
        if image.tile[0].codec_name == "libtiff":  # it hands over this machine's order
            is_little = sys.byteorder == "little"
        order = "L" if is_little else "B"
    pixels = _bytes_of(image, order)
    pixels <<= 8
    pixels |= _bytes_of(twin, "B" if order == "L" else "L")
    if is_premultiplied:
        alpha = np.maximum(pixels[..., 3:], 1)
        pixels[..., :3] = np.minimum(pixels[..., :3] * (alpha.max() / alpha), 2**16 - 1)
    return pixels


def _bytes_of(image: ImageFile.ImageFile, order: str) -> NDArray[np.uint16]:
    for place, tile in enumerate(image.tile):
        raw_mode, *others = tile.args if isinstance(tile.args, tuple) else (tile.args,)
        raw_mode = f"{str(raw_mode).partition(';')[0].upper()};16{order}"
        if tile.codec_name == "ppm":
            image.tile[place] = tile._replace(codec_name="raw", args=raw_mode)
        else:
            image.tile[place] = tile._replace(args=(raw_mode, *others) if others else raw_mode)
    return np.asarray(image).astype(np.uint16)
