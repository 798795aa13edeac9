"""Count and decode the pages of a TIFF stack.

Pages are numbered from 0. Thumbnails, pyramid levels and masks are images in the file too, but not
pages.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, TiffImagePlugin

from cliquekit.vision.media import photos
from cliquekit.vision.media.near_duplicates import are_near_duplicates, make_sketch
from cliquekit.vision.media.photos import UnreadableError

_TAG = ExifTags.Base
_REDUCED_OR_MASK = 0b101  # in NewSubfileType
_REDUCED = 2  # in SubfileType


class _Directory(NamedTuple):
    """The header of one image in a TIFF, which the format calls a directory."""

    position: int  # among all the file's images
    width: int
    height: int
    is_tiled: bool
    is_marked_minor: bool  # its tags call it a reduced copy or a mask
    is_upright: bool


def count_pages(path: Path) -> int:
    """Count the pages of a TIFF. Any other photo has one."""
    return max(sum(1 for _ in iterate_page_indices(path)), 1)


def find_first_page(path: Path) -> int:
    """Return the first page's index among the file's images: a thumbnail may come before it."""
    return next(iterate_page_indices(path), 0)


def read_plain_size(path: Path) -> tuple[int, int] | None:
    """Return a TIFF's size if it has a single page, stored first and upright; otherwise None."""
    first = next(_read_directories(path), None)
    is_plain = first and first.is_upright and [*islice(iterate_page_indices(path), 2)] == [0]
    return (first.width, first.height) if first and is_plain else None


def decode_pages(path: Path, numbers: list[int]) -> Iterator[Image.Image | UnreadableError]:
    """Yield the pages with these numbers, or for each that cannot be read, the error."""
    indices = list(islice(iterate_page_indices(path), max(numbers) + 1)) or [0]
    with closing(photos.Reader(path)) as reader:
        for number in numbers:
            try:
                if number not in range(len(indices)):
                    raise UnreadableError(f"the file has no page {number}; they count from 0")
                yield reader.decode(indices[number])
            except UnreadableError as error:
                yield error


def iterate_page_indices(path: Path) -> Iterator[int]:
    """Yield the index of each image in a TIFF that is a page, and no thumbnail, level or mask."""
    page = None
    for directory in _read_directories(path):
        if not (directory.is_marked_minor or (page and _is_reduction(path, directory, page))):
            yield (page := directory).position


def _is_reduction(path: Path, small: _Directory, page: _Directory) -> bool:
    """Return whether `small` is a shrunken copy of `page`, going by its shape and its pixels.

    Not every program marks its thumbnails and pyramid levels as such.
    """
    is_smaller = 0 < small.width < page.width and 0 < small.height < page.height
    skew = abs(small.width * page.height - small.height * page.width)
    if not (is_smaller and skew <= page.width + page.height):  # sides are rounded
        return False
    if page.is_tiled:  # pyramids are tiled, and may be too large to decode and compare
        return True
    with suppress(UnreadableError), closing(photos.Reader(path)) as reader:
        sketches = [make_sketch(reader.decode(directory.position)) for directory in (page, small)]
        return bool(are_near_duplicates(sketches)[0, 1])
    return False


def _read_directories(path: Path) -> Iterator[_Directory]:
    """Yield the header of each image in a TIFF, and nothing for any other file.

    The tags are read directly, because Pillow's `seek` stops at the first image that it cannot
    decode.
    """
    with suppress(*photos.DECODER_ERRORS), path.open("rb") as file:  # decoding reports errors
        header = file.read(16)
        is_big_tiff = header[2:3] == b"+"
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if is_big_tiff else header[:8])
        seen_offsets: set[int] = set()
        while tags.next and tags.next not in seen_offsets:
            seen_offsets.add(tags.next)
            file.seek(tags.next)
            tags.load(file)
            yield _Directory(
                len(seen_offsets) - 1,
                int(tags.get(_TAG.ImageWidth, 0)),
                int(tags.get(_TAG.ImageLength, 0)),
                is_tiled=_TAG.TileWidth in tags,
                is_marked_minor=bool(tags.get(_TAG.NewSubfileType, 0) & _REDUCED_OR_MASK)
                or tags.get(_TAG.SubfileType) == _REDUCED,
                is_upright=tags.get(_TAG.Orientation, 1) == 1,
            )
