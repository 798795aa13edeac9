"""Store arrays in an npz file with a versioned JSON header. Pickle is never used."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError
from cliquekit._io.limits import LimitError, check_unpacked_size

Arrays = dict[str, NDArray[Any]]
_HEADER = "header.json"
# The errors that reading a damaged npy or npz file can raise. MemoryError is among them because
# the file may state a far larger shape than it holds.
NUMPY_ERRORS = (
    *(EOFError, MemoryError, OSError, OverflowError, RuntimeError, SyntaxError, ValueError),
    *(TokenError, zipfile.BadZipFile, zlib.error),
)


def write_archive(
    path: Path,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Arrays,
    *,
    durable: bool = True,
) -> None:
    """Write arrays atomically to an npz file, with a JSON header that has `kind` and `version`.

    `kind` says what the file is, such as "training checkpoint". With `durable`, wait until the file
    is on the disk.
    """
    text = json.dumps({"kind": kind, "format": version, **header})
    content = io.BytesIO()
    np.savez(
        content, allow_pickle=False, **arrays, **{_HEADER: np.frombuffer(text.encode(), np.uint8)}
    )
    write_atomically(path, content.getvalue(), durable=durable)


def check_replaceable(path: Path, kind: str, newest_version: int) -> None:
    """Raise InputError if `path` exists and is not a readable archive of this `kind`.

    Call it before writing, so that an unrelated file is not overwritten.
    """
    try:
        if path.exists():
            read_archive(path, kind, newest_version)
    except InputError as error:
        raise InputError(f"{path} exists and is no {kind}. Choose another name") from error


def read_npz(stream: BinaryIO) -> Arrays:
    """Return the arrays of an npz file by name, skipping members that are not arrays.

    Raise LimitError first if the file would unpack to more than the size limit.
    """
    archive = np.lib.npyio.NpzFile(stream, allow_pickle=False)
    assert archive.zip is not None
    n_unpacked = sum(member.file_size for member in archive.zip.infolist())
    check_unpacked_size(n_unpacked, stream.seek(0, io.SEEK_END))
    return {name: array for name, array in archive.items() if isinstance(array, np.ndarray)}


def read_archive(path: Path, kind: str, newest_version: int) -> tuple[dict[str, Any], Arrays]:
    """Return the header and the arrays of a file that `write_archive` wrote.

    Raise InputError if it is damaged, of another `kind`, or newer than `newest_version`.
    """
    with path.open("rb") as stream:
        try:
            arrays = read_npz(stream)
            header = json.loads(arrays.pop(_HEADER).tobytes())
            stored_kind, is_newer = header["kind"], header["format"] > newest_version
        except LimitError as error:
            raise InputError(f"{path}: {error}") from None
        except (*NUMPY_ERRORS, KeyError, TypeError) as error:
            raise InputError(f"{path}: not a cliquekit {kind}, or a damaged one") from error
    if stored_kind != kind:
        raise InputError(f"{path}: this is a cliquekit {stored_kind}, but a {kind} is needed")
    if is_newer:
        raise InputError(f"{path}: written by a newer cliquekit; upgrade to open it")
    return header, arrays
