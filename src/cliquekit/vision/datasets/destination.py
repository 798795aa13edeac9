"""An export's folder, which is replaced only while all that is in it is our own."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import file_hash
from cliquekit.vision.datasets.records import Files
from cliquekit.vision.media.finding import EXPORT_MANIFEST, files_below


def check(folder: Path) -> None:
    _check_replaceable(folder)
    _check_replaceable(_parking_of(folder))


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Its name is fixed, so that a rerun clears what a killed run left."""
    scratch = folder / ".export-draft"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _parking_of(folder: Path) -> Path:
    """Folders cannot be swapped in one step. If a run dies in between, the old export is here."""
    return folder.with_name(f"{folder.name}.previous")


def _check_replaceable(folder: Path) -> None:
    if folder.is_file() or folder.is_symlink():
        raise InputError(f"{folder} is in the way. Export to another folder")
    try:
        written = dict(json.loads((folder / EXPORT_MANIFEST).read_bytes()))
    except (OSError, TypeError, ValueError):
        written = {}
    for file in folder.rglob("*"):
        name = file.relative_to(folder).as_posix()
        if file.is_file() and not _is_litter(file) and written.get(name) != file_hash(file):
            fault = "was changed since the export" if name in written else "is not from an export"
            raise InputError(
                f"{file} {fault}, and would be lost. Move it, or export to another folder"
            )


def _is_litter(file: Path) -> bool:
    """File browsers and YOLO trainers leave these behind, and make them again."""
    return file.name in (EXPORT_MANIFEST, ".DS_Store", "Thumbs.db") or file.suffix == ".cache"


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
    parked = _parking_of(folder)
    if folder.exists():
        if parked.exists():
            parked.rename(scratch / f"older-{folder.name}")
        folder.rename(parked)
    draft.rename(folder)
    if parked.exists():
        parked.rename(scratch / f"old-{folder.name}")
