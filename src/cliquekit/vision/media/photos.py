"""Decoding one photo, upright and in RGB."""

import functools
import io
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from cliquekit._io.errors import InputError, install_advice
from cliquekit._io.limits import PIXELS

# Not all that Pillow knows: it would hand PostScript, whatever its name, to an interpreter.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "HEIF")
_DECODER_ERRORS = (
    *(ArithmeticError, EOFError, LookupError, OSError, RuntimeError, SyntaxError, TypeError),
    *(ValueError, struct.error),
)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_THUMBNAIL_SIDE = 480


class UnreadableError(InputError):
    """One photo or video cannot be decoded. The message is the reason, without the path."""


def decode(source: Path | Image.Image) -> Image.Image:
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source)
        with _open(source) as image:
            return _upright_rgb(image)
    except UnidentifiedImageError as error:
        raise UnreadableError(_why_unknown(Path(str(source)))) from error
    except _DECODER_ERRORS as error:
        reason = "the file is cut short" if "truncated" in str(error).lower() else str(error)
        raise UnreadableError(getattr(error, "strerror", None) or reason or "damaged") from error


def is_plain_jpeg(path: Path) -> bool:
    """Whether every program would decode this readable photo to the same pixels."""
    with _open(path) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        return (image.format, image.mode) == ("JPEG", "RGB") and is_upright


def from_array(array: NDArray[Any]) -> Image.Image:
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.size == 0 or not (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))):
        raise InputError(f"an image array is height x width (x 3 or 4 channels), not {array.shape}")
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else _stretched_to_bytes(pixels))


def as_jpeg(image: Image.Image, quality: int) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def thumbnail(image: Image.Image) -> bytes:
    small = image.copy()
    small.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    return as_jpeg(small, quality=75)


def _open(path: Path) -> Image.Image:
    if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below a 200-megapixel phone
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, PIXELS.value)
    try:
        image = Image.open(path, formats=_known_formats())
    except Image.DecompressionBombError as error:
        PIXELS.check(int(re.findall(r"\d+", str(error))[0]))
        raise UnreadableError(str(error)) from error
    if image.width * image.height > PIXELS.value:
        image.close()
        PIXELS.check(image.width * image.height)
    return image


@functools.cache
def _known_formats() -> tuple[str, ...]:
    with suppress(ModuleNotFoundError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    Image.init()
    return tuple(name for name in _FORMATS if name in Image.OPEN)


def _why_unknown(path: Path) -> str:
    if path.suffix.lower() in (".heic", ".heif") and "HEIF" not in _known_formats():
        return f"HEIC needs a plug-in. {install_advice('heic')}"
    return "not in a known image format, or damaged; save it as JPEG or PNG"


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
