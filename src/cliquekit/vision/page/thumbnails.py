"""Make the report's thumbnails: inside the page, or in a folder beside it if there are many."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from cliquekit._io.atomic import write_atomically
from cliquekit._io.hashing import hash_values
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.labels.records import Labels, locate_image
from cliquekit.vision.media.file_search import EXPORT_MANIFEST
from cliquekit.vision.media.images import ImageRef, decode_all, shrink_large
from cliquekit.vision.media.photos import THUMBNAIL_SIDE, make_thumbnail

_MAX_EMBEDDED = 1000  # about 40 MB
_FOLDER = "report-thumbnails"


def make_thumbnail_urls(labels: Labels, folder: Path, cache: Cache | None) -> list[str | None]:
    """Return a thumbnail's URL for each image, or None where the photo can no longer be read.

    A small result gets data URLs. For a large one, the JPEGs are written below `folder`.
    """
    refs = [locate_image(labels, image) for image in labels.images]
    if len(refs) <= _MAX_EMBEDDED:
        jpegs = dict(_read_thumbnails(refs, cache))
        return [_to_data_url(jpegs[ref]) if ref in jpegs else None for ref in refs]
    (folder / _FOLDER).mkdir(exist_ok=True)
    (folder / _FOLDER / EXPORT_MANIFEST).touch()
    missing = [
        ref for ref in dict.fromkeys(refs) if not (folder / _name_thumbnail_file(ref)).exists()
    ]
    unreadable = set(missing)
    for ref, jpeg in _read_thumbnails(missing, cache):
        file = folder / _name_thumbnail_file(ref)
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, jpeg, durable=False)
        unreadable.discard(ref)
    return [None if ref in unreadable else _name_thumbnail_file(ref) for ref in refs]


def _read_thumbnails(
    refs: Sequence[ImageRef], cache: Cache | None
) -> Iterator[tuple[ImageRef, bytes]]:
    """Yield each image with its JPEG thumbnail, cached ones first. Skip unreadable images."""
    uncached = []
    for ref in refs:
        if cache and (preview := cache.get(PREVIEW.make_cache_key(ref))):
            yield ref, preview["thumbnail"].tobytes()
        else:
            uncached.append(ref)
    shrunk = (shrink_large(ref, THUMBNAIL_SIDE) for ref in uncached)
    for ref, pixels in zip(uncached, decode_all(shrunk), strict=True):
        if isinstance(pixels, Image.Image):
            yield ref, make_thumbnail(pixels)


def _to_data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _name_thumbnail_file(ref: ImageRef) -> str:
    """Return the path of an image's thumbnail file, relative to the report."""
    name = hash_values(ref.content or ref.path, ref.frame)
    return f"{_FOLDER}/{name[:2]}/{name[2:20]}.jpg"
