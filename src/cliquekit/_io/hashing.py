"""Naming things by their content."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_DIGITS = 32


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGITS]


def value_hash(*parts: object) -> str:
    """Hash bytes as they are, and anything else by its repr."""
    return hash_stream(parts)


def hash_stream(parts: Iterable[object]) -> str:
    """Give the `value_hash` of parts that need not all be in memory."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:_DIGITS]
