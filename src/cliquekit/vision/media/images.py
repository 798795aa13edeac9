"""Refer to an image, whether in a file, a video or memory, and hash and decode it."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_file, hash_values
from cliquekit._io.limits import PIXEL_LIMIT
from cliquekit.vision.media import file_search, metadata, packets, photos, rasters, stacks, video
from cliquekit.vision.media.parts import Part
from cliquekit.vision.media.photos import UnreadableError

Identity = tuple[str, int | None]

PixelHash = str
"""A hash of what a file shows. For a JPEG, a dash and its EXIF orientation follow."""

# This is appended to the content hash of files whose decoding has changed: photos of over 8 bits,
# TIFFs with a thumbnail first, and mirrored or stretched videos. Results and cache entries that
# were stored without it describe other pixels than are decoded now.
REVISED = ".2"
NO_FILE = "it was given in memory, or another photo has taken its name"
CHANGED = "it is not the file that the run began with"
_SETTLED_SECONDS = 3  # some file systems keep times only to two seconds


@dataclass(frozen=True)
class ImageRef:
    """Where one image is: in a photo, in a frame of a video or a stack, or in memory."""

    path: Path | None
    frame: int | None = None  # counts decoded frames, or pages, from 0
    content: str = ""  # hash of the file, or of the pixels
    pixels: Image.Image | None = field(default=None, compare=False)
    part: Part | None = None  # set if only a window of the image is meant

    @property
    def identity(self) -> Identity:
        """The content hash and frame number, which exact copies share wherever they lie."""
        return self.content, self.frame

    @property
    def whole(self) -> "ImageRef":
        """The reference to the whole image, if this one is to a part of it."""
        return replace(self, part=None) if self.part else self

    def __str__(self) -> str:
        if self.path is None:
            return "an image given in memory"
        return str(self.path) if self.frame is None else f"{self.path}@{self.frame}"


def make_image_ref(source: file_search.Source, frame: int | None = None) -> ImageRef:
    """Make an `ImageRef`, with its content hash, for a file or a PIL image."""
    if isinstance(source, Image.Image):
        image = photos.decode_photo(source)
        return ImageRef(None, None, hash_values(image.size, image.tobytes()), image)
    try:
        return ImageRef(source, frame, hash_content(source))
    except OSError as error:
        raise UnreadableError(error.strerror) from error


def hash_content(path: Path) -> str:
    """Hash a file's bytes. The hash is remembered while the file's size and times stay the same."""
    status = path.stat()
    is_settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_SECONDS
    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (_hash_content if is_settled else _hash_content.__wrapped__)(path, stamp)


@lru_cache(maxsize=100_000)
def _hash_content(path: Path, _stamp: tuple[int, ...]) -> str:
    """Hash a file, and append `REVISED` if it applies. `_stamp` serves only as the cache's key."""
    return hash_file(path) + (REVISED if _is_revised(path) else "")


def has_changed(ref: ImageRef) -> bool:
    """Return whether the image's file no longer has the content hash in `ref`."""
    with suppress(OSError):  # decoding will report the error
        return bool(ref.path and ref.content and hash_content(ref.path) != ref.content)
    return False


def hash_pixels(path: Path) -> PixelHash:
    """Hash what a file shows, whatever its metadata says. Return "" if it cannot be read."""
    with suppress(OSError, UnreadableError):
        if file_search.is_video(path):
            return hash_values(packets.hash_packets(path), video.read_first_display(path))
        if raster := rasters.open_raster(path):
            return hash_values(raster.hash_pixels())
        if photos.is_jpeg(path):  # its compressed data is much quicker to hash than its pixels
            data = metadata.strip_jpeg(path.read_bytes(), keep_headers=False)
            return f"{hash_values(data)}-{photos.read_orientation(path)}"
        pages = stacks.decode_pages(path, [*range(stacks.count_pages(path))])
        hashes = [isinstance(p, Image.Image) and hash_values(p.size, p.tobytes()) for p in pages]
        return hash_values(*hashes) if any(hashes) else ""
    return ""


def read_size(ref: ImageRef) -> tuple[int, int]:
    """Return the upright size of a photo, or of a file's first frame. Raises UnreadableError."""
    assert ref.path is not None
    if raster := rasters.open_raster(ref.path):
        return raster.size
    if not file_search.is_video(ref.path):
        return photos.read_upright_size(ref.path, stacks.find_first_page(ref.path))
    if isinstance(frame := next(video.decode_frames(ref.path, [0])), UnreadableError):
        raise frame
    return frame.size


def _is_revised(path: Path) -> bool:
    """Return whether this is a kind of file that earlier versions decoded to other pixels."""
    if (size := stacks.read_plain_size(path)) and size[0] * size[1] > PIXEL_LIMIT.value:
        return False  # only GDAL opens it, and Pillow would warn
    if not file_search.is_video(path):
        return photos.is_deep(path) or stacks.find_first_page(path) > 0
    with suppress(UnreadableError):
        display = video.read_first_display(path)
        return display.is_mirrored or display.stretch != 1
    return False


def find_common_folder(refs: Iterable[ImageRef]) -> Path | None:
    """Return the deepest folder that holds all the images' files, or None if none has a file.

    Raise InputError if they lie on different drives.
    """
    folders = {ref.path.parent for ref in refs if ref.path}
    if len(drives := {folder.drive.upper() for folder in folders}) > 1:
        raise InputError(
            f"the images lie on the drives {' and '.join(sorted(drives))}, but a result has one "
            "root folder. Copy them to one drive, or give each drive's in a run of its own"
        )
    return Path(os.path.commonpath(list(folders))) if folders else None


def format_path(path: Path | None, root: Path | None) -> str | None:
    """Return a path as a result stores it: relative to `root`, with forward slashes."""
    return path.relative_to(root).as_posix() if path and root else None


def decode_all(refs: Iterable[ImageRef]) -> Iterator[Image.Image | UnreadableError]:
    """Yield the pixels of each image or part in order, or the error if it cannot be read.

    Consecutive frames of one file are decoded in one pass, and consecutive parts of one image
    decode it only once.
    """
    runs = [[*run] for _, run in groupby(refs, key=_make_group_key)]
    are_windowed = [all(ref.part for ref in run) and is_large(run[0]) for run in runs]
    pairs = [*zip(runs, are_windowed, strict=True)]
    wholes = _decode_wholes(run[0] for run, is_windowed in pairs if not is_windowed)
    for run, is_windowed in pairs:
        if is_windowed:
            yield from map(_read_window, run)
            continue
        whole = next(wholes)
        if run[0].part and has_changed(run[0]):
            whole = UnreadableError(CHANGED)
        for ref in run:
            yield ref.part.cut_from(whole) if ref.part and isinstance(whole, Image.Image) else whole


def is_large(ref: ImageRef) -> bool:
    """Return whether the image is a TIFF so large that it is read a window at a time."""
    with suppress(UnreadableError):  # decoding will report the error
        return rasters.open_raster(ref.path) is not None
    return False


def shrink_large(ref: ImageRef, max_side: float) -> ImageRef:
    """Return a reference that reads a large TIFF, or its part, shrunk to at most `max_side`.

    The reference to any other image is returned unchanged.
    """
    if not is_large(ref):
        return ref
    return replace(
        ref,
        part=Part.from_corners(ref.part.xyxy if ref.part else (0, 0, *read_size(ref)), max_side),
    )


def _make_group_key(ref: ImageRef) -> object:
    """Return a key for `groupby` that parts of the same image share, and nothing else does."""
    return (ref.whole, id(ref.pixels)) if ref.part else object()


def _read_window(ref: ImageRef) -> Image.Image | UnreadableError:
    """Read the part `ref.part` of a large TIFF, or return the error if it cannot be read."""
    try:
        if has_changed(ref) or not (ref.part and (raster := rasters.open_raster(ref.path))):
            return UnreadableError(CHANGED)
        return raster.read_part(ref.part)
    except UnreadableError as error:
        return error


def _decode_wholes(refs: Iterable[ImageRef]) -> Iterator[Image.Image | UnreadableError]:
    """Yield each whole image or its error. Consecutive frames of one file take one pass."""
    for path, group in groupby(refs, key=lambda p: None if p.frame is None else p.path):
        if path is None:
            yield from map(_decode_still, group)
        else:
            decode = video.decode_frames if file_search.is_video(path) else stacks.decode_pages
            yield from decode(path, [ref.frame or 0 for ref in group])


def _decode_still(ref: ImageRef) -> Image.Image | UnreadableError:
    """Decode a photo, from its file or from memory, or return the error if it cannot be read."""
    source = ref.path if ref.pixels is None else ref.pixels
    if source is None:
        return UnreadableError(NO_FILE)
    try:
        if isinstance(source, Path) and (raster := rasters.open_raster(source)):
            return raster.read_whole()
        return photos.decode_photo(
            source, stacks.find_first_page(source) if isinstance(source, Path) else 0
        )
    except UnreadableError as error:
        return error
