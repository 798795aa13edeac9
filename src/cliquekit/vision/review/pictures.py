"""JPEGs of a collection's images for the page: whole, small, or a part."""

import io
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np
from PIL import Image

from cliquekit.vision.features.cache import Cache, Key
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.media import finding, photos, stacks
from cliquekit.vision.media.images import (
    NO_FILE,
    ImageRef,
    decode_all,
    hash_content,
    is_large,
    shrink_large,
)
from cliquekit.vision.media.parts import Part
from cliquekit.vision.media.photos import UnreadableError

_QUALITY = 92
_OVERVIEW_SIDE = 4096
_MAX_OPEN_VIDEOS = 4
_MAX_JPEG_SIDE = 16_384  # and of what browsers draw


class ChangedError(UnreadableError):
    """An image's file is no longer the one that the result knows."""


class Pictures:
    """Each method raises UnreadableError, with the reason."""

    def __init__(self, cache: Cache) -> None:
        self._cache, self._decoding_video = cache, threading.Lock()
        self._shrinking = threading.Lock()
        self._passes: dict[Path, Iterator[tuple[ImageRef, Image.Image | UnreadableError]]] = {}

    def whole(self, labels: Labels, image: LabelledImage) -> bytes:
        path, ref = _checked(labels, image)
        if finding.is_video(path):
            return self._frame(labels, path, ref)
        if is_large(ref):
            return self._overview(ref)
        if ref.frame is None and photos.is_plain_jpeg(path):
            return path.read_bytes()
        return _as_jpeg(self.pixels(labels, image), _MAX_JPEG_SIDE)

    def thumbnail(self, labels: Labels, image: LabelledImage) -> bytes:
        if image.content and (
            preview := self._cache.get(PREVIEW.key_for(locate_image(labels, image)))
        ):
            return preview["thumbnail"].tobytes()
        shrinking = max(image.width, image.height) / photos.THUMBNAIL_SIDE
        return photos.thumbnail(self.pixels(labels, image, shrinking))

    def crop(self, labels: Labels, image: LabelledImage, xyxy: Sequence[float], side: int) -> bytes:
        side = min(side, _OVERVIEW_SIDE)
        return _as_jpeg(self.part(labels, image, xyxy, side), side)

    def part(
        self, labels: Labels, image: LabelledImage, xyxy: Sequence[float], side: int
    ) -> Image.Image:
        """Its long side has at least `side` pixels, if the image has them."""
        left, top, right, bottom = xyxy
        if not (0 <= left < right <= image.width and 0 <= top < bottom <= image.height):
            raise ValueError(f"{xyxy} is no part of the image")
        shrinking, (_, ref) = max(right - left, bottom - top) / side, _checked(labels, image)
        if is_large(ref) and shrinking < max(image.size) / _OVERVIEW_SIDE:
            corners = int(left), int(top), math.ceil(right), math.ceil(bottom)
            return _decode(replace(ref, part=Part.of(corners, side)))
        pixels = self.pixels(labels, image, shrinking)
        x1, y1, x2, y2 = (value * pixels.width / image.width for value in xyxy)
        return pixels.crop((int(x1), int(y1), math.ceil(x2), math.ceil(y2)))

    def pixels(self, labels: Labels, image: LabelledImage, shrinking: float = 1) -> Image.Image:
        """Decode an image, up to `shrinking` times smaller. A large TIFF gives its overview."""
        path, ref = _checked(labels, image)
        if finding.is_video(path):
            return photos.decode(Image.open(io.BytesIO(self._frame(labels, path, ref))))
        if is_large(ref):
            return photos.decode(Image.open(io.BytesIO(self._overview(ref))))
        if ref.frame is None:
            return photos.decode_small(path, stacks.first_place(path), max(shrinking, 1))
        return _decode(ref)

    def _overview(self, ref: ImageRef) -> bytes:
        """Shrink a large TIFF. That may take reading all of it, so the answer is cached."""
        with self._shrinking:
            if entry := self._cache.get(key := (*ref.identity, "overview 1")):
                return entry["jpeg"].tobytes()
            jpeg = photos.as_jpeg(_decode(shrink_large(ref, _OVERVIEW_SIDE)), _QUALITY)
            self._cache.put(key, {"jpeg": np.frombuffer(jpeg, np.uint8)})
            return jpeg

    def _frame(self, labels: Labels, path: Path, ref: ImageRef) -> bytes:
        """A video is decoded from its start, so one pass caches each listed frame on its way."""

        def cached() -> bytes | None:
            entry = self._cache.get(_key_for(ref))
            return entry["jpeg"].tobytes() if entry else None

        if jpeg := cached():
            return jpeg
        with self._decoding_video:
            for is_last_try in (False, True):  # the pass in hand may be beyond this frame
                if is_last_try or path not in self._passes:
                    images = (
                        each for each in labels.images if locate_image(labels, each).path == path
                    )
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


def _decode(ref: ImageRef) -> Image.Image:
    if isinstance(pixels := next(decode_all([ref])), UnreadableError):
        raise pixels
    return pixels


def _key_for(frame: ImageRef) -> Key:
    return *frame.identity, "frame 1"


def _checked(labels: Labels, image: LabelledImage) -> tuple[Path, ImageRef]:
    """The image's file, if that is in the collection and still what was labelled."""
    if labels.root is None or image.path is None:
        raise UnreadableError(NO_FILE)
    if PurePath(image.path).anchor or ".." in PurePath(image.path).parts:
        raise UnreadableError("it lies outside the collection's folder")
    if not (path := labels.root / image.path).is_file():
        raise UnreadableError(
            f"{path} has gone. If the photos have moved, correct 'root' in the result"
        )
    content = hash_content(path)
    if image.content not in ("", content):
        raise ChangedError("it has changed, and cannot be read")
    return path, ImageRef(path, image.frame, content)


def _as_jpeg(pixels: Image.Image, max_side: int) -> bytes:
    pixels.thumbnail((max_side, max_side))
    return photos.as_jpeg(pixels, _QUALITY)
