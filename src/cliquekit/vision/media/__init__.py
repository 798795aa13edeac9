"""The images of a collection: finding them, and decoding them upright and in RGB."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from PIL import Image

from cliquekit._io.hashing import file_hash, value_hash
from cliquekit.vision.media import finding, photos, video
from cliquekit.vision.media.photos import UnreadableError

__all__ = ["Identity", "Picture", "UnreadableError", "decode_all", "identify"]

Identity = tuple[str, int | None]


@dataclass(frozen=True)
class Picture:
    """One image of a collection: a photo, a frame of a video, or an image given in memory."""

    path: Path | None
    frame: int | None = None  # counts decoded frames from 0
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


def identify(source: finding.Source, frame: int | None = None) -> Picture:
    if isinstance(source, Image.Image):
        image = photos.decode(source)
        return Picture(None, None, value_hash(image.size, image.tobytes()), image)
    try:
        return Picture(source, frame, file_hash(source))
    except OSError as error:
        raise UnreadableError(error.strerror) from error


def decode_all(pictures: Iterable[Picture]) -> Iterator[Image.Image | UnreadableError]:
    """Yield each image, or why it cannot be had. A run of one video's frames takes one pass."""
    for path, group in groupby(pictures, key=lambda p: None if p.frame is None else p.path):
        if path is None:
            yield from map(_decode_still, group)
        else:
            yield from video.decode_frames(path, [picture.frame or 0 for picture in group])


def _decode_still(picture: Picture) -> Image.Image | UnreadableError:
    source = picture.path if picture.pixels is None else picture.pixels
    if source is None:
        return UnreadableError("it was given in memory, and is not stored with the result")
    try:
        return photos.decode(source)
    except UnreadableError as error:
        return error
