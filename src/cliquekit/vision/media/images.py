"""Referring to an image, wherever it is held, and getting its pixels."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import file_hash, value_hash
from cliquekit.vision.media import finding, photos, stacks, video
from cliquekit.vision.media.photos import UnreadableError

Identity = tuple[str, int | None]

# Ends the content of the files that version 0.1.0 decoded to other pixels: deep photos, TIFFs
# with a thumbnail first, and mirrored or stretched videos. What it cached or labelled for those
# is thus never taken for today's, and the rest stays valid.
REVISED = ".2"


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
        return ImageRef(source, frame, content_of(source))
    except OSError as error:
        raise UnreadableError(error.strerror) from error


def content_of(path: Path) -> str:
    return file_hash(path) + (REVISED if is_revised(path) else "")


def is_revised(path: Path) -> bool:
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
        return UnreadableError("it was given in memory, and is not stored with the result")
    try:
        return photos.decode(source, stacks.first_place(source) if isinstance(source, Path) else 0)
    except UnreadableError as error:
        return error
