"""Read colour images of 16 bits a channel, of which Pillow keeps only the high byte.

If told the opposite byte order, Pillow keeps the low byte, so two passes give all 16 bits. FFmpeg
would need only one pass, but reads neither tiled TIFF nor BigTIFF.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin


def is_deep(image: Image.Image) -> bool:
    """Return whether an opened file, not yet loaded, has RGB of more than 8 bits a channel."""
    if not (isinstance(image, ImageFile.ImageFile) and image.tile and image.mode[:3] == "RGB"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return bool(image.tag_v2[ExifTags.Base.BitsPerSample][0] == 16)
    codec, _, _, settings = image.tile[0]
    if codec == "ppm" and isinstance(settings, tuple):
        return bool(settings[-1] > 255)  # the greatest value
    return image.format == "PNG" and ";16" in str(settings)


def read_pixels(
    image: ImageFile.ImageFile, second_handle: ImageFile.ImageFile
) -> NDArray[np.uint16]:
    """Return an image's 16-bit RGB or RGBA pixels, given two unloaded handles on its file."""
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
    pixels = _load_high_bytes(image, order)
    pixels <<= 8
    pixels |= _load_high_bytes(second_handle, "B" if order == "L" else "L")
    if is_premultiplied:
        alpha = np.maximum(pixels[..., 3:], 1)
        pixels[..., :3] = np.minimum(pixels[..., :3] * (alpha.max() / alpha), 2**16 - 1)
    return pixels


def _load_high_bytes(image: ImageFile.ImageFile, order: str) -> NDArray[np.uint16]:
    """Load the high byte of each 16-bit value, taking the byte `order` to be "B" or "L"."""
    for index, tile in enumerate(image.tile):
        raw_mode, *others = tile.args if isinstance(tile.args, tuple) else (tile.args,)
        raw_mode = f"{str(raw_mode).partition(';')[0].upper()};16{order}"
        if tile.codec_name == "ppm":
            image.tile[index] = tile._replace(codec_name="raw", args=raw_mode)
        else:
            image.tile[index] = tile._replace(args=(raw_mode, *others) if others else raw_mode)
    return np.asarray(image).astype(np.uint16)
