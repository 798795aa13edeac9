"""The images of a run, with the labels that each has so far: an earlier result's, or new ones."""

import warnings
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels import (
    FROM_EDITOR,
    INTERRUPTED,
    LabelledCollection,
    LabelledImage,
    Skipped,
    ref_of,
    was_interrupted,
)
from cliquekit.vision.media.finding import Source
from cliquekit.vision.media.images import Identity, ImageRef, common_folder, content_of, identify
from cliquekit.vision.media.photos import UnreadableError
from cliquekit.vision.result.migration import ready_to_keep

UNSOUGHT = "unsought"  # in `settings`: the objects that a run could not look for
_LASTING_SETTINGS = ("rounds", "saved_edits")  # of the editor
_CHANGED = "{} has changed, so its earlier boxes are dropped"


@dataclass(slots=True)
class Entry:
    ref: ImageRef
    labels: LabelledImage | None
    is_due: bool = False  # it is still to be labelled in this run


class Worklist:
    def __init__(
        self, refs: Sequence[ImageRef], kept: LabelledCollection | None, extractor: Extractor
    ) -> None:
        self.entries = _merged(kept and ready_to_keep(kept, refs), refs)
        common_folder(entry.ref for entry in self.entries)  # it may refuse: before the work
        self._extractor = extractor
        names, settings = (kept.names, kept.settings) if kept else ([], {})
        is_partial = kept is not None and (was_interrupted(kept) or FROM_EDITOR in settings)
        self._was_sought = [not (is_partial or n in settings.get(UNSOUGHT, ())) for n in names]
        self.kept_settings = {key: settings[key] for key in _LASTING_SETTINGS if key in settings}

    def mark_due(self, n_objects: int, exemplar_refs: Container[ImageRef]) -> list[Entry]:
        """Return the entries that lack an object, or that hold an exemplar."""
        for entry in self.entries:
            is_wanted = len(self.settled_objects(entry)) < n_objects or entry.ref in exemplar_refs
            entry.is_due = is_wanted and self.is_available(entry.ref)
        return [entry for entry in self.entries if entry.is_due]

    def settled_objects(self, entry: Entry) -> list[int]:
        """The kept objects. Having no box of one that was sought is a person's choice."""
        labels, kept = entry.labels, enumerate(self._was_sought)
        return [n for n, sought in kept if labels and (sought or labels.done or labels.boxes_of(n))]

    def is_available(self, ref: ImageRef) -> bool:
        exists = ref.pixels is not None or (ref.path is not None and ref.path.exists())
        return exists or self._extractor.has_outputs(ref)

    def listing(self) -> tuple[Path | None, list[LabelledImage], list[Skipped]]:
        """The root, and the images with paths from it. A kept image that is due is also skipped."""
        reasons, images = dict(self._extractor.failures), []
        root = common_folder([*reasons, *(entry.ref for entry in self.entries)])

        def relative(ref: ImageRef) -> str | None:
            return ref.path.relative_to(root).as_posix() if ref.path and root else None

        for entry in self.entries:
            ref, labels = entry.ref, entry.labels
            if labels is None or entry.is_due:
                reasons.setdefault(ref, INTERRUPTED)
            if labels is not None:
                images.append(
                    replace(labels, path=relative(ref), content=ref.content, pixels=ref.pixels)
                )
        return root, images, [Skipped(relative(ref), reason) for ref, reason in reasons.items()]


def labelled_refs(
    found: LabelledCollection, given: Sequence[Source]
) -> list[tuple[ImageRef, LabelledImage]]:
    """Pair a result's images with their files, which may have moved to among those `given`."""
    moved: dict[str, ImageRef] = {}
    for source in given:
        with suppress(UnreadableError):
            ref = identify(source)
            moved[ref.content] = ref
    pairs = []
    for ref, labels, content_now in _earlier(ready_to_keep(found, [*moved.values()])):
        if content_now != ref.content and ref.content in moved:
            pairs.append((replace(moved[ref.content], frame=ref.frame), labels))
        elif content_now in (ref.content, None):
            pairs.append((ref, labels))
        else:
            warnings.warn(_CHANGED.format(ref), stacklevel=2)
    return pairs


def _merged(kept: LabelledCollection | None, refs: Sequence[ImageRef]) -> list[Entry]:
    """List the earlier images, then the new ones.

    A photo that was moved or renamed keeps its boxes. One whose content changed loses them.
    """
    given = {ref.identity for ref in refs}
    copies: dict[Identity, list[LabelledImage]] = defaultdict(list)
    entries: list[Entry] = []
    for ref, labels, content_now in _earlier(kept) if kept else ():
        copies[ref.identity].append(labels)
        if content_now != ref.content and ref.identity in given:
            continue  # it has moved, and gets its boxes back below
        if content_now in (ref.content, None):
            entries.append(Entry(ref, _copy(labels)))
        else:
            warnings.warn(_CHANGED.format(ref), stacklevel=2)
    listed = {entry.ref for entry in entries if entry.ref.path}
    for ref in (ref for ref in refs if ref not in listed):
        known = max(copies[ref.identity], key=partial(_claim, ref), default=None)
        entries.append(Entry(ref, known and _copy(known)))
    return entries


def _earlier(kept: LabelledCollection) -> Iterator[tuple[ImageRef, LabelledImage, str | None]]:
    """Yield each image with the hash of the file that is at its path now, if there is one."""
    hash_of = cache(content_of)  # a video is hashed once
    for labels in kept.images:
        ref = ref_of(kept, labels)
        content_now = hash_of(ref.path) if ref.path and ref.path.is_file() else None
        # A result that another program wrote has no hashes.
        yield replace(ref, content=ref.content or content_now or ""), labels, content_now


def _claim(ref: ImageRef, labels: LabelledImage) -> tuple[bool, bool]:
    """Of several copies of a photo, the one of the same name has the say, then a reviewed one."""
    name = PurePosixPath(labels.path or "").name
    return ref.path is not None and ref.path.name == name, labels.done or labels.reviewed


def _copy(labels: LabelledImage) -> LabelledImage:
    return replace(
        labels, boxes=[*map(copy, labels.boxes)], alternatives=[*map(copy, labels.alternatives)]
    )
