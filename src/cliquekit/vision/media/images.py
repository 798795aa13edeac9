"""Referring to an image, wherever it is held, and getting its pixels."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import file_hash, value_hash
from cliquekit.vision.media import finding, metadata, packets, photos, stacks, video
from cliquekit.vision.media.photos import UnreadableError

Identity = tuple[str, int | None]

PixelHash = str
"""A hash of what a file shows. For a JPEG, a dash and its EXIF orientation follow."""

# Ends the content of deep photos, TIFFs with a thumbnail first, and mirrored or stretched videos.
# Stored results and caches whose content lacks it are of other pixels than are decoded now.
REVISED = ".2"
NO_FILE = "it was given in memory, or another photo has taken its name"
_SETTLED_SECONDS = 3  # some file systems keep times only to two seconds


@dataclass(frozen=True)
class ImageRef:
    """Where one image is: in a photo, in a frame of a video or a stack, or in memory."""

    path: Path | None
    frame: int | None = None  # counts decoded frames, or pages, from 0
    content: str = ""  # hash of the file, or of the pixels
    pixels: Image.Image | None = field(default=None, compare=False)

    @property
    def identity(self) -> Identity:
        """Equal for exact copies, wherever they lie."""
        return self.content, self.frame

    def __str__(self) -> str:
        if self.path is None:
            return "an image given in memory"
        return str(self.path) if self.frame is None else f"{self.path}@{self.frame}"


def identify(source: finding.Source, frame: int | None = None) -> ImageRef:
    if isinstance(source, Image.Image):
        image = photos.decode(source)
        return ImageRef(None, None, value_hash(image.size, image.tobytes()), image)
    try:
        return ImageRef(source, frame, hash_content(source))
    except OSError as error:
        raise UnreadableError(error.strerror) from error


def hash_content(path: Path) -> str:
    """Hash a file. The answer is remembered while its size and times stay the same."""
    status = path.stat()
    is_settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_SECONDS
    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (_hash_content if is_settled else _hash_content.__wrapped__)(path, stamp)


@lru_cache(maxsize=100_000)
def _hash_content(path: Path, _stamp: tuple[int, ...]) -> str:
    return file_hash(path) + (REVISED if _is_revised(path) else "")


def hash_pixels(path: Path) -> PixelHash:
    """Hash what a file shows, whatever its metadata says. Return "" if it cannot be read."""
    with suppress(OSError, UnreadableError):
        if finding.is_video(path):
            return value_hash(packets.hash_packets(path), video.first_display(path))
        if photos.is_jpeg(path):  # its compressed data is much quicker to hash than its pixels
            data = metadata.strip_jpeg(path.read_bytes(), keep_headers=False)
            return f"{value_hash(data)}-{photos.read_orientation(path)}"
        pages = stacks.decode_pages(path, [*range(stacks.count_pages(path))])
        hashes = [isinstance(p, Image.Image) and value_hash(p.size, p.tobytes()) for p in pages]
        return value_hash(*hashes) if any(hashes) else ""
    return ""


def read_size(ref: ImageRef) -> tuple[int, int]:
    """Return the upright size of a photo, or of a file's first frame. Raises UnreadableError."""
    assert ref.path is not None
    if not finding.is_video(ref.path):
        return photos.upright_size(ref.path, stacks.first_place(ref.path))
    if isinstance(frame := next(video.decode_frames(ref.path, [0])), UnreadableError):
        raise frame
    return frame.size


def _is_revised(path: Path) -> bool:
    if not finding.is_video(path):
        return photos.is_deep(path) or stacks.first_place(path) > 0
    with suppress(UnreadableError):
        display = video.first_display(path)
        return display.is_mirrored or display.stretch != 1
    return False


def common_folder(refs: Iterable[ImageRef]) -> Path | None:
    folders = {ref.path.parent for ref in refs if ref.path}
    if len(drives := {folder.drive.upper() for folder in folders}) > 1:
        raise InputError(
            f"the images lie on the drives {' and '.join(sorted(drives))}, but a result has one "
            "root folder. Copy them to one drive, or give each drive's in a run of its own"
        )
    return Path(os.path.commonpath(list(folders))) if folders else None


def format_path(path: Path | None, root: Path | None) -> str | None:
    """Return a path as a result stores it: from its `root`, with forward slashes."""
    return path.relative_to(root).as_posix() if path and root else None


def decode_all(refs: Iterable[ImageRef]) -> Iterator[Image.Image | UnreadableError]:
    """Yield each image, or why it cannot be had. A run of one file's frames takes one pass."""
    for path, group in groupby(refs, key=lambda p: None if p.frame is None else p.path):
        if path is None:
            yield from map(_decode_still, group)
        else:
            decode = video.decode_frames if finding.is_video(path) else stacks.decode_pages
            yield from decode(path, [ref.frame or 0 for ref in group])


def _decode_still(ref: ImageRef) -> Image.Image | UnreadableError:
    source = ref.path if ref.pixels is None else ref.pixels
    if source is None:
        return UnreadableError(NO_FILE)
    try:
        return photos.decode(source, stacks.first_place(source) if isinstance(source, Path) else 0)
    except UnreadableError as error:
        return error
