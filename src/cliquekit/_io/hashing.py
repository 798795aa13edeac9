"""Hash files and values, to identify them by their content."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_DIGITS = 32


def hash_file(path: Path) -> str:
    """Return the SHA-256 hash of a file's bytes, shortened to 32 hex digits."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGITS]


def hash_values(*parts: object) -> str:
    """Return one hash of all `parts`. Bytes are hashed as they are, anything else by its repr."""
    return hash_stream(parts)


def hash_stream(parts: Iterable[object]) -> str:
    """Hash `parts` as `hash_values` does, one at a time, so that they need not all be in memory."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:_DIGITS]
