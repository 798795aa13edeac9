"""Write a file so that a crash or a full disk leaves either the old content or the new."""

import os
import shutil
import time
import uuid
from pathlib import Path

_N_TRIES = 20 if os.name == "nt" else 1


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Write `content` to a temporary file, and then rename that to `path`.

    With `durable`, wait until the content is on the disk. Without it, a power cut may still damage
    the file.
    """
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(content)
        return
    target = path.resolve() if path.is_symlink() else path
    # Write in the target's folder, because a rename is atomic only within one file system.
    temporary = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("wb") as stream:
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        rename_with_retries(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def rename_with_retries(source: Path, target: Path) -> Path:
    """Move `source` to `target`, replacing any file there, and return `target`.

    On Windows, retry for about two seconds. It refuses while any program has either path open, and
    virus scanners open new files at once.
    """
    for _ in range(_N_TRIES - 1):
        try:
            return source.replace(target)
        except PermissionError:
            time.sleep(0.1)
    return source.replace(target)
