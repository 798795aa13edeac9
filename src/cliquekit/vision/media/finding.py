"""Listing the photos and videos in what the user gave."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit.vision.media import photos

Source = Path | Image.Image

# Marks a folder of our own, such as an export, whose copies of the photos are not input again.
EXPORT_MANIFEST = ".cliquekit-export"

# These hold thumbnails, deleted files and macOS's ._ twins.
_HIDDEN = re.compile(r"\..*|\$RECYCLE\.BIN|System Volume Information|@eaDir|#recycle", re.I | re.S)
_PHOTO_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|avif|tiff?|bmp|gif|p[pg]m|hei[cf])", re.I)
_VIDEO_SUFFIX = re.compile(r"\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|m2?ts|wmv|flv|3gp|ogv)", re.I)


def collect(given: Any) -> list[Source]:
    """List the sources in folders, files, PIL images and arrays: in order, and each file once."""
    is_one_array = isinstance(given, np.ndarray) and given.ndim < 4
    if is_one_array or isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    sources: dict[object, Source] = {}
    for item in given:
        if isinstance(item, str | os.PathLike):
            sources |= {path: path for path in _files_at(Path(item).expanduser())}
        elif isinstance(item, np.ndarray):
            sources[len(sources)] = photos.from_array(item)
        elif isinstance(item, Image.Image):
            sources[len(sources)] = item
        else:
            raise InputError(f"expected a path, a PIL image or an array, not {type(item).__name__}")
    return list(sources.values())


def is_video(source: Source) -> bool:
    return isinstance(source, Path) and bool(_VIDEO_SUFFIX.fullmatch(source.suffix))


def is_photo(path: PurePath) -> bool:
    return bool(_PHOTO_SUFFIX.fullmatch(path.suffix))


def absolute(path: Path) -> Path:
    """Resolve the folder only: a photo that is a link keeps the name that the user gave it."""
    return path.parent.resolve() / path.name


def files_below(folder: Path, *, skip_exports: bool = False) -> Iterator[Path]:
    def warn(error: OSError) -> None:
        warnings.warn(f"skipped the folder {error.filename}: {error.strerror}", stacklevel=2)

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=warn, followlinks=True):
        here = Path(parent)
        is_export = skip_exports and here != folder and EXPORT_MANIFEST in files
        if is_export or here.resolve() in visited:  # links can form a loop
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if not _HIDDEN.fullmatch(name))
        yield from (here / name for name in sorted(files) if not _HIDDEN.fullmatch(name))


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path")
    if not path.is_dir():
        return [absolute(path)]
    below = files_below(path.resolve(), skip_exports=True)
    files = [file for file in below if is_photo(file) or is_video(file)]
    if not files:
        raise InputError(
            f"{path}: no images or videos in this folder or below it. Give a folder with two or "
            "more photos (JPEG, PNG, WebP, AVIF, HEIC, TIFF or BMP), or a video"
        )
    return files
