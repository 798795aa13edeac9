"""result.json: writing it, and reading it back with checks, and never overwriting work."""

import json
import math
import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError
from cliquekit.vision import masks
from cliquekit.vision.labels import Box, LabelledCollection, LabelledImage, RunnerUp, Skipped

RESULT_NAME = "result.json"
_FORMAT = 1


def write(stored: dict[str, Any], path: Path) -> None:
    """Write what `as_json` gave."""
    write_lines(stored, map(json.dumps, stored["images"]), path)


def write_lines(header: dict[str, Any], images: Iterable[str], path: Path) -> None:
    """One line of JSON for each image: indenting all the way would triple the size and the time.

    The root is relative, so photos and results can move together, unless they lie on two drives.
    """
    root, folder = header["root"], path.parent.resolve()
    if root is not None and Path(root).drive == folder.drive:
        root = Path(os.path.relpath(root, folder)).as_posix()
    header = header | {"root": root, "images": []}
    values = {key: json.dumps(value) for key, value in header.items()}
    values["images"] = "[\n  " + ",\n  ".join(images) + "\n ]"
    text = "{\n" + ",\n".join(f' "{key}": {value}' for key, value in values.items()) + "\n}\n"
    write_atomically(path, text.encode())


def read(path: Path) -> LabelledCollection:
    try:
        stored = json.loads(path.read_bytes())
        if int(stored["format"]) <= _FORMAT:
            return _from_json(stored, path.parent)
    except KeyError as error:
        raise InputError(f"{path}: not a result of discover: the key {error} is missing") from error
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a usable result of discover: {error}") from error
    raise InputError(f"{path}: written by a newer cliquekit; upgrade to open it")


def as_json(found: LabelledCollection) -> dict[str, Any]:
    usual_cuts = found.settings.get("cuts", [])
    return {
        "format": _FORMAT,
        "root": found.root and found.root.as_posix(),
        "names": found.names,
        "settings": found.settings,
        "warnings": found.warnings,
        "images": [image_as_json(image, usual_cuts) for image in found.images],
        "skipped": [asdict(skipped) for skipped in found.skipped],
        "suggested": list(found.suggested),
        "runners_up": [
            {"number": each.number, "boxes": [{"image": n, "xyxy": xyxy} for n, xyxy in each.boxes]}
            for each in found.runners_up
        ],
        "checksum": found.checksum,
    }


def image_as_json(image: LabelledImage, usual_cuts: list[float | None]) -> dict[str, Any]:
    return {
        "path": image.path,
        "frame": image.frame,
        "width": image.width,
        "height": image.height,
        "boxes": [*map(_box_as_json, image.boxes)],
        "alternatives": [*map(_box_as_json, image.alternatives)],
        "reviewed": image.reviewed,
        "done": image.done,
        "content": image.content,
    } | ({} if list(image.cuts) == usual_cuts else {"cuts": list(image.cuts)})


def _box_as_json(box: Box) -> dict[str, Any]:
    stored = {"object": box.object, "xyxy": box.xyxy, "score": box.score, "present": box.present}
    extras = {"checked": box.checked or None, "track": box.track, "mask": box.mask}
    return stored | {key: value for key, value in extras.items() if value is not None}


def _from_json(stored: dict[str, Any], folder: Path) -> LabelledCollection:
    names = [str(name) for name in stored["names"]]
    usual = {"cuts": stored.get("settings", {}).get("cuts", [])}
    return LabelledCollection(
        root=None if stored["root"] is None else (folder / stored["root"]).resolve(),
        names=names,
        settings=dict(stored.get("settings", {})),
        images=[image_from_json(usual | image, len(names)) for image in stored["images"]],
        skipped=[Skipped(entry["path"], entry["reason"]) for entry in stored.get("skipped", [])],
        warnings=list(stored.get("warnings", [])),
        checksum=stored.get("checksum"),
        suggested=tuple(
            n for n in stored.get("suggested", ()) if n in range(len(stored["images"]))
        ),
        runners_up=tuple(
            _runner_up_from_json(each, len(stored["images"]))
            for each in stored.get("runners_up", ())
        ),
    )


def _runner_up_from_json(stored: dict[str, Any], n_images: int) -> RunnerUp:
    boxes = [(int(box["image"]), tuple(map(float, box["xyxy"]))) for box in stored["boxes"]]
    return RunnerUp(int(stored["number"]), [box for box in boxes if box[0] in range(n_images)])


def image_from_json(stored: dict[str, Any], n_objects: int) -> LabelledImage:
    path, width, height = stored["path"], int(stored["width"]), int(stored["height"])

    if not isinstance(done := stored.get("done", False), bool):
        raise ValueError(f"{path}: 'done' must be true or false, not {done!r}")

    def read_box(box: dict[str, Any]) -> Box:
        x1, y1, x2, y2 = map(float, box["xyxy"])
        xyxy = (max(x1, 0.0), max(y1, 0.0), min(x2, float(width)), min(y2, float(height)))
        score, present = float(box["score"]), box["present"]
        if not (xyxy[0] < xyxy[2] and xyxy[1] < xyxy[3] and math.isfinite(score)):
            raise ValueError(f"{path}: {box['xyxy']} is no box in a {width} x {height} image")
        if box["object"] not in range(n_objects):
            raise ValueError(f"{path}: object {box['object']!r} has no entry in 'names'")
        if not isinstance(present, bool):
            raise ValueError(f"{path}: 'present' must be true or false, not {present!r}")
        mask = masks.from_json(box["mask"], width, height) if box.get("mask") else None
        track = None if box.get("track") is None else int(box["track"])
        return Box(int(box["object"]), xyxy, score, present, bool(box.get("checked")), mask, track)

    return LabelledImage(
        path=None if path is None else str(path),
        frame=None if stored.get("frame") is None else int(stored["frame"]),
        width=width,
        height=height,
        boxes=[read_box(box) for box in stored["boxes"]],
        alternatives=[read_box(box) for box in stored.get("alternatives", [])],
        reviewed=bool(stored.get("reviewed")),
        content=str(stored.get("content", "")),
        done=done,
        cuts=tuple(None if cut is None else float(cut) for cut in stored["cuts"]),
    )


def set_aside(path: Path, mark: str, reason: str) -> None:
    names = (path.with_stem(f"{path.stem}-{mark}-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    write_atomically(copy, path.read_bytes())
    warnings.warn(f"{path} {reason}, so it is kept as {copy.name}", stacklevel=2)
