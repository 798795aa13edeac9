"""List the photos and videos in the folders, files and arrays that the user gave."""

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

# This file marks a folder that cliquekit wrote, such as an export. The copies of photos in there
# must not be taken as input again.
EXPORT_MANIFEST = ".cliquekit-export"

# Names to skip: they hold thumbnails, deleted files and macOS's ._ metadata files.
_HIDDEN = re.compile(r"\..*|\$RECYCLE\.BIN|System Volume Information|@eaDir|#recycle", re.I | re.S)
_PHOTO_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|webp|avif|tiff?|bmp|gif|p[pg]m|hei[cf])", re.I)
_VIDEO_SUFFIX = re.compile(r"\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|m2?ts|wmv|flv|3gp|ogv)", re.I)


def collect_sources(inputs: Any) -> list[Source]:
    """List the photos and videos in folders, files, PIL images and arrays.

    Return paths and PIL images, in the order given. A file is listed only once.
    """
    is_one_array = isinstance(inputs, np.ndarray) and inputs.ndim < 4
    if is_one_array or isinstance(inputs, str) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    sources: dict[object, Source] = {}
    for item in inputs:
        if isinstance(item, str | os.PathLike):
            sources |= {path: path for path in _list_media_files(Path(item).expanduser())}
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


def make_absolute(path: Path) -> Path:
    """Make a path absolute, resolving only its folder, so that a linked photo keeps its name."""
    return path.parent.resolve() / path.name


def walk_files(folder: Path, *, skip_exports: bool = False) -> Iterator[Path]:
    """Yield the files in a folder at any depth, in sorted order, without hidden ones.

    With `skip_exports`, leave out the subfolders that cliquekit has exported.
    """

    def warn(error: OSError) -> None:
        warnings.warn(f"skipped the folder {error.filename}: {error.strerror}", stacklevel=2)

    visited_folders = set()
    for parent, folders, files in os.walk(folder, onerror=warn, followlinks=True):
        here = Path(parent)
        is_export = skip_exports and here != folder and EXPORT_MANIFEST in files
        if is_export or here.resolve() in visited_folders:  # links can form a loop
            folders.clear()
            continue
        visited_folders.add(here.resolve())
        folders[:] = sorted(name for name in folders if not _HIDDEN.fullmatch(name))
        yield from (here / name for name in sorted(files) if not _HIDDEN.fullmatch(name))


def _list_media_files(path: Path) -> list[Path]:
    """Return a file itself, or the photos and videos below a folder. Raise InputError if none."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path")
    if not path.is_dir():
        return [make_absolute(path)]
    all_files = walk_files(path.resolve(), skip_exports=True)
    files = [file for file in all_files if is_photo(file) or is_video(file)]
    if not files:
        raise InputError(
            f"{path}: no images or videos in this folder or below it. Give a folder with two or "
            "more photos (JPEG, PNG, WebP, AVIF, HEIC, TIFF or BMP), or a video"
        )
    return files
