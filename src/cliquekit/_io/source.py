"""Read a user's file into memory, decompressed, with the user's options for parsing it."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit._io.limits import check_unpacked_size

# Compression is recognised by the first bytes and not by the suffix, because browsers may unpack
# a download and keep its name.
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]": bz2.open,  # with the digit, because plain text could start with "BZh"
    b"\xfd7zXZ": lzma.open,
}
_CHUNK_BYTES = 2**20
_N_START_CHARACTERS = 2**18
_BYTES_PER_CELL = 8
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


@dataclass
class ReadOptions:
    """The user's settings for parsing a file. Each one that is None is guessed from the file.

    Text is UTF-8 unless `encoding` is given.
    """

    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    columns: Sequence[str | int] | None = None  # of an edge list

    def __post_init__(self) -> None:
        """Check the options, translate a separator's name, and split `columns` at its commas."""
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if not re.fullmatch(r"[\0-\t\v\f\x0e-!#-\x7f]", str(self.separator)):
                raise InputError(
                    f"separator must be one ASCII character, tab or space, not {self.separator!r}"
                )
        if self.header not in (None, True, False):
            raise InputError(f"header must be True or False, not {self.header!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"encoding must be a name such as cp1252 or utf-16, not {self.encoding!r}"
            ) from None
        if isinstance(self.columns, str):
            self.columns = self.columns.split(",")
        if self.columns is not None and len(self.columns) not in (2, 3):
            raise InputError(
                "columns must name the source, the target and perhaps the weight; for sets, the "
                "set, the item and perhaps the weight"
            )


@dataclass(frozen=True)
class Source:
    """A file's decompressed content, with its name and the options for parsing it."""

    name: str  # for messages
    content: bytes
    n_packed: int  # the file's size in bytes, before decompression
    options: ReadOptions

    def open_text(self, errors: str = "strict") -> io.TextIOWrapper:
        """Open the content as a text stream, in the user's encoding or else UTF-8.

        `errors="replace"` suits formats in which only comments may be other than ASCII.
        """
        encoding = self.options.encoding or "utf-8-sig"
        return io.TextIOWrapper(io.BytesIO(self.content), encoding, errors)

    @contextmanager
    def open_checked_text(self) -> Iterator[io.TextIOWrapper]:
        """Yield the content as a text stream, and turn a decoding error into an InputError."""
        try:
            yield self.open_text()
        except UnicodeError as error:
            raise self.make_encoding_error() from error

    def read_text(self) -> str:
        """Decode the whole content. Raise InputError if it is not text in the expected encoding."""
        with self.open_checked_text() as stream:
            return stream.read()

    def read_start(self) -> str:
        """Decode enough of the text to recognise its format, replacing any undecodable bytes."""
        return self.open_text("replace").read(_N_START_CHARACTERS)

    def make_encoding_error(self) -> InputError:
        """Return an InputError that tells the user to convert the file or name its encoding."""
        return InputError(
            f"this is not {self.options.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16"
        )

    def check_cell_count(self, n_cells: int) -> None:
        """Raise LimitError if a table of `n_cells` would take too much memory for the file's size.

        Checking the length of the text is not enough, because a short cell takes more memory once
        it is parsed.
        """
        check_unpacked_size(_BYTES_PER_CELL * n_cells, self.n_packed)


def describe_path(path: str | os.PathLike[str]) -> str:
    """Return the name that messages use for a path: "standard input" for "-", or else the path."""
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def open_source(path: str | os.PathLike[str], options: ReadOptions) -> Source:
    """Read a plain, gzip, bzip2 or xz file; "-" is standard input."""
    is_piped = os.fspath(path) == "-"
    packed = sys.stdin.buffer.read() if is_piped else Path(path).expanduser().read_bytes()
    return Source(describe_path(path), _decompress(packed), len(packed), options)


def _decompress(packed: bytes) -> bytes:
    """Decompress gzip, bzip2 or xz data within the size limit. Return other data unchanged."""
    unpack = next((opener for magic, opener in _OPENERS.items() if re.match(magic, packed)), None)
    if unpack is None:
        return packed
    raw, content = io.BytesIO(packed), io.BytesIO()
    try:
        with unpack(raw) as stream:
            while content.write(stream.read(_CHUNK_BYTES)):
                # Check after each chunk, to stop a decompression bomb before it fills the memory.
                check_unpacked_size(content.tell(), raw.tell())
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"the compressed data is damaged or cut short ({error})") from error
    return content.getvalue()
