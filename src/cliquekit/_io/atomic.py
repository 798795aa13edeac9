"""Writing a file so that a crash leaves either the old content or the new."""

import os
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Without `durable`, which waits for the disk, a power cut may still damage the file."""
    # In the same folder, because a rename is atomic only within one file system.
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
