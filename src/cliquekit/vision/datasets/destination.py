"""An export's folder, which one run writes at a time, and in which nobody's work is lost."""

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

from cliquekit._io.atomic import rename
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import file_hash
from cliquekit.vision.datasets.writing import Files
from cliquekit.vision.media.finding import EXPORT_MANIFEST, files_below

# File browsers leave these behind, and make them again.
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")


def check(folder: Path) -> None:
    """Refuse a place that holds something other than an export. It takes no lock."""
    for place in (folder, _previous_of(folder)):
        if place.is_file() or place.is_symlink():
            raise InputError(f"{place} is in the way. Export to another folder")
        for parent, _, names in os.walk(place):
            if EXPORT_MANIFEST in names and Path(parent) == place:
                break
            if own := [name for name in names if not _LITTER.fullmatch(name)]:
                raise InputError(
                    f"{Path(parent, own[0])} is not from an export, and would be lost. Move it, "
                    "or export to another folder"
                )


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Wait for any other export to `folder`. The name is fixed, so a rerun clears a killed one."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch, lock = folder / ".export-draft", folder / ".export-lock"
    with FileLock(lock):
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            # While it is held, so that a run that waits notices. On Windows filelock does this.
            with suppress(OSError):
                lock.unlink()


def _previous_of(folder: Path) -> Path:
    """Folders cannot be swapped in one step. If a run dies in between, the old export is here."""
    return folder.with_name(f"{folder.name}.previous")


def replace(folder: Path, content: Files, scratch: Path) -> None:
    """Build the export in `scratch`, on the same disk, and only then swap it in."""
    draft = scratch / folder.name
    for name, source in content.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copyfile(source, draft / name)
        else:
            (draft / name).write_bytes(source.encode(errors="replace"))
    manifest = {file.relative_to(draft).as_posix(): file_hash(file) for file in files_below(draft)}
    (draft / EXPORT_MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
    if folder.exists():
        _clear_previous(folder, scratch / f"older-{folder.name}")
        rename(folder, _previous_of(folder))
    rename(draft, folder)
    _clear_previous(folder, scratch / f"old-{folder.name}")


def _clear_previous(folder: Path, waste: Path) -> None:
    if not (previous := _previous_of(folder)).exists():
        return
    if (change := _first_change(previous)) is None:
        rename(previous, waste)
        return
    names = (folder.with_name(f"{folder.name}-edited-{number}") for number in count(1))
    aside = rename(previous, next(name for name in names if not os.path.lexists(name)))
    warnings.warn(f"in {folder}, {change}, so the earlier export is kept as {aside}", stacklevel=2)


def _first_change(folder: Path) -> str | None:
    try:
        written = dict(json.loads((folder / EXPORT_MANIFEST).read_bytes()))
    except (OSError, TypeError, ValueError):
        written = {}
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        is_folder = file.is_dir() and not file.is_symlink()
        if is_folder or file.name == EXPORT_MANIFEST or _LITTER.fullmatch(file.name):
            continue
        if name not in written:
            return f"{name} was added"
        if file.is_symlink() or written[name] != file_hash(file):
            return f"{name} was changed"
    return None
