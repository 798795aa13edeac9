"""The pages of a TIFF, numbered from 0. Thumbnails, pyramid levels and masks are no pages."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, TiffImagePlugin

from cliquekit.vision.media import photos
from cliquekit.vision.media.near_duplicates import are_near_duplicates, sketch
from cliquekit.vision.media.photos import UnreadableError

_TAG = ExifTags.Base
_REDUCED_OR_MASK = 0b101  # in NewSubfileType
_REDUCED = 2  # in SubfileType


class _Directory(NamedTuple):
    """What a TIFF says of one of its images."""

    place: int
    width: int
    height: int
    is_tiled: bool
    is_marked_minor: bool
    is_upright: bool


def count_pages(path: Path) -> int:
    """Any other photo has one."""
    return max(sum(1 for _ in _page_places(path)), 1)


def first_place(path: Path) -> int:
    """Where among the file's images the first page is: a thumbnail may come before it."""
    return next(_page_places(path), 0)


def read_plain_size(path: Path) -> tuple[int, int] | None:
    """Return the size of a TIFF that starts with its only page, upright. For others, None."""
    first = next(_directories(path), None)
    is_plain = first and first.is_upright and [*islice(_page_places(path), 2)] == [0]
    return (first.width, first.height) if first and is_plain else None


def decode_pages(path: Path, numbers: list[int]) -> Iterator[Image.Image | UnreadableError]:
    places = list(islice(_page_places(path), max(numbers) + 1)) or [0]
    with closing(photos.Reader(path)) as reader:
        for number in numbers:
            try:
                if number not in range(len(places)):
                    raise UnreadableError(f"the file has no page {number}; they count from 0")
                yield reader.decode(places[number])
            except UnreadableError as error:
                yield error


def _page_places(path: Path) -> Iterator[int]:
    page = None
    for each in _directories(path):
        if not (each.is_marked_minor or (page and _is_reduction(path, each, page))):
            yield (page := each).place


def _is_reduction(path: Path, small: _Directory, page: _Directory) -> bool:
    """Not every program marks its thumbnails and levels."""
    is_smaller = 0 < small.width < page.width and 0 < small.height < page.height
    skew = abs(small.width * page.height - small.height * page.width)
    if not (is_smaller and skew <= page.width + page.height):  # sides are rounded
        return False
    if page.is_tiled:  # as pyramids are, which may be too large to compare
        return True
    with suppress(UnreadableError), closing(photos.Reader(path)) as reader:
        sketches = [sketch(reader.decode(each.place)) for each in (page, small)]
        return bool(are_near_duplicates(sketches)[0, 1])
    return False


def _directories(path: Path) -> Iterator[_Directory]:
    """Not by seeking in the image, which stops at the first that Pillow cannot decode."""
    with suppress(*photos.DECODER_ERRORS), path.open("rb") as file:  # decoding reports those
        header = file.read(16)
        is_big_tiff = header[2:3] == b"+"
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if is_big_tiff else header[:8])
        seen: set[int] = set()
        while tags.next and tags.next not in seen:
            seen.add(tags.next)
            file.seek(tags.next)
            tags.load(file)
            yield _Directory(
                len(seen) - 1,
                int(tags.get(_TAG.ImageWidth, 0)),
                int(tags.get(_TAG.ImageLength, 0)),
                is_tiled=_TAG.TileWidth in tags,
                is_marked_minor=bool(tags.get(_TAG.NewSubfileType, 0) & _REDUCED_OR_MASK)
                or tags.get(_TAG.SubfileType) == _REDUCED,
                is_upright=tags.get(_TAG.Orientation, 1) == 1,
            )
