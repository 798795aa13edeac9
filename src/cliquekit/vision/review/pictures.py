"""JPEGs of a collection's images for the page: whole, small, or a part."""

import io
import math
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePath

import numpy as np
from PIL import Image

from cliquekit.vision.features.cache import Cache, Key
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.labels import LabelledCollection, LabelledImage, ref_of
from cliquekit.vision.media import finding, photos, stacks
from cliquekit.vision.media.images import REVISED, ImageRef, content_of, decode_all
from cliquekit.vision.media.photos import UnreadableError

_QUALITY = 92
_CROP_SIDE = 256
_MAX_OPEN_VIDEOS = 4
_MAX_JPEG_SIDE = 16_384  # and of what browsers draw


class Pictures:
    """Each method raises UnreadableError, with the reason."""

    def __init__(self, cache: Cache) -> None:
        self._cache, self._decoding_video = cache, threading.Lock()
        self._passes: dict[Path, Iterator[tuple[ImageRef, Image.Image | UnreadableError]]] = {}

    def whole(self, found: LabelledCollection, image: LabelledImage) -> bytes:
        path, ref = _checked(found, image)
        if finding.is_video(path):
            return self._frame(found, path, ref)
        if ref.frame is None and photos.is_plain_jpeg(path):
            return path.read_bytes()
        return _as_jpeg(self.pixels(found, image), _MAX_JPEG_SIDE)

    def thumbnail(self, found: LabelledCollection, image: LabelledImage) -> bytes:
        if image.content and (preview := self._cache.get(PREVIEW.key_for(ref_of(found, image)))):
            return preview["thumbnail"].tobytes()
        shrinking = max(image.width, image.height) / photos.THUMBNAIL_SIDE
        return photos.thumbnail(self.pixels(found, image, shrinking))

    def crop(self, found: LabelledCollection, image: LabelledImage, xyxy: Sequence[float]) -> bytes:
        return _as_jpeg(self.part(found, image, xyxy, _CROP_SIDE), _CROP_SIDE)

    def part(
        self, found: LabelledCollection, image: LabelledImage, xyxy: Sequence[float], side: int
    ) -> Image.Image:
        """Its long side has at least `side` pixels, if the image has them."""
        left, top, right, bottom = xyxy
        if not (0 <= left < right <= image.width and 0 <= top < bottom <= image.height):
            raise ValueError(f"{xyxy} is no part of the image")
        pixels = self.pixels(found, image, max(right - left, bottom - top) / side)
        x1, y1, x2, y2 = (value * pixels.width / image.width for value in xyxy)
        return pixels.crop((int(x1), int(y1), math.ceil(x2), math.ceil(y2)))

    def pixels(
        self, found: LabelledCollection, image: LabelledImage, shrinking: float = 1
    ) -> Image.Image:
        path, ref = _checked(found, image)
        if finding.is_video(path):
            return photos.decode(Image.open(io.BytesIO(self._frame(found, path, ref))))
        if ref.frame is None:
            return photos.decode_small(path, stacks.first_place(path), max(shrinking, 1))
        if isinstance(page := next(decode_all([ref])), UnreadableError):
            raise page
        return page

    def _frame(self, found: LabelledCollection, path: Path, ref: ImageRef) -> bytes:
        """A video is decoded from its start, so one pass caches each listed frame on its way."""

        def cached() -> bytes | None:
            entry = self._cache.get(_key_for(ref))
            return entry["jpeg"].tobytes() if entry else None

        if jpeg := cached():
            return jpeg
        with self._decoding_video:
            for is_last_try in (False, True):  # the pass in hand may be beyond this frame
                if is_last_try or path not in self._passes:
                    images = (each for each in found.images if ref_of(found, each).path == path)
                    refs = [ImageRef(path, each.frame, ref.content) for each in images]
                    refs = [r for r in refs if r == ref or not self._cache.has(_key_for(r))]
                    self._passes = dict([*self._passes.items()][1 - _MAX_OPEN_VIDEOS :])
                    self._passes[path] = zip(refs, decode_all(refs), strict=True)
                if jpeg := cached():
                    return jpeg
                for passed, pixels in self._passes[path]:
                    if isinstance(pixels, Image.Image):
                        jpeg = photos.as_jpeg(pixels, _QUALITY)
                        entry = {"jpeg": np.frombuffer(jpeg, np.uint8)}
                        self._cache.put(_key_for(passed), entry)
                        if passed == ref:
                            return jpeg
        raise UnreadableError(f"frame {ref.frame} cannot be decoded")


def _key_for(frame: ImageRef) -> Key:
    return *frame.identity, "frame 1"


def _checked(found: LabelledCollection, image: LabelledImage) -> tuple[Path, ImageRef]:
    """The image's file, if that is in the collection and still what was labelled."""
    if found.root is None or image.path is None:
        raise UnreadableError("it was given in memory, and is not stored with the result")
    if PurePath(image.path).anchor or ".." in PurePath(image.path).parts:
        raise UnreadableError("it lies outside the collection's folder")
    if not (path := found.root / image.path).is_file():
        raise UnreadableError(
            f"{path} has gone. If the photos have moved, correct 'root' in the result"
        )
    content = _content_of(path, path.stat().st_size, path.stat().st_mtime_ns)
    if image.content and content not in (image.content, image.content + REVISED):
        raise UnreadableError("it has changed since it was labelled")
    return path, ImageRef(path, image.frame, content)


@lru_cache(maxsize=100_000)
def _content_of(path: Path, *_stamp: int) -> str:
    return content_of(path)


def _as_jpeg(pixels: Image.Image, max_side: int) -> bytes:
    pixels.thumbnail((max_side, max_side))
    return photos.as_jpeg(pixels, _QUALITY)
