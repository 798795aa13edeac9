"""Copy a TIFF without its metadata, and without decoding it.

The file is built anew, since programs that edit a TIFF leave its earlier tags in it.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cliquekit.vision.media import stacks

_SUBFILE_TYPE, _MASK, _TILE_WIDTH, _GDAL_METADATA = 254, 0b100, 322, 42112
_SIZES_OF_OFFSETS = {273: 279, 324: 325}  # the tags that locate strips, and tiles
_KEPT_TAGS = {
    *(254, 255, 256, 257, 258, 259, 262, 266, 277, 284, 338, 339),  # the pixels' layout
    *(273, 278, 279, 322, 323, 324, 325),  # strips and tiles
    *(292, 293, 317, 347, 529, 530, 531, 532, 50674),  # compression
    *(282, 283, 296, 301, 318, 319, 320, 332, 34675),  # resolution and colours
    *(33550, 33922, 34264, 34735, 34736, 34737, 50844),  # the georeference
    *(_GDAL_METADATA, 42113),  # what the values mean, and the value for no data
}
_GDAL_BAND_ITEM = re.compile(rb'<Item [^>]*role="(?:colorinterp|scale|offset)"[^>]*>[^<]*</Item>')
_BYTES_OF_TYPE = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8), start=1))
_OLD_JPEG_TAGS = {*range(512, 522)}  # they point to tables anywhere in the file


class _Field(NamedTuple):
    """The value of one tag."""

    type: int
    n_values: int
    content: bytes


class _Tiff:
    """A TIFF's bytes, and the way that it stores numbers."""

    def __init__(self, content: bytes) -> None:
        self.content, self.order = content, "<" if content[:2] == b"II" else ">"
        is_big = b"+" in content[2:4]
        self.offset_code, self.offset_type, self.offset_bytes = (
            ("Q", 16, 8) if is_big else ("I", 4, 4)
        )
        self.count_code = "Q" if is_big else "H"
        self.entry_codes = f"HH{self.offset_code}{self.offset_bytes}s"

    def pack(self, codes: str, *values: int | bytes) -> bytes:
        return struct.pack(self.order + codes, *values)

    def read_numbers(self, field: _Field) -> tuple[int, ...]:
        code = {3: "H", 4: "I", 16: "Q"}[field.type]
        return struct.unpack(f"{self.order}{field.n_values}{code}", field.content)

    def read_directories(self) -> Iterator[dict[int, _Field]]:
        """Yield each image's fields by tag."""
        position, seen_offsets = self.offset_bytes, {0}

        def read_next(codes: str) -> tuple[Any, ...]:
            nonlocal position
            values = struct.unpack_from(self.order + codes, self.content, position)
            position += struct.calcsize(self.order + codes)
            return values

        while (position := read_next(self.offset_code)[0]) not in seen_offsets:
            seen_offsets.add(position)
            fields = {}
            for _ in range(read_next(self.count_code)[0]):
                tag, kind, n_values, content = read_next(self.entry_codes)
                if (size := n_values * _BYTES_OF_TYPE.get(kind, 0)) > self.offset_bytes:
                    [start] = struct.unpack(self.order + self.offset_code, content)
                    content = self.content[start : start + size]
                fields[tag] = _Field(kind, n_values, content[:size])
            yield fields


def strip_tiff(path: Path) -> bytes | None:
    """Return a TIFF with only its pages, masks and overviews, and the tags that give them meaning.

    Return None if its structure is damaged or obsolete, so that it cannot be copied.
    """
    tiff, pages = _Tiff(path.read_bytes()), {*stacks.iterate_page_indices(path)}
    copy = bytearray(tiff.content[: tiff.offset_bytes] + bytes(tiff.offset_bytes))
    link = tiff.offset_bytes  # where the offset of the next directory belongs
    try:
        for index, fields in enumerate(tiff.read_directories()):
            if fields.keys() & _OLD_JPEG_TAGS:
                return None
            is_mask = (
                _SUBFILE_TYPE in fields and tiff.read_numbers(fields[_SUBFILE_TYPE])[0] & _MASK
            )
            if index in pages or is_mask or _TILE_WIDTH in fields:  # a thumbnail is not tiled
                offset = _append_image(copy, tiff, fields)
                copy[link : link + tiff.offset_bytes] = tiff.pack(tiff.offset_code, offset)
                link = len(copy) - tiff.offset_bytes
    except (LookupError, OverflowError, ValueError, struct.error):
        return None
    return bytes(copy) if pages else None


def _append_image(copy: bytearray, tiff: _Tiff, fields: dict[int, _Field]) -> int:
    """Append an image's pixels and then its directory to `copy`. Return the directory's offset."""

    def append(content: bytes) -> int:
        copy.extend(bytes(len(copy) % 2))  # offsets must be even
        copy.extend(content)
        return len(copy) - len(content)

    fields = {tag: field for tag, field in fields.items() if tag in _KEPT_TAGS}
    if metadata := fields.get(_GDAL_METADATA):
        items = b"".join(_GDAL_BAND_ITEM.findall(metadata.content))
        text = b"<GDALMetadata>%s</GDALMetadata>\0" % items
        fields[_GDAL_METADATA] = _Field(metadata.type, len(text), text)
    for tag in fields.keys() & _SIZES_OF_OFFSETS:
        starts, sizes = (tiff.read_numbers(fields[n]) for n in (tag, _SIZES_OF_OFFSETS[tag]))
        blocks = [*zip(starts, sizes, strict=True)]
        # Empty tiles may share one block, or have none and the offset 0.
        new_starts = {
            (start, size): size and append(tiff.content[start : start + size])
            for start, size in dict.fromkeys(blocks)
        }
        content = tiff.pack(tiff.offset_code * len(blocks), *(new_starts[b] for b in blocks))
        fields[tag] = _Field(tiff.offset_type, len(blocks), content)
    entries = [tiff.pack(tiff.count_code, len(fields))]
    for tag, (kind, n_values, content) in sorted(fields.items()):
        is_inline = len(content) <= tiff.offset_bytes
        value = content if is_inline else tiff.pack(tiff.offset_code, append(content))
        entries.append(tiff.pack(tiff.entry_codes, tag, kind, n_values, value))
    return append(b"".join([*entries, bytes(tiff.offset_bytes)]))
