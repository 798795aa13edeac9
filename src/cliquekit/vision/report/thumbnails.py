"""The report's pictures: inside the page, or in a folder beside it if they are too many."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from cliquekit._io.atomic import write_atomically
from cliquekit._io.hashing import value_hash
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.stages import PREVIEW, thumbnail
from cliquekit.vision.media import Picture, decode_all
from cliquekit.vision.media.finding import EXPORT_MANIFEST
from cliquekit.vision.result import Discovery, picture_of

_MAX_EMBEDDED = 1000  # about 40 MB
_FOLDER = "report-thumbnails"


def thumbnail_urls(found: Discovery, folder: Path, cache: Cache | None) -> list[str | None]:
    """One for each image. None stands for a photo that has gone since the result was made."""
    pictures = [picture_of(found, image) for image in found.images]
    if len(pictures) <= _MAX_EMBEDDED:
        jpegs = dict(_jpegs(pictures, cache))
        return [_data_url(jpegs[picture]) if picture in jpegs else None for picture in pictures]
    (folder / _FOLDER).mkdir(exist_ok=True)
    (folder / _FOLDER / EXPORT_MANIFEST).touch()
    lacking = [picture for picture in pictures if not (folder / _url(picture)).exists()]
    gone = set(lacking)
    for picture, jpeg in _jpegs(lacking, cache):
        file = folder / _url(picture)
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, jpeg, durable=False)
        gone.discard(picture)
    return [None if picture in gone else _url(picture) for picture in pictures]


def _jpegs(pictures: Sequence[Picture], cache: Cache | None) -> Iterator[tuple[Picture, bytes]]:
    uncached = []
    for picture in pictures:
        if cache and (preview := cache.get(PREVIEW.key_for(picture))):
            yield picture, preview["thumbnail"].tobytes()
        else:
            uncached.append(picture)
    for picture, pixels in zip(uncached, decode_all(uncached), strict=True):
        if isinstance(pixels, Image.Image):
            yield picture, thumbnail(pixels)


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _url(picture: Picture) -> str:
    name = value_hash(picture.content or picture.path, picture.frame)
    return f"{_FOLDER}/{name[:2]}/{name[2:20]}.jpg"
