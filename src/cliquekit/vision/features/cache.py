"""The feature cache: one file for each image and stage, named by their content."""

import os
import warnings
from contextlib import suppress
from pathlib import Path

import platformdirs

from cliquekit._io.archive import Arrays, read_archive, write_archive
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash

Key = tuple[object, ...]

_KIND, _VERSION = "cache entry", 1
_MAX_UNSAVED_BYTES = 2 * 10**9


class Cache:
    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        default = os.environ.get("CLIQUEKIT_CACHE_DIR") or platformdirs.user_cache_path("cliquekit")
        self._folder = Path(folder or default).expanduser().absolute()
        self._unsaved: dict[Path, Arrays] = {}
        self._n_unsaved_bytes = 0

    def get(self, key: Key) -> Arrays | None:
        """Return None for an entry that is missing or damaged."""
        path = self._path(key)
        try:
            return self._unsaved.get(path) or read_archive(path, _KIND, _VERSION)[1]
        except (InputError, OSError):
            return None

    def has(self, key: Key) -> bool:
        """Whether there is an entry, which may yet prove damaged."""
        path = self._path(key)
        with suppress(OSError):
            # A power cut leaves empty files.
            return path in self._unsaved or path.stat().st_size > 0
        return False

    def put(self, key: Key, arrays: Arrays) -> None:
        path = self._path(key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Not durable, since a damaged entry is noticed on reading and made again.
            write_archive(path, _KIND, _VERSION, {}, arrays, durable=False)
        except OSError as error:
            self._n_unsaved_bytes += sum(array.nbytes for array in arrays.values())
            if self._n_unsaved_bytes > _MAX_UNSAVED_BYTES:
                raise
            if not self._unsaved:
                warnings.warn(
                    f"cannot write to the cache {self._folder} ({error.strerror}), so features "
                    "stay in memory and a rerun starts afresh. Choose a folder with --cache-dir",
                    stacklevel=2,
                )
            self._unsaved[path] = arrays

    def _path(self, key: Key) -> Path:
        name = value_hash(key)
        return self._folder / f"features/{name[:2]}/{name}.npz"
