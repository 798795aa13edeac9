"""Read and write a large result's journal: edits that are saved, but not yet in result.json.

Each line is one save, with the images that it changed. It names the revision that it follows, and
result.json names the revision that it holds. So a line is applied only once, and only to the result
that it was written for.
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

BoxKey = tuple[Any, ...]
"""What identifies a box: its class, its four corners, and whether it is present."""


class Entry(TypedDict):
    """One line of the journal, which records one save."""

    follows: str  # the revision that this save was made on
    editor: dict[str, Any]  # the `EditorState` after it, with its own revision
    names: list[str]
    images: list[dict[str, Any]]
    replaced: list[list[BoxKey]]  # for each image, the boxes that it had before this save


def locate_journal(result: Path) -> Path:
    """Return the path of a result file's journal, which need not exist."""
    return result.with_name(f"{result.stem}-edits.jsonl")


def append_entry(result: Path, entry: Entry) -> None:
    """Append an entry to a result file's journal, and wait until it is on the disk."""
    try:
        with locate_journal(result).open("ab") as stream:
            # The line break comes first, since a full disk may have cut the last line short.
            stream.write(b"\n" + json.dumps(entry).encode())
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(locate_journal(result))) from error


def read_entries(result: Path) -> dict[str, Entry]:
    """Read a result file's journal into a dict, keyed by the revision that each entry follows.

    Lines that were cut short are skipped. Of two entries that follow one revision, the later wins.
    """
    entries = {}
    with suppress(FileNotFoundError):
        for line in locate_journal(result).read_bytes().splitlines():
            with suppress(ValueError):
                entry = json.loads(line)
                entries[entry["follows"]] = entry
    return entries


def iterate_entries_after(entries: dict[str, Entry], revision: str) -> Iterator[Entry]:
    """Yield the chain of entries that starts after `revision`, oldest first."""
    entries = {**entries}
    while entry := entries.pop(revision, None):
        yield entry
        revision = entry["editor"]["revision"]


def map_entry_classes(entry: Entry, labels: Labels) -> list[int]:
    """Return the index in `labels.names` of each class that a journal entry names.

    Another program may have changed the names since. A class is matched by name or, if it was
    renamed, by its index. A class that was removed is appended to `labels.names` again.
    """
    names = labels.names
    for index, name in enumerate(entry["names"]):
        if name not in names and (index >= len(names) or names[index] in entry["names"]):
            names.append(name)
    return [
        names.index(name) if name in names else index for index, name in enumerate(entry["names"])
    ]


def make_box_key(box: Box) -> BoxKey:
    """Return the tuple that identifies a box: its class, its corners and whether it is present."""
    return box.object, *box.xyxy, box.present


def merge_image_edits(
    file_image: LabelledImage, journal_image: LabelledImage, keys_before: set[BoxKey]
) -> LabelledImage:
    """Return the journal's version of an image, merged with any edits made to result.json since.

    `keys_before` are the boxes that the image had before the journal's save. If the file has other
    boxes, another program has changed it: its additions and removals are kept too, with a warning.
    """
    if (file_keys := {*map(make_box_key, file_image.boxes)}) == keys_before:
        return journal_image
    warnings.warn(
        f"{file_image.path} was changed in the editor and by another program. "
        "Both changes are kept: check it",
        stacklevel=1,
    )
    removed_keys, editor_keys = (
        keys_before - file_keys,
        keys_before | {*map(make_box_key, journal_image.boxes)},
    )
    editor_boxes = [box for box in journal_image.boxes if make_box_key(box) not in removed_keys]
    outside_boxes = [
        replace(box, checked=True)
        for box in file_image.boxes
        if make_box_key(box) not in editor_keys
    ]
    return replace(journal_image, boxes=editor_boxes + outside_boxes)
