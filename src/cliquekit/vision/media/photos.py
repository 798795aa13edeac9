"""Decoding one photo, upright and in RGB."""

import functools
import io
import os
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from cliquekit._io.errors import InputError, install_advice
from cliquekit._io.limits import PIXELS
from cliquekit.vision.media import deep_colour
from cliquekit.vision.media.stretching import stretched_to_bytes

# Not all that Pillow knows: it would hand PostScript, whatever its name, to an interpreter.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "HEIF")
_PILLOWS_LIMIT = threading.Lock()
DECODER_ERRORS = (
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
THUMBNAIL_SIDE = 480


class UnreadableError(InputError):
    """One photo or video cannot be decoded. The message is the reason, without the path."""


class Reader:
    """Decodes the images of one file. It stays open, since a TIFF is walked from its start."""

    def __init__(self, path: Path) -> None:
        self._path, self._last_place = path, -1
        self._openings: list[ImageFile.ImageFile] = []

    def decode(self, place: int) -> Image.Image:
        """`place` counts all the images in the file, thumbnails too."""
        if place <= self._last_place:
            self.close()
        self._last_place = place
        try:
            with _giving_reasons(self._path):
                image = self._opening(0, place)
                if not deep_colour.is_deep(image):
                    return _upright_rgb(image)
                return _upright_rgb(image, deep_colour.read(image, self._opening(1, place)))
        except UnreadableError:
            self.close()  # Pillow may be left halfway
            raise

    def close(self) -> None:
        while self._openings:
            self._openings.pop().close()

    def _opening(self, number: int, place: int) -> ImageFile.ImageFile:
        if number == len(self._openings):
            self._openings.append(open_photo(self._path))
        image = self._openings[number]
        if place:  # an animation or a HEIC may open at another image than its first
            image.seek(place)
            PIXELS.check(image.width * image.height)
        return image


def decode(source: Path | Image.Image, place: int = 0) -> Image.Image:
    if isinstance(source, Path):
        with closing(Reader(source)) as reader:
            return reader.decode(place)
    with _giving_reasons(Path()):
        if deep_colour.is_deep(source) and (name := getattr(source, "filename", None)):
            return decode(Path(os.fsdecode(name)), source.tell())
        return _upright_rgb(source)


def is_deep(path: Path) -> bool:
    """Whether the header tells of more than 8 bits a channel."""
    with suppress(*DECODER_ERRORS), open_photo(path) as image:
        return image.mode.startswith(("I", "F")) or deep_colour.is_deep(image)
    return False


def upright_size(path: Path, place: int) -> tuple[int, int]:
    """From a JPEG's header. Other formats have their own ways to turn, so they are decoded."""
    with _giving_reasons(path), open_photo(path) as image:
        if image.format in ("JPEG", "MPO"):
            is_turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if is_turned else image.size
    return decode(path, place).size


def decode_small(path: Path, place: int, shrinking: float) -> Image.Image:
    """Smaller by up to that factor, where that is quicker."""
    with _giving_reasons(path), open_photo(path) as image:
        if image.format in ("JPEG", "MPO"):
            image.draft(None, (ceil(image.width / shrinking), ceil(image.height / shrinking)))
            return _upright_rgb(image)
    return decode(path, place)


def is_jpeg(path: Path) -> bool:
    with _giving_reasons(path), open_photo(path) as image:
        return image.format in ("JPEG", "MPO")


def read_orientation(path: Path) -> int:
    """Return the EXIF orientation, which is 1 for an upright photo and for any other file."""
    with suppress(InputError, *DECODER_ERRORS), open_photo(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return int(orientation) if orientation in _TURNS else 1
    return 1


def is_plain_jpeg(path: Path) -> bool:
    """Whether every program would decode this readable photo to the same pixels."""
    with open_photo(path) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        return image.format in ("JPEG", "MPO") and image.mode == "RGB" and is_upright


def from_array(array: NDArray[Any]) -> Image.Image:
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.size == 0 or not (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))):
        raise InputError(f"an image array is height x width (x 3 or 4 channels), not {array.shape}")
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else stretched_to_bytes(pixels))


def as_jpeg(image: Image.Image, quality: int) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def thumbnail(image: Image.Image) -> bytes:
    small = image.copy()
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    return as_jpeg(small, quality=75)


@contextmanager
def _giving_reasons(path: Path) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise UnreadableError(_why_unknown(path)) from error
    except DECODER_ERRORS as error:
        is_cut = re.search("truncated|missing dimensions|not large enough", str(error), re.I)
        reason = "the file is cut short" if is_cut else str(error)
        raise UnreadableError(getattr(error, "strerror", None) or reason or "damaged") from error


def open_photo(path: Path) -> ImageFile.ImageFile:
    """Pillow's own limit is below a 200-megapixel phone, and holds for the whole process.

    It stays raised only for a photo that needs it, since loading and cropping check it again.
    """
    with _PILLOWS_LIMIT:
        limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = limit and max(limit, PIXELS.value)
        try:
            image = Image.open(path, formats=_known_formats())
            if (n_pixels := image.width * image.height) > PIXELS.value:
                image.close()
                PIXELS.check(n_pixels)
            limit = limit and max(limit, n_pixels)
        except Image.DecompressionBombError as error:
            PIXELS.check(int(re.findall(r"\d+", str(error))[0]))
            raise UnreadableError(str(error)) from error
        finally:
            Image.MAX_IMAGE_PIXELS = limit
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


def _upright_rgb(image: Image.Image, deep: NDArray[Any] | None = None) -> Image.Image:
    """`deep` holds the image's pixels, where Pillow cannot."""
    # Not ImageOps.exif_transpose: it writes the tags back, and fails on any that is malformed.
    image.load()  # first, since TIFF turns itself upright on loading
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white
        deep = np.asarray(image)
    if deep is not None:
        image = Image.fromarray(stretched_to_bytes(deep))
    if turn is not None:
        image = image.transpose(turn)
    if image.has_transparency_data:  # on white, as viewers show it
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    upright = image.convert("RGB")
    upright.info.clear()  # or its orientation would be applied again
    return upright
