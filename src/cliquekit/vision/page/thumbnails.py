"""The report's thumbnails: inside the page, or in a folder beside it if they are too many."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from cliquekit._io.atomic import write_atomically
from cliquekit._io.hashing import value_hash
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.labels.records import Labels, locate_image
from cliquekit.vision.media.finding import EXPORT_MANIFEST
from cliquekit.vision.media.images import ImageRef, decode_all, shrink_large
from cliquekit.vision.media.photos import THUMBNAIL_SIDE, thumbnail

_MAX_EMBEDDED = 1000  # about 40 MB
_FOLDER = "report-thumbnails"


def thumbnail_urls(labels: Labels, folder: Path, cache: Cache | None) -> list[str | None]:
    """One for each image. None stands for a photo that has gone since the result was made."""
    refs = [locate_image(labels, image) for image in labels.images]
    if len(refs) <= _MAX_EMBEDDED:
        jpegs = dict(_jpegs(refs, cache))
        return [_data_url(jpegs[ref]) if ref in jpegs else None for ref in refs]
    (folder / _FOLDER).mkdir(exist_ok=True)
    (folder / _FOLDER / EXPORT_MANIFEST).touch()
    lacking = [ref for ref in dict.fromkeys(refs) if not (folder / _url(ref)).exists()]
    gone = set(lacking)
    for ref, jpeg in _jpegs(lacking, cache):
        file = folder / _url(ref)
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, jpeg, durable=False)
        gone.discard(ref)
    return [None if ref in gone else _url(ref) for ref in refs]


def _jpegs(refs: Sequence[ImageRef], cache: Cache | None) -> Iterator[tuple[ImageRef, bytes]]:
    uncached = []
    for ref in refs:
        if cache and (preview := cache.get(PREVIEW.key_for(ref))):
            yield ref, preview["thumbnail"].tobytes()
        else:
            uncached.append(ref)
    shrunk = (shrink_large(ref, THUMBNAIL_SIDE) for ref in uncached)
    for ref, pixels in zip(uncached, decode_all(shrunk), strict=True):
        if isinstance(pixels, Image.Image):
            yield ref, thumbnail(pixels)


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _url(ref: ImageRef) -> str:
    name = value_hash(ref.content or ref.path, ref.frame)
    return f"{_FOLDER}/{name[:2]}/{name[2:20]}.jpg"
