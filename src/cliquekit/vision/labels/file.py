"""Write result.json, read and validate it, and back up a file before it is replaced."""

import json
import math
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any, cast, get_args

from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError
from cliquekit.vision import masks
from cliquekit.vision.labels import format_1, journal
from cliquekit.vision.labels.classes import read_class
from cliquekit.vision.labels.findings import read_finding
from cliquekit.vision.labels.ownership import list_done_classes
from cliquekit.vision.labels.records import (
    Author,
    Box,
    DoneRegion,
    EditorState,
    LabelledImage,
    Labels,
    RunnerUp,
    Settings,
    Skipped,
    renumber_classes,
)
from cliquekit.vision.labels.shapes import read_shape

RESULT_NAME = "result.json"
_FORMAT = 2
_AUTHORS = get_args(Author)


def write_labels(labels: Labels, path: Path) -> None:
    """Write the labels to `path` in the format of result.json, atomically."""
    images = (json.dumps(encode_image(image, labels)) for image in labels.images)
    write_encoded_result(encode_header(labels), images, path)


def write_encoded_result(header: dict[str, Any], images: Iterable[str], path: Path) -> None:
    """Write a result file from its header and its images, which are already encoded as JSON.

    Each image takes one line, since full indentation would triple the size and the time. The
    header's root is stored relative to the file.
    """
    root = header["root"] and make_relative(Path(header["root"]), path.parent)
    values = {key: json.dumps(value) for key, value in (header | {"root": root}).items()}
    values["images"] = "[\n  " + ",\n  ".join(images) + "\n ]"
    text = "{\n" + ",\n".join(f' "{key}": {value}' for key, value in values.items()) + "\n}\n"
    write_atomically(path, text.encode())


def make_relative(root: Path, folder: Path) -> str:
    """Return the path of `root` relative to `folder`, or in full if it is on another drive."""
    is_same_drive = root.drive == folder.resolve().drive
    return Path(os.path.relpath(root, folder.resolve()) if is_same_drive else root).as_posix()


def encode_header(labels: Labels) -> dict[str, Any]:
    """Return result.json's top-level object, with an absolute root and an empty list of images."""
    return {
        "format": _FORMAT,
        "root": labels.root and labels.root.as_posix(),
        "names": labels.names,
        "classes": [_drop_unset(asdict(category)) for category in replace(labels).classes],
        "attributes": labels.attributes,
        "labelled_by": labels.labelled_by,
        "settings": labels.settings,
        "warnings": labels.warnings,
        "images": [],
        "skipped": [asdict(skipped) for skipped in labels.skipped],
        "suggested": list(labels.suggested),
        "runners_up": [
            {
                "number": runner_up.number,
                "boxes": [{"image": n, "xyxy": xyxy} for n, xyxy in runner_up.boxes],
            }
            for runner_up in labels.runners_up
        ],
        "frame_counts": labels.frame_counts,
        "editor": asdict(labels.editor),
        "checksum": labels.checksum,
    }


def encode_image(image: LabelledImage, labels: Labels) -> dict[str, Any]:
    """Return an image as a dict for result.json, leaving out the optional keys that are unset."""
    optional = {
        "done_for": list_done_classes(image, len(labels.names)),
        "done_regions": [region._asdict() for region in image.done_regions] or None,
        "cuts": None if [*image.cuts] == labels.settings.get("cuts", []) else [*image.cuts],
        "needs_check": image.needs_check or None,
        "learnt_from": image.learnt_from or None,
        "split": image.split,
        "attributes": image.attributes,
        "name": image.name,
        "findings": image.findings or None,
        "left_out": image.left_out or None,
        "pixel_hash": image.pixel_hash or None,
    }
    return {
        "path": image.path,
        "frame": image.frame,
        "width": image.width,
        "height": image.height,
        "boxes": [*map(_encode_box, image.boxes)],
        "alternatives": [*map(_encode_box, image.alternatives)],
        "reviewed": image.reviewed,
        "done": image.done,
        "searched_for": image.searched_for,
        "content": image.content,
        "checksum": image.checksum,
    } | _drop_unset(optional)


def _encode_box(box: Box) -> dict[str, Any]:
    """Return a box as a dict for result.json, leaving out the optional keys that are unset."""
    required = {"object": box.object, "xyxy": box.xyxy, "score": box.score, "present": box.present}
    author = None if box.author == "model" else box.author
    optional = {"checked": box.checked or None, "author": author, "attributes": box.attributes}
    optional |= {
        "mask_checked": (box.mask_checked and bool(box.mask)) or None,
        "track_checked": (box.track_checked and box.track is not None) or None,
    }
    return required | _drop_unset(
        {**optional, "track": box.track, "mask": box.mask, "shape": box.shape}
    )


def _drop_unset(values: dict[str, Any]) -> dict[str, Any]:
    """Return the dict without the items whose value is None or an empty dict."""
    return {key: value for key, value in values.items() if value is not None and value != {}}


def read_labels(path: Path) -> Labels:
    """Read a result file, and apply the edits in its journal or migrate it from an old format.

    Raise InputError if the file is damaged, or was written by a newer cliquekit.
    """
    try:
        # Read the journal first. The editor deletes it once result.json holds its edits, so the
        # other order could miss them.
        entries = journal.read_entries(path)
        document = json.loads(path.read_bytes())
        if (version := int(document["format"])) <= _FORMAT:
            labels = _decode_labels(document, path.parent)
            if version != _FORMAT:
                return format_1.migrate_labels(labels)
            return _replay_journal(labels, entries)
    except KeyError as error:
        raise InputError(f"{path}: not a result of discover: the key {error} is missing") from error
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a usable result of discover: {error}") from error
    raise InputError(f"{path}: written by a newer cliquekit; upgrade to open it")


def _replay_journal(labels: Labels, entries: dict[str, journal.Entry]) -> Labels:
    """Apply the journal entries that follow the labels' revision, in order."""
    if labels.editor.revision not in entries:
        return labels
    index_of_image = {(image.path, image.frame): index for index, image in enumerate(labels.images)}
    for entry in journal.iterate_entries_after(entries, labels.editor.revision):
        class_indices = journal.map_entry_classes(entry, labels)
        for encoded_image, box_keys in zip(entry["images"], entry["replaced"], strict=True):
            keys_before = {(class_indices[number], *rest) for number, *rest in box_keys}
            image = decode_image(encoded_image, len(class_indices), labels.settings.get("cuts", []))
            if class_indices != [*range(len(class_indices))]:
                image = renumber_classes(image, class_indices, len(labels.names))
            if (index := index_of_image.get((image.path, image.frame))) is not None:
                labels.images[index] = journal.merge_image_edits(
                    labels.images[index], image, keys_before
                )
        labels = replace(labels, editor=_decode_editor(entry["editor"]))
    return labels


def _decode_editor(entry: dict[str, Any]) -> EditorState:
    """Build the `EditorState` from its JSON."""
    saved_edits, report_edits = (
        tuple(entry.get(key, ())) for key in ("saved_edits", "report_edits")
    )
    return EditorState(
        saved_edits, report_edits, entry.get("listing", ""), entry.get("revision", "")
    )


def _decode_labels(document: dict[str, Any], folder: Path) -> Labels:
    """Build `Labels` from the JSON of a result file. A relative root starts from `folder`."""
    names, image_indices = [str(name) for name in document["names"]], range(len(document["images"]))
    settings = cast(Settings, {**document.get("settings", {})})
    classes = [*map(read_class, document.get("classes", []))]
    if len({category.id for category in classes}) < len(classes):
        raise ValueError("two of the 'classes' have the same id")
    return Labels(
        root=None if document["root"] is None else (folder / document["root"]).resolve(),
        names=names,
        settings=settings,
        images=[
            decode_image(entry, len(names), settings.get("cuts", []))
            for entry in document["images"]
        ],
        skipped=[Skipped(entry["path"], entry["reason"]) for entry in document.get("skipped", [])],
        warnings=list(document.get("warnings", [])),
        checksum=document.get("checksum"),
        suggested=tuple(index for index in document.get("suggested", ()) if index in image_indices),
        runners_up=tuple(
            _decode_runner_up(entry, image_indices) for entry in document.get("runners_up", ())
        ),
        classes=classes,
        attributes={kind: {**values} for kind, values in document.get("attributes", {}).items()},
        labelled_by=document.get("labelled_by"),
        frame_counts={key: int(count) for key, count in document.get("frame_counts", {}).items()},
        editor=_decode_editor(document.get("editor", {})),
    )


def _decode_runner_up(entry: dict[str, Any], image_indices: range) -> RunnerUp:
    """Build a `RunnerUp` from its JSON, dropping the boxes of images that do not exist."""
    boxes = [(int(box["image"]), tuple(map(float, box["xyxy"]))) for box in entry["boxes"]]
    return RunnerUp(int(entry["number"]), [box for box in boxes if box[0] in image_indices])


def decode_image(
    entry: dict[str, Any], n_classes: int, default_cuts: Sequence[float | None]
) -> LabelledImage:
    """Build an image from its JSON, and validate it. Boxes are clipped to the image.

    `default_cuts` are the score thresholds for an image that stores none. Raise KeyError, TypeError
    or ValueError if the entry is invalid.
    """
    path, width, height = entry["path"], int(entry["width"]), int(entry["height"])

    def read_flag(parent: dict[str, Any], key: str) -> bool:
        if not isinstance(flag := parent.get(key, False), bool):
            raise ValueError(f"{path}: {key!r} must be true or false, not {flag!r}")
        return flag

    def read_classes(key: str, parent: dict[str, Any] = entry) -> tuple[int, ...]:
        return tuple(int(number) for number in parent.get(key) or () if number in range(n_classes))

    def read_corners(box: dict[str, Any], score: float = 1) -> tuple[float, ...]:
        x1, y1, x2, y2 = map(float, box["xyxy"])
        xyxy = (max(x1, 0.0), max(y1, 0.0), min(x2, float(width)), min(y2, float(height)))
        if not (xyxy[0] < xyxy[2] and xyxy[1] < xyxy[3] and math.isfinite(score)):
            raise ValueError(f"{path}: {box['xyxy']} is no box in a {width} x {height} image")
        return xyxy

    def read_box(box: dict[str, Any]) -> Box:
        score, author = float(box["score"]), box.get("author", "model")
        xyxy = read_corners(box, score)
        if box["object"] not in range(n_classes):
            raise ValueError(f"{path}: object {box['object']!r} has no entry in 'names'")
        if author not in _AUTHORS:
            raise ValueError(f"{path}: 'author' must be one of {_AUTHORS}, not {author!r}")
        present = read_flag({"present": box["present"]}, "present")
        mask = masks.from_json(box["mask"], width, height) if box.get("mask") else None
        track = None if box.get("track") is None else int(box["track"])
        checked, attributes = bool(box.get("checked")), {**box.get("attributes", {})}
        number, shape = int(box["object"]), box.get("shape") and read_shape(box["shape"])
        decoded_box = Box(
            number, xyxy, score, present, checked, mask, track, author, attributes, shape
        )
        decoded_box.mask_checked = bool(mask and box.get("mask_checked"))
        decoded_box.track_checked = track is not None and bool(box.get("track_checked"))
        return decoded_box

    image = LabelledImage(
        path=None if path is None else str(path),
        frame=None if entry.get("frame") is None else int(entry["frame"]),
        width=width,
        height=height,
        boxes=[read_box(box) for box in entry["boxes"]],
        alternatives=[read_box(box) for box in entry.get("alternatives", [])],
        reviewed=bool(entry.get("reviewed")),
        content=str(entry.get("content", "")),
        done=read_flag(entry, "done"),
        cuts=tuple(None if cut is None else float(cut) for cut in entry.get("cuts", default_cuts)),
        needs_check=read_flag(entry, "needs_check"),
        split=None if entry.get("split") is None else str(entry["split"]),
        attributes={**entry.get("attributes", {})},
        name=None if entry.get("name") is None else str(entry["name"]),
        findings=[*map(read_finding, entry.get("findings", []))],
        left_out=read_flag(entry, "left_out"),
        done_regions=[
            DoneRegion(read_corners(region), read_classes("done_for", region))
            for region in entry.get("done_regions") or ()
        ],
        pixel_hash=str(entry.get("pixel_hash", "")),
        done_for=None if entry.get("done_for") is None else read_classes("done_for"),
        searched_for=read_classes("searched_for"),
        learnt_from=read_flag(entry, "learnt_from"),
        checksum=entry.get("checksum", ""),
    )
    image.done_for = list_done_classes(image, n_classes)
    return image


def back_up_file(path: Path, tag: str, reason: str) -> None:
    """Back up a file that is about to be replaced as STEM-TAG-N, and warn with the reason."""
    names = (path.with_stem(f"{path.stem}-{tag}-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    write_atomically(copy, path.read_bytes())
    warnings.warn(f"{path} {reason}, so it is kept as {copy.name}", stacklevel=2)
