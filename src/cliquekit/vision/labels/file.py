"""result.json: writing it, reading it back with checks, and setting an earlier one aside."""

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
    images = (json.dumps(encode_image(image, labels)) for image in labels.images)
    write_lines(encode_header(labels), images, path)


def write_lines(header: dict[str, Any], images: Iterable[str], path: Path) -> None:
    """Write one line of JSON for each image. Indenting all the way would triple size and time."""
    root = header["root"] and make_relative(Path(header["root"]), path.parent)
    values = {key: json.dumps(value) for key, value in (header | {"root": root}).items()}
    values["images"] = "[\n  " + ",\n  ".join(images) + "\n ]"
    text = "{\n" + ",\n".join(f' "{key}": {value}' for key, value in values.items()) + "\n}\n"
    write_atomically(path, text.encode())


def make_relative(root: Path, folder: Path) -> str:
    """Return the way from `folder` to `root`, which on another drive is absolute."""
    is_same_drive = root.drive == folder.resolve().drive
    return Path(os.path.relpath(root, folder.resolve()) if is_same_drive else root).as_posix()


def encode_header(labels: Labels) -> dict[str, Any]:
    """Return the file's keys, with an absolute root and no images."""
    return {
        "format": _FORMAT,
        "root": labels.root and labels.root.as_posix(),
        "names": labels.names,
        "classes": [_drop_unset(asdict(each)) for each in replace(labels).classes],
        "attributes": labels.attributes,
        "labelled_by": labels.labelled_by,
        "settings": labels.settings,
        "warnings": labels.warnings,
        "images": [],
        "skipped": [asdict(skipped) for skipped in labels.skipped],
        "suggested": list(labels.suggested),
        "runners_up": [
            {"number": each.number, "boxes": [{"image": n, "xyxy": xyxy} for n, xyxy in each.boxes]}
            for each in labels.runners_up
        ],
        "frame_counts": labels.frame_counts,
        "editor": asdict(labels.editor),
        "checksum": labels.checksum,
    }


def encode_image(image: LabelledImage, labels: Labels) -> dict[str, Any]:
    optional = {
        "done_for": list_done_classes(image, len(labels.names)),
        "done_regions": [each._asdict() for each in image.done_regions] or None,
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
    stored = {"object": box.object, "xyxy": box.xyxy, "score": box.score, "present": box.present}
    author = None if box.author == "model" else box.author
    optional = {"checked": box.checked or None, "author": author, "attributes": box.attributes}
    optional |= {
        "mask_checked": (box.mask_checked and bool(box.mask)) or None,
        "track_checked": (box.track_checked and box.track is not None) or None,
    }
    return stored | _drop_unset(
        {**optional, "track": box.track, "mask": box.mask, "shape": box.shape}
    )


def _drop_unset(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None and value != {}}


def read_labels(path: Path) -> Labels:
    """Read a result, with the edits in its journal."""
    try:
        # The journal comes first, since the editor deletes it once the file holds its edits.
        entries = journal.read_entries(path)
        stored = json.loads(path.read_bytes())
        if (version := int(stored["format"])) <= _FORMAT:
            labels = _decode_labels(stored, path.parent)
            return _replay(labels, entries) if version == _FORMAT else format_1.migrate(labels)
    except KeyError as error:
        raise InputError(f"{path}: not a result of discover: the key {error} is missing") from error
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a usable result of discover: {error}") from error
    raise InputError(f"{path}: written by a newer cliquekit; upgrade to open it")


def _replay(labels: Labels, entries: dict[str, journal.Entry]) -> Labels:
    if labels.editor.revision not in entries:
        return labels
    places = {(image.path, image.frame): place for place, image in enumerate(labels.images)}
    for entry in journal.follow_entries(entries, labels.editor.revision):
        numbers = journal.number_classes(entry, labels)
        for stored, rows in zip(entry["images"], entry["replaced"], strict=True):
            replaced = {(numbers[number], *rest) for number, *rest in rows}
            image = decode_image(stored, len(numbers), labels.settings.get("cuts", []))
            if numbers != [*range(len(numbers))]:
                image = renumber_classes(image, numbers, len(labels.names))
            if (place := places.get((image.path, image.frame))) is not None:
                labels.images[place] = journal.apply_image(labels.images[place], image, replaced)
        labels = replace(labels, editor=_decode_editor(entry["editor"]))
    return labels


def _decode_editor(stored: dict[str, Any]) -> EditorState:
    saved, reported = (tuple(stored.get(key, ())) for key in ("saved_edits", "report_edits"))
    return EditorState(saved, reported, stored.get("listing", ""), stored.get("revision", ""))


def _decode_labels(stored: dict[str, Any], folder: Path) -> Labels:
    names, places = [str(name) for name in stored["names"]], range(len(stored["images"]))
    settings = cast(Settings, {**stored.get("settings", {})})
    classes = [*map(read_class, stored.get("classes", []))]
    if len({each.id for each in classes}) < len(classes):
        raise ValueError("two of the 'classes' have the same id")
    return Labels(
        root=None if stored["root"] is None else (folder / stored["root"]).resolve(),
        names=names,
        settings=settings,
        images=[decode_image(i, len(names), settings.get("cuts", [])) for i in stored["images"]],
        skipped=[Skipped(entry["path"], entry["reason"]) for entry in stored.get("skipped", [])],
        warnings=list(stored.get("warnings", [])),
        checksum=stored.get("checksum"),
        suggested=tuple(place for place in stored.get("suggested", ()) if place in places),
        runners_up=tuple(_decode_runner_up(each, places) for each in stored.get("runners_up", ())),
        classes=classes,
        attributes={kind: {**each} for kind, each in stored.get("attributes", {}).items()},
        labelled_by=stored.get("labelled_by"),
        frame_counts={key: int(count) for key, count in stored.get("frame_counts", {}).items()},
        editor=_decode_editor(stored.get("editor", {})),
    )


def _decode_runner_up(stored: dict[str, Any], places: range) -> RunnerUp:
    boxes = [(int(box["image"]), tuple(map(float, box["xyxy"]))) for box in stored["boxes"]]
    return RunnerUp(int(stored["number"]), [box for box in boxes if box[0] in places])


def decode_image(
    stored: dict[str, Any], n_classes: int, usual_cuts: Sequence[float | None]
) -> LabelledImage:
    """Read and check one image. Raises KeyError, TypeError or ValueError."""
    path, width, height = stored["path"], int(stored["width"]), int(stored["height"])

    def read_flag(holder: dict[str, Any], key: str) -> bool:
        if not isinstance(flag := holder.get(key, False), bool):
            raise ValueError(f"{path}: {key!r} must be true or false, not {flag!r}")
        return flag

    def read_classes(key: str, holder: dict[str, Any] = stored) -> tuple[int, ...]:
        return tuple(int(number) for number in holder.get(key) or () if number in range(n_classes))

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
        read = Box(number, xyxy, score, present, checked, mask, track, author, attributes, shape)
        read.mask_checked = bool(mask and box.get("mask_checked"))
        read.track_checked = track is not None and bool(box.get("track_checked"))
        return read

    image = LabelledImage(
        path=None if path is None else str(path),
        frame=None if stored.get("frame") is None else int(stored["frame"]),
        width=width,
        height=height,
        boxes=[read_box(box) for box in stored["boxes"]],
        alternatives=[read_box(box) for box in stored.get("alternatives", [])],
        reviewed=bool(stored.get("reviewed")),
        content=str(stored.get("content", "")),
        done=read_flag(stored, "done"),
        cuts=tuple(None if cut is None else float(cut) for cut in stored.get("cuts", usual_cuts)),
        needs_check=read_flag(stored, "needs_check"),
        split=None if stored.get("split") is None else str(stored["split"]),
        attributes={**stored.get("attributes", {})},
        name=None if stored.get("name") is None else str(stored["name"]),
        findings=[*map(read_finding, stored.get("findings", []))],
        left_out=read_flag(stored, "left_out"),
        done_regions=[
            DoneRegion(read_corners(each), read_classes("done_for", each))
            for each in stored.get("done_regions") or ()
        ],
        pixel_hash=str(stored.get("pixel_hash", "")),
        done_for=None if stored.get("done_for") is None else read_classes("done_for"),
        searched_for=read_classes("searched_for"),
        learnt_from=read_flag(stored, "learnt_from"),
        checksum=stored.get("checksum", ""),
    )
    image.done_for = list_done_classes(image, n_classes)
    return image


def set_aside(path: Path, mark: str, reason: str) -> None:
    """Copy a file that is about to be replaced to a free name, with a warning."""
    names = (path.with_stem(f"{path.stem}-{mark}-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    write_atomically(copy, path.read_bytes())
    warnings.warn(f"{path} {reason}, so it is kept as {copy.name}", stacklevel=2)
