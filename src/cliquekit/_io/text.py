"""Reading a text file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from cliquekit._io.compression import Source, open_unpacked
from cliquekit._io.errors import InputError


@contextmanager
def open_text(source: Source) -> Iterator[TextIO]:
    """Yield the lines of a UTF-8 file, which may be compressed."""
    with open_unpacked(source) as stream:
        try:
            yield io.TextIOWrapper(stream, "utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(
                "this is not UTF-8 text. Save it as UTF-8, such as 'CSV UTF-8'"
            ) from error


def read_text(source: Source) -> str:
    with open_text(source) as stream:
        return stream.read()
