"""The result that is being edited. A change counts once the whole file has been replaced."""

import json
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision.labels import (
    FROM_EDITOR,
    LabelledCollection,
    LabelledImage,
    has_unmarked_edits,
    with_marks,
)
from cliquekit.vision.result import file
from cliquekit.vision.result.file import set_aside
from cliquekit.vision.result.migration import migrated

UNMARKED = "has edits that Learn could not tell from a machine's boxes"
_N_REMEMBERED_EDITS = 20  # by their ids, so that a page that missed the answer repeats none


class OutdatedError(Exception):
    """An edit was made to an earlier revision. The page makes it again on the latest."""


class Store:
    """`found` is never changed in place, so any thread may read it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._last_save: tuple[object, str, int] = None, "", 0
        self._read()

    def _read(self) -> None:
        stamp = _stamp_of(self.path)
        found = migrated(file.read(self.path))
        self._has_unmarked_edits = has_unmarked_edits(found)
        found.images = [*map(with_marks, found.images)]
        self.found, self._stamp = found, stamp
        self._lines = [_line_of(image, found) for image in found.images]
        self._reading, self._n_commits = secrets.token_hex(8), 0
        self._changed_at = [0] * len(found.images)

    @property
    def revision(self) -> str:
        return f"{self._reading}-{self._n_commits}"

    @property
    def n_bytes(self) -> int:
        return self._stamp[1]

    @contextmanager
    def latest(self) -> Iterator[LabelledCollection]:
        """Hold off other threads, having taken in what another program wrote to the file."""
        with self._lock:
            if self.path.exists() and _stamp_of(self.path) != self._stamp:
                self._read()
            yield self.found

    def changes_since(self, revision: str) -> str:
        """As JSON: the `Changes` of the page's types.d.ts, or null."""
        with self.latest() as found:
            if revision == self.revision:
                return "null"
            reading, _, n_commits = revision.partition("-")
            since = int(n_commits) if reading == self._reading else -1
            places = [place for place, when in enumerate(self._changed_at) if when > since]
            header = {
                "revision": self.revision,
                "header": _header_of(found),
                "count": len(found.images),
                "places": places,
            }
            images = ",".join(self._lines[place] for place in places)
        return f'{json.dumps(header)[:-1]}, "images": [{images}]}}'

    def save(self, edited: dict[str, Any]) -> str:
        """Take the page's classes and the images that it changed. Return the new revision."""
        with self.latest() as found:
            # A closing tab cannot wait for the answer to its last save, so it sends that again too.
            origin, number = (edited["tab"], edited["revision"]), edited["number"]
            goes_on = self._last_save[:2] == (origin, self.revision) and number > self._last_save[2]
            if edited["revision"] != self.revision and not goes_on:
                raise OutdatedError
            names = [*map(str, edited["names"])]
            cuts = [None if cut is None else float(cut) for cut in edited["cuts"]]
            images = {}
            for place, stored in zip(edited["places"], edited["images"], strict=True):
                # Only the labels are the page's to set, and never which file they are for.
                fixed = vars(found.images[range(len(found.images)).index(place)])
                stored |= {
                    key: fixed[key] for key in ("path", "frame", "width", "height", "content")
                }
                images[place] = file.image_from_json({"cuts": cuts} | stored, len(names))
            if len(names) < len(found.names):
                rest = (image for place, image in enumerate(found.images) if place not in images)
                if any(b.object >= len(names) for i in rest for b in i.boxes + i.alternatives):
                    raise InputError("a class that still has boxes cannot be removed")
            settings = found.settings | ({"cuts": cuts} if "cuts" in found.settings else {})
            earlier = settings.get("saved_edits", [])[-_N_REMEMBERED_EDITS:]
            settings["saved_edits"] = [*earlier, *map(str, edited["edits"])]
            self.commit(images, names=names, settings=settings)
            self._last_save = origin, self.revision, number
            return self.revision

    def commit(self, images: Mapping[int, LabelledImage], **header: Any) -> None:
        """Replace some images, and attributes of the result. If writing fails, nothing changes."""
        with self._lock:
            if self._has_unmarked_edits and self.path.exists():
                set_aside(self.path, "edited", UNMARKED)
                self._has_unmarked_edits = False
            found = replace(self.found, images=[*self.found.images], **header)
            found.settings = found.settings | {FROM_EDITOR: True}
            for place, image in images.items():
                found.images[place] = image
            if _cuts_of(found) != _cuts_of(self.found):  # each line may leave out the usual ones
                images = dict(enumerate(found.images))
            lines = [*self._lines]
            for place, image in images.items():
                lines[place] = _line_of(image, found)
            file.write_lines(_header_of(found), lines, self.path)
            self.found, self._lines, self._stamp = found, lines, _stamp_of(self.path)
            self._n_commits += 1
            for place in images:
                self._changed_at[place] = self._n_commits


def _header_of(found: LabelledCollection) -> dict[str, Any]:
    return file.as_json(replace(found, images=[]))


def _line_of(image: LabelledImage, found: LabelledCollection) -> str:
    return json.dumps(file.image_as_json(image, _cuts_of(found)))


def _cuts_of(found: LabelledCollection) -> list[float | None]:
    return list(found.settings.get("cuts", []))


def _stamp_of(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
