"""Finding the images of a collection, and decoding each one upright and in RGB."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cliquekit._io.errors import InputError

Source = Path | Image.Image
"""An image file, or an image given in memory."""

# Pillow needs a plug-in for HEIC. It is listed so that such photos are not passed over in silence.
_IMAGE_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|avif|tiff?|bmp|gif|p[pg]m|hei[cf])", re.I)


class UnreadableImageError(InputError):
    """One image cannot be decoded. The message is the reason, without the path."""


def collect(given: Any) -> list[Source]:
    """List the images in folders, files, PIL images and arrays: in order, and each file once."""
    is_single = isinstance(given, str | os.PathLike | Image.Image) or not isinstance(
        given, Iterable
    )
    if is_single or (isinstance(given, np.ndarray) and given.ndim < 4):
        given = [given]
    sources: dict[object, Source] = {}
    for item in given:
        if isinstance(item, str | os.PathLike):
            sources |= {path: path for path in _files_at(Path(item).expanduser())}
        else:
            sources[len(sources)] = _as_image(item)
    return list(sources.values())


def common_folder(sources: list[Source]) -> Path | None:
    folders = {source.parent for source in sources if isinstance(source, Path)}
    return Path(os.path.commonpath(list(folders))) if folders else None


def decode(source: Source) -> Image.Image:
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source)
        with Image.open(source) as image:
            return _upright_rgb(image)
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not in a known image format; save it as JPEG or PNG") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        reason = "the file is cut short" if "truncated" in str(error).lower() else str(error)
        raise UnreadableImageError(getattr(error, "strerror", None) or reason) from error


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path")
    if not path.is_dir():
        return [path.parent.resolve() / path.name]
    files = sorted(_images_below(path.resolve()))
    if not files:
        raise InputError(
            f"{path}: no images in this folder or below it. Give a folder with two or more photos "
            "(JPEG, PNG, WebP, AVIF, TIFF or BMP)"
        )
    return files


def _images_below(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        # Hidden files and folders hold thumbnails and macOS's ._ twins, not photos.
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if _IMAGE_SUFFIX.fullmatch(path.suffix) and not is_hidden and not path.is_dir():
            yield path


def _as_image(item: Any) -> Image.Image:
    if isinstance(item, Image.Image):
        return item
    if not isinstance(item, np.ndarray):
        raise InputError(
            f"expected a path, a PIL image or a NumPy array, not {type(item).__name__}"
        )
    pixels = item[..., 0] if item.shape[2:] == (1,) else item
    if pixels.size == 0 or not (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))):
        raise InputError(f"an image array is height x width (x 3 or 4 channels), not {item.shape}")
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else _stretched_to_bytes(pixels))


def _upright_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white
        image = Image.fromarray(_stretched_to_bytes(np.asarray(image)))
    if image.has_transparency_data:  # on white, as viewers show it
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _stretched_to_bytes(pixels: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Scale by the range in use, since a 16-bit file may hold 10, 12 or 14 bits of signal."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    return np.asarray(np.rint(values * (255 / (values.max() or 1))), np.uint8)
