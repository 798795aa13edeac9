"""The result that is being edited. A change counts once it is on disk."""

import json
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision.labels import file
from cliquekit.vision.labels.classes import read_class
from cliquekit.vision.labels.journal import locate_journal
from cliquekit.vision.labels.ownership import (
    has_untraced_edits,
    mark_checked,
    seal_image,
    settle_marks,
)
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.labels.relinking import relink_labels
from cliquekit.vision.review.saving import ResultFile

_N_REMEMBERED_EDITS = 20
_FIXED_KEYS = ("path", "frame", "width", "height", "content", "pixel_hash")


class OutdatedError(Exception):
    """An edit was made to an earlier revision. The page makes it again on the latest."""


class Store:
    """`labels` is never changed in place, so any thread may read it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._file = ResultFile(path, self._lock)
        self._last_save: tuple[object, str, int] = None, "", 0
        self._read()

    def _read(self) -> None:
        labels = settle_marks(self._file.read())
        self._has_untraced_edits = has_untraced_edits(labels)
        labels.images = [seal_image(mark_checked(image)) for image in labels.images]
        self.labels = labels
        self._lines = [json.dumps(file.encode_image(image, labels)) for image in labels.images]
        self._reading, self._n_commits = secrets.token_hex(8), 0
        self._changed_at = [0] * len(labels.images)
        if locate_journal(self.path).exists():
            self._file.rewrite_later(labels, self._lines)

    def close(self) -> None:
        self._file.close()

    @property
    def revision(self) -> str:
        return f"{self._reading}-{self._n_commits}"

    @property
    def n_bytes(self) -> int:
        return self._file.n_bytes

    @contextmanager
    def latest(self) -> Iterator[Labels]:
        """Hold off other threads, having taken in what another program wrote to the file."""
        with self._lock:
            if self._file.has_changed:
                self._read()
            yield self.labels

    def changes_since(self, revision: str) -> str:
        """As JSON: the `Changes` of the page's types.d.ts, or null."""
        with self.latest() as labels:
            if revision == self.revision:
                return "null"
            reading, _, n_commits = revision.partition("-")
            since = int(n_commits) if reading == self._reading else -1
            places = [place for place, when in enumerate(self._changed_at) if when > since]
            header = {
                "revision": self.revision,
                "header": file.encode_header(labels),
                "count": len(labels.images),
                "places": places,
            }
            images = ",".join(self._lines[place] for place in places)
        return f'{json.dumps(header)[:-1]}, "images": [{images}]}}'

    def save(self, edited: dict[str, Any]) -> str:
        """Take the page's classes and the images that it changed. Return the new revision."""
        with self.latest() as labels:
            # A closing tab cannot wait for the answer to its last save, so it sends that again too.
            origin, number = (edited["tab"], edited["revision"]), edited["number"]
            goes_on = self._last_save[:2] == (origin, self.revision) and number > self._last_save[2]
            if edited["revision"] != self.revision and not goes_on:
                raise OutdatedError
            classes = [*map(read_class, edited["classes"])]
            cuts = [None if cut is None else float(cut) for cut in edited["cuts"]]
            images = {}
            for place, stored in zip(edited["places"], edited["images"], strict=True):
                # Only the labels are the page's to set, and never which file they are for.
                fixed = vars(labels.images[range(len(labels.images)).index(place)])
                stored |= {key: fixed[key] for key in _FIXED_KEYS}
                images[place] = file.decode_image(stored, len(classes), cuts)
            if len(classes) < len(labels.classes):
                rest = (image for place, image in enumerate(labels.images) if place not in images)
                if any(b.object >= len(classes) for i in rest for b in i.boxes + i.alternatives):
                    raise InputError("a class that still has boxes cannot be removed")
            ids = (*labels.editor.saved_edits[-_N_REMEMBERED_EDITS:], *map(str, edited["edits"]))
            header: dict[str, Any] = {"editor": replace(labels.editor, saved_edits=ids)}
            if classes != labels.classes:
                header |= {"names": [each.name for each in classes], "classes": classes}
            if cuts != (old_cuts := labels.settings.get("cuts", [])):
                others = {key: value for key, value in labels.settings.items() if key != "cuts"}
                header["settings"] = others | ({"cuts": cuts} if cuts else {})
                usual = (pair for pair in enumerate(labels.images) if [*pair[1].cuts] == old_cuts)
                images = {place: replace(image, cuts=(*cuts,)) for place, image in usual} | images
            self.commit(images, **header)
            self._last_save = origin, self.revision, number
            return self.revision

    def relink(self) -> None:
        """Bring the images up to date with their files, of which some have changed."""
        while True:
            labels = self.labels
            relinked = relink_labels(labels).images  # slow at first, so edits may go on meanwhile
            with self.latest() as now:
                if now is labels:
                    pairs = enumerate(zip(relinked, labels.images, strict=True))
                    if changed := {place: new for place, (new, old) in pairs if new != old}:
                        self.commit(changed)
                    return

    def commit(self, images: Mapping[int, LabelledImage], **header: Any) -> None:
        """Replace some images, and attributes of the result. If writing fails, nothing changes."""
        with self._lock:
            is_small_change = header.keys() <= {"editor"} and not self._has_untraced_edits
            if self._has_untraced_edits and self.path.exists():
                reason = "has edits that Learn could not tell from a model's boxes"
                file.set_aside(self.path, "edited", reason)
                self._has_untraced_edits = False
            labels = replace(self.labels, images=[*self.labels.images], **header)
            labels.editor = replace(labels.editor, revision=secrets.token_hex(8))
            images = {
                n: image for n, image in images.items() if vars(image) != vars(labels.images[n])
            }
            settled = settle_marks(replace(labels, images=[*map(seal_image, images.values())]))
            for place, image in zip(images, settled.images, strict=True):
                labels.images[place] = image
            places = [*images]
            if labels.settings.get("cuts") != self.labels.settings.get("cuts"):
                places = [*range(len(labels.images))]  # a line leaves out the usual cuts
            lines = [*self._lines]
            for place in places:
                lines[place] = json.dumps(file.encode_image(labels.images[place], labels))
            # The journal knows an image by its file, so it cannot take a change of that.
            if is_small_change and all(_is_same_file(self.labels, labels, n) for n in places):
                self._file.write_images(self.labels, labels, lines, places)
            else:
                self._file.write_whole(labels, lines)
            self.labels, self._lines = labels, lines
            self._n_commits += 1
            for place in places:
                self._changed_at[place] = self._n_commits


def _is_same_file(before: Labels, after: Labels, place: int) -> bool:
    old, new = vars(before.images[place]), vars(after.images[place])
    return old["path"] is not None and all(old[key] == new[key] for key in _FIXED_KEYS)
