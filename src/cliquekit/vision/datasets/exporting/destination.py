"""Replace an export's folder safely: one run at a time, and without losing anyone's files."""

import json
import os
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from cliquekit._io.atomic import rename_with_retries
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_file
from cliquekit.vision.datasets.formats.writing import Files
from cliquekit.vision.media.file_search import EXPORT_MANIFEST, walk_files

# File browsers leave these files behind and make them again, so they may be deleted.
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")


def check_replaceable(folder: Path) -> None:
    """Raise InputError if `folder` holds anything but an earlier export. This takes no lock."""
    for path in (folder, _locate_previous(folder)):
        if path.is_file() or path.is_symlink():
            raise InputError(f"{path} is in the way. Export to another folder")
        for parent, _, names in os.walk(path):
            if EXPORT_MANIFEST in names and Path(parent) == path:
                break
            if user_files := [name for name in names if not _LITTER.fullmatch(name)]:
                raise InputError(
                    f"{Path(parent, user_files[0])} is not from an export, and would be lost. "
                    "Move it, or export to another folder"
                )


@contextmanager
def lock_and_make_scratch(folder: Path) -> Iterator[Path]:
    """Lock `folder` against other exports, and yield a temporary folder inside it.

    The temporary folder's name is fixed, so that a rerun clears what a killed run left behind.
    """
    folder.mkdir(parents=True, exist_ok=True)
    scratch, lock = folder / ".export-draft", folder / ".export-lock"
    with FileLock(lock):
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            # Delete the lock file while it is still held, so that a waiting run notices and makes
            # a new one. On Windows this fails, and filelock deletes it instead.
            with suppress(OSError):
                lock.unlink()


def _locate_previous(folder: Path) -> Path:
    """Return the path that an old export is moved to while the new one is put in its place.

    Two folders cannot be swapped in one step. If a run dies in between, the old export is here.
    """
    return folder.with_name(f"{folder.name}.previous")


def replace_export(folder: Path, files: Files, scratch: Path) -> None:
    """Write `files` and a manifest of their hashes, and put them in the place of `folder`.

    The export is built in `scratch`, on the same disk, and is swapped in only when it is whole.
    """
    draft = scratch / folder.name
    for name, source in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copyfile(source, draft / name)
        else:
            (draft / name).write_bytes(source.encode(errors="replace"))
    manifest = {file.relative_to(draft).as_posix(): hash_file(file) for file in walk_files(draft)}
    (draft / EXPORT_MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
    if folder.exists():
        _clear_previous(folder, scratch / f"older-{folder.name}")
        rename_with_retries(folder, _locate_previous(folder))
    rename_with_retries(draft, folder)
    _clear_previous(folder, scratch / f"old-{folder.name}")


def _clear_previous(folder: Path, trash: Path) -> None:
    """Move the previous export to `trash` or, if someone has changed it, keep it with a warning."""
    if not (previous := _locate_previous(folder)).exists():
        return
    if (change := _describe_first_change(previous)) is None:
        rename_with_retries(previous, trash)
        return
    names = (folder.with_name(f"{folder.name}-edited-{number}") for number in count(1))
    backup = rename_with_retries(
        previous, next(name for name in names if not os.path.lexists(name))
    )
    warnings.warn(f"in {folder}, {change}, so the earlier export is kept as {backup}", stacklevel=2)


def _describe_first_change(folder: Path) -> str | None:
    """Describe the first file that was added or changed since an export was written, or None."""
    try:
        manifest = dict(json.loads((folder / EXPORT_MANIFEST).read_bytes()))
    except (OSError, TypeError, ValueError):
        manifest = {}
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        is_folder = file.is_dir() and not file.is_symlink()
        if is_folder or file.name == EXPORT_MANIFEST or _LITTER.fullmatch(file.name):
            continue
        if name not in manifest:
            return f"{name} was added"
        if file.is_symlink() or manifest[name] != hash_file(file):
            return f"{name} was changed"
    return None
