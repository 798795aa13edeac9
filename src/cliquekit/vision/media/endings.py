"""Tell from a video file's last bytes whether it breaks off, where FFmpeg states no length."""

from pathlib import Path
from typing import BinaryIO

# A transport stream is made of blocks of one of these sizes.
_TRANSPORT_BLOCKS = (188, 192, 204)
_OGG_PAGE_START, _OGG_HEADER_BYTES, _OGG_MAX_PAGE_BYTES = b"OggS\0", 27, 65_307
_OGG_END_OF_STREAM = 0b100


def is_cut_short(path: Path, container: str) -> bool:
    """Return whether a file breaks off before its end. `container` is FFmpeg's name for it."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if container == "ogg":
            return not _has_closing_page(file, size)
        if container == "asf":
            return size < _read_asf_length(file, size)
    return container == "mpegts" and all(size % n for n in _TRANSPORT_BLOCKS)


def _has_closing_page(file: BinaryIO, size: int) -> bool:
    """Return whether an Ogg file's last page is whole, and marked as the end of its stream."""
    file.seek(max(size - 2 * _OGG_MAX_PAGE_BYTES, 0))  # a tag may follow the page
    _, start, rest = file.read().rpartition(_OGG_PAGE_START)
    if not start or len(page := start + rest) < _OGG_HEADER_BYTES:
        return False
    flags, table_end = page[5], _OGG_HEADER_BYTES + page[_OGG_HEADER_BYTES - 1]
    page_length = table_end + sum(page[_OGG_HEADER_BYTES:table_end])
    return bool(flags & _OGG_END_OF_STREAM) and page_length <= len(page)


def _read_asf_length(file: BinaryIO, size: int) -> int:
    """Return the bytes that an ASF (WMV) file states for its first two objects: header and data.

    An object starts with an id of 16 bytes and its length. A live recording states no data.
    """
    length = 0
    for _ in range(2):
        file.seek(min(length, size) + 16)
        length += int.from_bytes(file.read(8), "little")
    return length
