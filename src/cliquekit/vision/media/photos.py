"""Decode one photo, upright and in RGB."""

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

from cliquekit._io.errors import InputError, format_install_advice
from cliquekit._io.limits import PIXEL_LIMIT
from cliquekit.vision.media import deep_colour, planes
from cliquekit.vision.media.stretching import stretch_to_bytes

# Only these formats are opened. Otherwise Pillow would hand a PostScript file, whatever its name,
# to an interpreter.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "HEIF")
_PIXEL_LIMIT_LOCK = threading.Lock()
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
    """Decodes the images of one file. It keeps the file open, since TIFF pages form a chain."""

    def __init__(self, path: Path) -> None:
        self._path, self._last_index = path, -1
        self._handles: list[ImageFile.ImageFile] = []

    def decode(self, index: int) -> Image.Image:
        """Decode the file's image at `index`, upright and in RGB. Thumbnails count as images."""
        if index <= self._last_index:
            self.close()
        self._last_index = index
        try:
            with _translate_errors(self._path):
                image = self._seek_handle(0, index)
                if planes.has_deep_planes(image):
                    pixels = stretch_to_bytes(planes.read_pixels(self._path, image))
                    return _turn_and_flatten(Image.fromarray(pixels), image.getexif())
                if not deep_colour.is_deep(image):
                    return _to_upright_rgb(image)
                return _to_upright_rgb(
                    image, deep_colour.read_pixels(image, self._seek_handle(1, index))
                )
        except UnreadableError:
            self.close()  # Pillow's handle may be left in a broken state
            raise

    def close(self) -> None:
        while self._handles:
            self._handles.pop().close()

    def _seek_handle(self, number: int, index: int) -> ImageFile.ImageFile:
        """Return Pillow's handle on the file, opened if need be and moved to the image at `index`.

        `number` picks handle 0 or 1, since 16-bit colour is read through two.
        """
        if number == len(self._handles):
            self._handles.append(open_photo(self._path))
        image = self._handles[number]
        if index:  # an animation or a HEIC may open at another image than its first
            image.seek(index)
            PIXEL_LIMIT.check(image.width * image.height)
        return image


def decode_photo(source: Path | Image.Image, index: int = 0) -> Image.Image:
    """Decode a file's image at `index`, or convert a PIL image, to upright 8-bit RGB.

    Raise UnreadableError if that fails.
    """
    if isinstance(source, Path):
        with closing(Reader(source)) as reader:
            return reader.decode(index)
    with _translate_errors(Path()):
        needs_file = deep_colour.is_deep(source) or planes.has_deep_planes(source)
        if needs_file and (name := getattr(source, "filename", None)):
            return decode_photo(Path(os.fsdecode(name)), source.tell())
        return _to_upright_rgb(source)


def is_deep(path: Path) -> bool:
    """Return whether the photo's header states more than 8 bits a channel."""
    with suppress(*DECODER_ERRORS), open_photo(path) as image:
        return image.mode.startswith(("I", "F")) or deep_colour.is_deep(image)
    return False


def read_upright_size(path: Path, index: int) -> tuple[int, int]:
    """Return a photo's width and height once it is turned upright.

    For a JPEG the header is enough. Other formats store rotation in their own ways, so they are
    decoded.
    """
    with _translate_errors(path), open_photo(path) as image:
        if image.format in ("JPEG", "MPO"):
            is_turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if is_turned else image.size
    return decode_photo(path, index).size


def decode_small(path: Path, index: int, shrinking: float) -> Image.Image:
    """Decode a photo, shrunk by up to the factor `shrinking` if it is a JPEG, which is quicker."""
    with _translate_errors(path), open_photo(path) as image:
        if image.format in ("JPEG", "MPO"):
            image.draft(None, (ceil(image.width / shrinking), ceil(image.height / shrinking)))
            return _to_upright_rgb(image)
    return decode_photo(path, index)


def is_jpeg(path: Path) -> bool:
    with _translate_errors(path), open_photo(path) as image:
        return image.format in ("JPEG", "MPO")


def read_orientation(path: Path) -> int:
    """Return the EXIF orientation, which is 1 for an upright photo and for any other file."""
    with suppress(InputError, *DECODER_ERRORS), open_photo(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return int(orientation) if orientation in _TURNS else 1
    return 1


def is_plain_jpeg(path: Path) -> bool:
    """Return whether a readable photo is an upright RGB JPEG, which all programs decode alike."""
    with open_photo(path) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        return image.format in ("JPEG", "MPO") and image.mode == "RGB" and is_upright


def from_array(array: NDArray[Any]) -> Image.Image:
    """Convert a grey, RGB or RGBA array to a PIL image. Other types than uint8 are rescaled."""
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.size == 0 or not (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))):
        raise InputError(f"an image array is height x width (x 3 or 4 channels), not {array.shape}")
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else stretch_to_bytes(pixels))


def encode_jpeg(image: Image.Image, quality: int) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def make_thumbnail(image: Image.Image) -> bytes:
    """Return the image as JPEG bytes, shrunk to at most `THUMBNAIL_SIDE` pixels a side."""
    small = image.copy()
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    return encode_jpeg(small, quality=75)


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    """Turn a decoder's errors within the block into UnreadableError, with a plain reason."""
    try:
        yield
    except UnidentifiedImageError as error:
        raise UnreadableError(_explain_unknown_format(path)) from error
    except DECODER_ERRORS as error:
        is_cut = re.search("truncated|missing dimensions|not large enough", str(error), re.I)
        reason = "the file is cut short" if is_cut else str(error)
        raise UnreadableError(getattr(error, "strerror", None) or reason or "damaged") from error


def open_photo(path: Path) -> ImageFile.ImageFile:
    """Open a photo with Pillow, under cliquekit's limit on pixels instead of Pillow's.

    Pillow's limit is too low for a 200-megapixel phone, and holds for the whole process. So it
    stays raised afterwards only if this photo needs it, since loading and cropping check it again.
    """
    with _PIXEL_LIMIT_LOCK:
        limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = limit and max(limit, PIXEL_LIMIT.value)
        try:
            image = Image.open(path, formats=_list_known_formats())
            if (n_pixels := image.width * image.height) > PIXEL_LIMIT.value:
                image.close()
                PIXEL_LIMIT.check(n_pixels)
            limit = limit and max(limit, n_pixels)
        except Image.DecompressionBombError as error:
            PIXEL_LIMIT.check(int(re.findall(r"\d+", str(error))[0]))
            raise UnreadableError(str(error)) from error
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    return image


@functools.cache
def _list_known_formats() -> tuple[str, ...]:
    """Return the allowed formats that Pillow can open here. Register HEIC's plug-in, if any."""
    with suppress(ModuleNotFoundError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    Image.init()
    return tuple(name for name in _FORMATS if name in Image.OPEN)


def _explain_unknown_format(path: Path) -> str:
    """Return the message for a file whose format Pillow does not recognise."""
    if path.suffix.lower() in (".heic", ".heif") and "HEIF" not in _list_known_formats():
        return f"HEIC needs a plug-in. {format_install_advice('heic')}"
    return "not in a known image format, or damaged; save it as JPEG or PNG"


def _to_upright_rgb(image: Image.Image, deep_pixels: NDArray[Any] | None = None) -> Image.Image:
    """Convert an image to 8-bit RGB, turned as its EXIF says, with transparency on white.

    `deep_pixels` replaces its pixels if they are 16-bit colour, which Pillow cannot hold.
    """
    image.load()  # first, since TIFF turns itself upright on loading
    exif = image.getexif()
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white
        deep_pixels = np.asarray(image)
    if deep_pixels is not None:
        image = Image.fromarray(stretch_to_bytes(deep_pixels))
    return _turn_and_flatten(image, exif)


def _turn_and_flatten(image: Image.Image, exif: Image.Exif) -> Image.Image:
    """Turn an 8-bit image as `exif` says, and convert it to RGB with transparency on white."""
    # Avoid ImageOps.exif_transpose: it writes the tags back, and fails on any that is malformed.
    if (turn := _TURNS.get(exif.get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if image.has_transparency_data:  # on white, as viewers show it
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    upright = image.convert("RGB")
    upright.info.clear()  # or its orientation would be applied again
    return upright
