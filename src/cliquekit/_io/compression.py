"""Opening a file that may be compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from cliquekit._io.errors import InputError

# By content, since browsers unpack a download and keep its name.
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


@contextmanager
def open_unpacked(path: Path) -> Iterator[BinaryIO]:
    """Yield the bytes of a plain, gzip, bzip2 or xz file."""
    with path.open("rb") as raw:
        opening = raw.peek(8)
        unpack = next((o for magic, o in _OPENERS.items() if opening.startswith(magic)), None)
        if unpack is None:
            yield raw
            return
        try:
            with unpack(raw) as unpacked:
                yield unpacked
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"the compressed data is damaged or cut short ({error})") from error
