"""Hold the result that is being edited. A change takes effect only once it is on disk."""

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
    reconcile_marks,
    stamp_checksum,
)
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.labels.relinking import relink_labels
from cliquekit.vision.review.saving import ResultFile

_N_REMEMBERED_EDITS = 20  # ids of saved edits, by which a page avoids applying one twice
# The fields that identify an image's file, which the page may not change.
_FIXED_KEYS = ("path", "frame", "width", "height", "content", "pixel_hash")


class OutdatedError(Exception):
    """A save was based on an earlier revision. The page then applies its edits to the latest."""


class Store:
    """The server's copy of the result, through which every change is saved.

    `labels` is replaced and never changed in place, so any thread may read it. A `place` is an
    index into `labels.images`.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._file = ResultFile(path, self._lock)
        self._last_save: tuple[object, str, int] = None, "", 0
        self._load()

    def _load(self) -> None:
        """Load the result from its file, and start a new series of revisions."""
        labels = reconcile_marks(self._file.read())
        self._has_untraced_edits = has_untraced_edits(labels)
        labels.images = [stamp_checksum(mark_checked(image)) for image in labels.images]
        self.labels = labels
        self._lines = [json.dumps(file.encode_image(image, labels)) for image in labels.images]
        self._load_id, self._n_commits = secrets.token_hex(8), 0
        self._changed_at = [0] * len(labels.images)
        if locate_journal(self.path).exists():
            self._file.rewrite_later(labels, self._lines)

    def close(self) -> None:
        """Bring result.json up to date with the journal. No edit may follow."""
        self._file.close()

    @property
    def revision(self) -> str:
        """A string that identifies the current state: which load of the file, and which commit."""
        return f"{self._load_id}-{self._n_commits}"

    @property
    def n_bytes(self) -> int:
        """The size of result.json."""
        return self._file.n_bytes

    @contextmanager
    def lock_latest(self) -> Iterator[Labels]:
        """Lock the store and yield its labels, reloaded if another program has written the file."""
        with self._lock:
            if self._file.has_changed:
                self._load()
            yield self.labels

    def encode_changes_since(self, revision: str) -> str:
        """Return the JSON of the header, and of the images that changed after `revision`.

        That is the `Changes` of the page's types.d.ts, or null if nothing has changed. A revision
        from another load of the file gives every image.
        """
        with self.lock_latest() as labels:
            if revision == self.revision:
                return "null"
            load_id, _, n_commits = revision.partition("-")
            since = int(n_commits) if load_id == self._load_id else -1
            places = [place for place, commit in enumerate(self._changed_at) if commit > since]
            header = {
                "revision": self.revision,
                "header": file.encode_header(labels),
                "count": len(labels.images),
                "places": places,
            }
            images = ",".join(self._lines[place] for place in places)
        return f'{json.dumps(header)[:-1]}, "images": [{images}]}}'

    def save(self, request: dict[str, Any]) -> str:
        """Commit the classes, cuts and changed images that the page sent. Return the new revision.

        Raise OutdatedError if anyone else has changed the result since the page's revision.
        """
        with self.lock_latest() as labels:
            # A closing tab cannot wait for the answer to its last save. It sends those edits again
            # with any newer ones, under the old revision, which is fine if nobody else has saved.
            origin, number = (request["tab"], request["revision"]), request["number"]
            is_follow_up = (
                self._last_save[:2] == (origin, self.revision) and number > self._last_save[2]
            )
            if request["revision"] != self.revision and not is_follow_up:
                raise OutdatedError
            classes = [*map(read_class, request["classes"])]
            cuts = [None if cut is None else float(cut) for cut in request["cuts"]]
            images = {}
            for place, stored in zip(request["places"], request["images"], strict=True):
                # The page may set an image's labels, but never which file they belong to.
                fixed = vars(labels.images[range(len(labels.images)).index(place)])
                stored |= {key: fixed[key] for key in _FIXED_KEYS}
                images[place] = file.decode_image(stored, len(classes), cuts)
            if len(classes) < len(labels.classes):
                rest = (image for place, image in enumerate(labels.images) if place not in images)
                if any(b.object >= len(classes) for i in rest for b in i.boxes + i.alternatives):
                    raise InputError("a class that still has boxes cannot be removed")
            ids = (*labels.editor.saved_edits[-_N_REMEMBERED_EDITS:], *map(str, request["edits"]))
            header: dict[str, Any] = {"editor": replace(labels.editor, saved_edits=ids)}
            if classes != labels.classes:
                header |= {"names": [category.name for category in classes], "classes": classes}
            if cuts != (old_cuts := labels.settings.get("cuts", [])):
                others = {key: value for key, value in labels.settings.items() if key != "cuts"}
                header["settings"] = others | ({"cuts": cuts} if cuts else {})
                # Images that had the result's cuts get the new ones. Others keep their own.
                usual = (pair for pair in enumerate(labels.images) if [*pair[1].cuts] == old_cuts)
                images = {place: replace(image, cuts=(*cuts,)) for place, image in usual} | images
            self.commit(images, **header)
            self._last_save = origin, self.revision, number
            return self.revision

    def relink(self) -> None:
        """Update the images whose files have changed on disk, and commit them."""
        while True:
            labels = self.labels
            # This is slow the first time, so it runs unlocked, and again if an edit came meanwhile.
            relinked = relink_labels(labels).images
            with self.lock_latest() as latest:
                if latest is labels:
                    pairs = enumerate(zip(relinked, labels.images, strict=True))
                    if changed := {place: new for place, (new, old) in pairs if new != old}:
                        self.commit(changed)
                    return

    def commit(self, images: Mapping[int, LabelledImage], **header: Any) -> None:
        """Replace the images at these indexes and the `header` fields of the labels, and save.

        If writing fails, nothing changes.
        """
        with self._lock:
            is_small_change = header.keys() <= {"editor"} and not self._has_untraced_edits
            if self._has_untraced_edits and self.path.exists():
                reason = "has edits that Learn could not tell from a model's boxes"
                file.back_up_file(self.path, "edited", reason)
                self._has_untraced_edits = False
            labels = replace(self.labels, images=[*self.labels.images], **header)
            labels.editor = replace(labels.editor, revision=secrets.token_hex(8))
            images = {
                n: image for n, image in images.items() if vars(image) != vars(labels.images[n])
            }
            settled = reconcile_marks(
                replace(labels, images=[*map(stamp_checksum, images.values())])
            )
            for place, image in zip(images, settled.images, strict=True):
                labels.images[place] = image
            places = [*images]
            if labels.settings.get("cuts") != self.labels.settings.get("cuts"):
                # An image's JSON omits its cuts if they are the result's, so any line may change.
                places = [*range(len(labels.images))]
            lines = [*self._lines]
            for place in places:
                lines[place] = json.dumps(file.encode_image(labels.images[place], labels))
            # The journal identifies an image by its file, so it cannot record a change of file.
            if is_small_change and all(_is_same_file(self.labels, labels, n) for n in places):
                self._file.write_images(self.labels, labels, lines, places)
            else:
                self._file.write_whole(labels, lines)
            self.labels, self._lines = labels, lines
            self._n_commits += 1
            for place in places:
                self._changed_at[place] = self._n_commits


def _is_same_file(before: Labels, after: Labels, place: int) -> bool:
    """Whether the image at index `place` has a file, and the same one in both results."""
    old, new = vars(before.images[place]), vars(after.images[place])
    return old["path"] is not None and all(old[key] == new[key] for key in _FIXED_KEYS)
