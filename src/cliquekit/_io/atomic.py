"""Writing a file so that a crash or a full disk leaves either the old content or the new."""

import os
import shutil
import time
import uuid
from pathlib import Path

_N_TRIES = 20 if os.name == "nt" else 1


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Without `durable`, which waits for the disk, a power cut may still damage the file."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(content)
        return
    target = path.resolve() if path.is_symlink() else path
    # In the same folder, because a rename is atomic only within one file system.
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        rename(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def rename(source: Path, target: Path) -> Path:
    """Windows refuses while any program reads either one, as its virus scanner soon does."""
    for _ in range(_N_TRIES - 1):
        try:
            return source.replace(target)
        except PermissionError:
            time.sleep(0.1)
    return source.replace(target)
