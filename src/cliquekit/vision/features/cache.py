"""Cache the networks' outputs on disk, in one file for each image and stage.

Files are named by a hash of their key. When the cache exceeds its size limit, the least recently
used entries are deleted.
"""

import math
import os
import time
import warnings
from contextlib import suppress
from pathlib import Path
from random import SystemRandom

import platformdirs

from cliquekit._io.archive import Arrays, read_archive, write_archive
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_values

Key = tuple[object, ...]

_KIND, _VERSION = "cache entry", 1
_MAX_UNSAVED_BYTES = 2 * 10**9
_LIMIT_VARIABLE, _DEFAULT_GB = "CLIQUEKIT_CACHE_GB", 10
_BLOCK_BYTES = 4096  # a file system's block, which even a small file takes up
# The folder's size is measured about once each time this share of the limit has been written.
_MEASURING_SHARE = 0.02
_ENTRIES = "features/[0-9a-f][0-9a-f]/*.npz"
_CLOCK_SLACK = 2  # seconds, since some file systems round their times


class Cache:
    """A folder of entries, each a dict of arrays, with a limit on its total size."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        default = os.environ.get("CLIQUEKIT_CACHE_DIR") or platformdirs.user_cache_path("cliquekit")
        self._folder = Path(folder or default).expanduser().absolute()
        self._unsaved: dict[Path, Arrays] = {}
        self._n_unsaved_bytes = 0
        self._max_bytes, self._opened_at = _read_limit(), time.time() - _CLOCK_SLACK

    def get(self, key: Key) -> Arrays | None:
        """Return the arrays stored under `key`, or None if the entry is missing or damaged."""
        path = self._locate_entry(key)
        try:
            _mark_as_used(path)
            return self._unsaved.get(path) or read_archive(path, _KIND, _VERSION)[1]
        except (InputError, OSError):
            return None

    def has(self, key: Key) -> bool:
        """Return whether `key` has an entry, without reading it. It may still prove damaged."""
        path = self._locate_entry(key)
        _mark_as_used(path)
        with suppress(OSError):
            # A power cut leaves empty files.
            return path in self._unsaved or path.stat().st_size > 0
        return False

    def put(self, key: Key, arrays: Arrays) -> None:
        """Store arrays under `key`. If the folder cannot be written, keep up to 2 GB in memory."""
        path = self._locate_entry(key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # There is no need to sync to disk: a damaged entry is noticed on reading and computed
            # again.
            write_archive(path, _KIND, _VERSION, {}, arrays, durable=False)
        except OSError as error:
            old_arrays = self._unsaved.get(path, {})
            self._n_unsaved_bytes += _count_bytes(arrays) - _count_bytes(old_arrays)
            if self._n_unsaved_bytes > _MAX_UNSAVED_BYTES:
                raise
            if not self._unsaved:
                warnings.warn(
                    f"cannot write to the cache {self._folder} ({error.strerror}), so features "
                    "stay in memory and a rerun starts afresh. Choose a folder with --cache-dir",
                    stacklevel=2,
                )
            self._unsaved[path] = arrays
            return
        # Trim at random, with a chance in proportion to the entry's size. That way no count of
        # written bytes has to be kept from one process to the next.
        n_bytes = _BLOCK_BYTES + _count_bytes(arrays)
        if SystemRandom().random() * _MEASURING_SHARE * self._max_bytes < n_bytes:
            self._trim()

    def _trim(self) -> None:
        """Delete the oldest entries until the rest fit, but none that this run has used."""
        entries = []
        for path in self._folder.glob(_ENTRIES):
            with suppress(OSError):  # another process may be trimming too
                status = path.stat()
                entries.append((status.st_mtime, status.st_size + _BLOCK_BYTES // 2, path))
        excess = sum(size for _, size, _ in entries) - (1 - _MEASURING_SHARE) * self._max_bytes
        for last_used, size, path in sorted(entries):
            if excess <= 0:
                return
            if last_used >= self._opened_at:
                # This run needs more than the limit. The next one will make room.
                self._max_bytes = math.inf
                return
            with suppress(OSError):
                path.unlink()
            excess -= size

    def _locate_entry(self, key: Key) -> Path:
        """Return the path of the file for `key`, whether or not it exists."""
        name = hash_values(key)
        return self._folder / f"features/{name[:2]}/{name}.npz"


def _read_limit() -> float:
    """Return the cache's size limit in bytes, from $CLIQUEKIT_CACHE_GB or the default."""
    text = os.environ.get(_LIMIT_VARIABLE) or _DEFAULT_GB
    with suppress(ValueError):
        if float(text) > 0:
            return float(text) * 10**9
    raise InputError(f"{_LIMIT_VARIABLE} must be a number of gigabytes above 0, not {text!r}")


def _mark_as_used(path: Path) -> None:
    """Set a file's time to now, so that trimming deletes it last."""
    with suppress(OSError):
        os.utime(path)


def _count_bytes(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())
