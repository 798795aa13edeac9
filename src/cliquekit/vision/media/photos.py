"""Decoding one photo, upright and in RGB."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from cliquekit._io.errors import InputError

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class UnreadableError(InputError):
    """One photo or video cannot be decoded. The message is the reason, without the path."""


def decode(source: Path | Image.Image) -> Image.Image:
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source)
        with Image.open(source) as image:
            return _upright_rgb(image)
    except UnidentifiedImageError as error:
        raise UnreadableError("not in a known image format; save it as JPEG or PNG") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        reason = "the file is cut short" if "truncated" in str(error).lower() else str(error)
        raise UnreadableError(getattr(error, "strerror", None) or reason) from error


def from_array(array: NDArray[Any]) -> Image.Image:
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.size == 0 or not (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))):
        raise InputError(f"an image array is height x width (x 3 or 4 channels), not {array.shape}")
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else _stretched_to_bytes(pixels))


def as_jpeg(image: Image.Image, quality: int) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def _upright_rgb(image: Image.Image) -> Image.Image:
    # Not ImageOps.exif_transpose: it writes the tags back, and fails on any that is malformed.
    image.load()  # first, since TIFF turns itself upright on loading
    if (turn := _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white
        image = Image.fromarray(_stretched_to_bytes(np.asarray(image)))
    if image.has_transparency_data:  # on white, as viewers show it
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    upright = image.convert("RGB")
    upright.info.clear()  # or its orientation would be applied again
    return upright


def _stretched_to_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the range in use, since a 16-bit file may hold 10, 12 or 14 bits of signal."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    return np.asarray(np.rint(values * (255 / (values.max() or 1))), np.uint8)
