"""Opening a file that may be compressed."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_unpacked_size

Source = Path | bytes

# By content, since browsers unpack a download and keep its name.
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]": bz2.open,  # the letters alone could start a name
    b"\xfd7zXZ": lzma.open,
}
_BUFFER_BYTES = 2**20


@contextmanager
def open_unpacked(source: Source) -> Iterator[BinaryIO]:
    """Yield the bytes of a plain, gzip, bzip2 or xz file, or of such content."""
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as raw:
        opening = raw.read(8)
        raw.seek(0)
        unpack = next((o for magic, o in _OPENERS.items() if re.match(magic, opening)), None)
        if unpack is None:
            yield raw
            return
        try:
            with unpack(raw) as unpacked:
                yield io.BufferedReader(_Metered(unpacked, raw), _BUFFER_BYTES)
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"the compressed data is damaged or cut short ({error})") from error


class _Metered(io.RawIOBase):
    """Refuses a bomb while it unpacks."""

    def __init__(self, unpacked: io.BufferedIOBase, packed: BinaryIO) -> None:
        self._unpacked, self._packed = unpacked, packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        n_bytes = self._unpacked.readinto(buffer)
        check_unpacked_size(self._unpacked.tell(), self._packed.tell())
        return n_bytes

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_BUFFER_BYTES), b""))
