"""The journal of a large result: the edits that are saved, but not yet in result.json.

Each line is one save, with the images that it changed. It names the revision that it follows, and
result.json names the revision that it holds. So a line counts once, and only for its own result.
"""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from cliquekit.vision.labels.records import Box, LabelledImage, Labels

Row = tuple[Any, ...]
"""A box's class, its four corners, and whether it is present."""


class Entry(TypedDict):
    follows: str
    editor: dict[str, Any]  # the `EditorState` after it, with its own revision
    names: list[str]
    images: list[dict[str, Any]]
    replaced: list[list[Row]]  # for each image, the boxes that it had


def locate_journal(result: Path) -> Path:
    return result.with_name(f"{result.stem}-edits.jsonl")


def append_entry(result: Path, entry: Entry) -> None:
    """Add a line, and wait for the disk."""
    try:
        with locate_journal(result).open("ab") as stream:
            # The line break comes first, since a full disk may have cut the last line short.
            stream.write(b"\n" + json.dumps(entry).encode())
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(locate_journal(result))) from error


def read_entries(result: Path) -> dict[str, Entry]:
    """Return the whole lines, by the revision that each follows. A repeated save wins."""
    entries = {}
    with suppress(FileNotFoundError):
        for line in locate_journal(result).read_bytes().splitlines():
            with suppress(ValueError):
                entry = json.loads(line)
                entries[entry["follows"]] = entry
    return entries


def follow_entries(entries: dict[str, Entry], revision: str) -> Iterator[Entry]:
    """Yield the entries that came after a revision, in order."""
    entries = {**entries}
    while entry := entries.pop(revision, None):
        yield entry
        revision = entry["editor"]["revision"]


def number_classes(entry: Entry, labels: Labels) -> list[int]:
    """Find each of an entry's classes in `labels`, which another program may have changed.

    A class goes by its name or, if that was changed, by its place. One that has gone is added.
    """
    names = labels.names
    for place, name in enumerate(entry["names"]):
        if name not in names and (place >= len(names) or names[place] in entry["names"]):
            names.append(name)
    return [names.index(n) if n in names else place for place, n in enumerate(entry["names"])]


def describe_box(box: Box) -> Row:
    return box.object, *box.xyxy, box.present


def apply_image(stored: LabelledImage, edited: LabelledImage, replaced: set[Row]) -> LabelledImage:
    """Return the journal's version of an image, with what another program did to its boxes."""
    if (current := {*map(describe_box, stored.boxes)}) == replaced:
        return edited
    warnings.warn(
        f"{stored.path} was changed in the editor and by another program. Both changes are kept: "
        "check it",
        stacklevel=1,
    )
    removed, known = replaced - current, replaced | {*map(describe_box, edited.boxes)}
    own = [box for box in edited.boxes if describe_box(box) not in removed]
    theirs = [replace(box, checked=True) for box in stored.boxes if describe_box(box) not in known]
    return replace(edited, boxes=own + theirs)
