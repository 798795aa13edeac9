"""Make JPEGs of a result's images for the page: whole images, thumbnails and crops."""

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
from cliquekit.vision.media import file_search, photos, stacks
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
_MAX_JPEG_SIDE = 16_384  # browsers draw no larger picture


class ChangedError(UnreadableError):
    """An image's file has changed since the result recorded its hash."""


class Pictures:
    """Reads a result's images. Each method raises UnreadableError if the file cannot be read."""

    def __init__(self, cache: Cache) -> None:
        self._cache, self._video_lock = cache, threading.Lock()
        self._overview_lock = threading.Lock()
        self._decoders: dict[Path, Iterator[tuple[ImageRef, Image.Image | UnreadableError]]] = {}

    def read_whole(self, labels: Labels, image: LabelledImage) -> bytes:
        """Return a JPEG of the whole image. A large TIFF gives its smaller overview."""
        path, ref = _locate_file(labels, image)
        if file_search.is_video(path):
            return self._read_frame(labels, path, ref)
        if is_large(ref):
            return self._read_overview(ref)
        if ref.frame is None and photos.is_plain_jpeg(path):
            return path.read_bytes()
        return _encode_jpeg(self._decode_whole(labels, image), _MAX_JPEG_SIDE)

    def read_thumbnail(self, labels: Labels, image: LabelledImage) -> bytes:
        """Return a JPEG thumbnail of the image, from the cache if it is there."""
        if image.content and (
            preview := self._cache.get(PREVIEW.make_cache_key(locate_image(labels, image)))
        ):
            return preview["thumbnail"].tobytes()
        shrink_factor = max(image.width, image.height) / photos.THUMBNAIL_SIDE
        return photos.make_thumbnail(self._decode_whole(labels, image, shrink_factor))

    def read_crop(
        self, labels: Labels, image: LabelledImage, xyxy: Sequence[float], side: int
    ) -> bytes:
        """Return a JPEG of the rectangle `xyxy`, with at most `side` pixels on its long side."""
        side = min(side, _OVERVIEW_SIDE)
        return _encode_jpeg(self.decode_part(labels, image, xyxy, side), side)

    def decode_part(
        self, labels: Labels, image: LabelledImage, xyxy: Sequence[float], side: int
    ) -> Image.Image:
        """Return the pixels of the rectangle `xyxy`, at a reduced size where that suffices.

        The long side has at least `side` pixels, unless the rectangle is smaller than that.
        """
        left, top, right, bottom = xyxy
        if not (0 <= left < right <= image.width and 0 <= top < bottom <= image.height):
            raise ValueError(f"{xyxy} is no part of the image")
        shrink_factor = max(right - left, bottom - top) / side
        _, ref = _locate_file(labels, image)
        if is_large(ref) and shrink_factor < max(image.size) / _OVERVIEW_SIDE:
            corners = int(left), int(top), math.ceil(right), math.ceil(bottom)
            return _decode(replace(ref, part=Part.from_corners(corners, side)))
        pixels = self._decode_whole(labels, image, shrink_factor)
        x1, y1, x2, y2 = (value * pixels.width / image.width for value in xyxy)
        return pixels.crop((int(x1), int(y1), math.ceil(x2), math.ceil(y2)))

    def _decode_whole(
        self, labels: Labels, image: LabelledImage, shrink_factor: float = 1
    ) -> Image.Image:
        """Decode an image, up to `shrink_factor` times smaller. Of a large TIFF, its overview."""
        path, ref = _locate_file(labels, image)
        if file_search.is_video(path):
            return photos.decode_photo(Image.open(io.BytesIO(self._read_frame(labels, path, ref))))
        if is_large(ref):
            return photos.decode_photo(Image.open(io.BytesIO(self._read_overview(ref))))
        if ref.frame is None:
            return photos.decode_small(path, stacks.find_first_page(path), max(shrink_factor, 1))
        return _decode(ref)

    def _read_overview(self, ref: ImageRef) -> bytes:
        """Return a JPEG of a large TIFF, shrunk. It is cached, since it may take a full read."""
        with self._overview_lock:
            if entry := self._cache.get(key := (*ref.identity, "overview 1")):
                return entry["jpeg"].tobytes()
            jpeg = photos.encode_jpeg(_decode(shrink_large(ref, _OVERVIEW_SIDE)), _QUALITY)
            self._cache.put(key, {"jpeg": np.frombuffer(jpeg, np.uint8)})
            return jpeg

    def _read_frame(self, labels: Labels, path: Path, ref: ImageRef) -> bytes:
        """Return a JPEG of a video's frame, from the cache or by decoding the video.

        A video can only be decoded from its start. So the decoder stays open between calls, and
        caches every listed frame that it passes.
        """

        def read_cache() -> bytes | None:
            entry = self._cache.get(_make_frame_key(ref))
            return entry["jpeg"].tobytes() if entry else None

        if jpeg := read_cache():
            return jpeg
        with self._video_lock:
            for is_last_try in (False, True):  # the open decoder may be past this frame
                if is_last_try or path not in self._decoders:
                    images = (
                        image for image in labels.images if locate_image(labels, image).path == path
                    )
                    refs = [ImageRef(path, image.frame, ref.content) for image in images]
                    refs = [r for r in refs if r == ref or not self._cache.has(_make_frame_key(r))]
                    self._decoders = dict([*self._decoders.items()][1 - _MAX_OPEN_VIDEOS :])
                    self._decoders[path] = zip(refs, decode_all(refs), strict=True)
                if jpeg := read_cache():
                    return jpeg
                for frame_ref, pixels in self._decoders[path]:
                    if isinstance(pixels, Image.Image):
                        jpeg = photos.encode_jpeg(pixels, _QUALITY)
                        entry = {"jpeg": np.frombuffer(jpeg, np.uint8)}
                        self._cache.put(_make_frame_key(frame_ref), entry)
                        if frame_ref == ref:
                            return jpeg
        raise UnreadableError(f"frame {ref.frame} cannot be decoded")


def _decode(ref: ImageRef) -> Image.Image:
    """Decode one image, or raise UnreadableError."""
    if isinstance(pixels := next(decode_all([ref])), UnreadableError):
        raise pixels
    return pixels


def _make_frame_key(frame: ImageRef) -> Key:
    """Return the cache key of a video frame's JPEG."""
    return *frame.identity, "frame 1"


def _locate_file(labels: Labels, image: LabelledImage) -> tuple[Path, ImageRef]:
    """Return the path and the reference of an image's file, after checking that it may be shown.

    Raise UnreadableError if it is missing or outside the collection's folder, and ChangedError if
    its content is not what was labelled.
    """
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


def _encode_jpeg(pixels: Image.Image, max_side: int) -> bytes:
    """Shrink the pixels, in place, to at most `max_side` a side, and encode them as JPEG."""
    pixels.thumbnail((max_side, max_side))
    return photos.encode_jpeg(pixels, _QUALITY)
