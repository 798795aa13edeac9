"""Read YOLO's data.yaml: the names of the classes, and where each split lies.

1. A split lies where Ultralytics would look: below `path`, which if it is relative starts from the
   YAML's folder, the working folder or Ultralytics's `datasets_dir`. Roboflow's `../train` is
   tried beside the YAML first.
2. Otherwise the data set has moved. Folders are dropped from the front of the split's path until
   the rest lies beside the YAML. One that names the split is never dropped.
3. Its labels are where the last `images` of that path is `labels`, or else below it.
"""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import platformdirs

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import layout
from cliquekit.vision.datasets.documents import (
    load_lines,
    load_yaml,
    parse_value,
    reporting_parse_errors,
)
from cliquekit.vision.labels.classes import MAX_CLASS_ID
from cliquekit.vision.media.file_search import walk_files

_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_FEW_IMAGES, _FEW_SHARE = 2, 0.1  # a split may miss this many images, or this share of them
_NOT_KEPT = (*_SPLITS, "path", "nc", "names", "download")  # an export does not copy these keys


class YoloConfig(NamedTuple):
    """The class names by id, the file that they came from, and a data.yaml's other keys."""

    names: dict[int, str]
    file: Path | None = None
    others: dict[str, Any] = {}  # noqa: RUF012  (it is never changed)

    @property
    def key_point_shape(self) -> tuple[int, int]:
        """The number of key points after a box, and how many numbers each one has."""
        n_points, n_each = self.others.get("kpt_shape") or (0, 3)
        return n_points, n_each


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def is_class_list(path: Path) -> bool:
    """Return whether a file names classes: a data.yaml under any name, or a plain list."""
    if not is_yaml(path):
        return layout.is_names_file(path)
    with suppress(OSError):
        return path.stem in ("data", "dataset") or b"\nnames:" in b"\n" + path.read_bytes()
    return False


def read_config(file: Path) -> YoloConfig:
    """Read a data.yaml, or a text file with a class name on each line."""
    if not is_yaml(file):
        return YoloConfig(dict(enumerate(layout.read_names(file))), file)
    document = _load_document(file)
    with reporting_parse_errors(file, "YAML with a list 'names'"):
        names = document.get("names", []) if "nc" in document else document["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        name_of = {int(number): name for number, name in pairs}
        if not all(isinstance(name, str) for name in name_of.values()):
            raise ValueError("a name must be text")
        n_classes = max(name_of, default=-1) + 1 if name_of else int(document.get("nc") or 0)
    if n_classes > MAX_CLASS_ID + 1 or min(name_of, default=0) < 0:
        raise InputError(f"{file}: a class's id must be from 0 to {MAX_CLASS_ID}")
    others = {key: _parse_values(value) for key, value in document.items() if key not in _NOT_KEPT}
    match others.get("kpt_shape") or None:
        case None | [int(), 2 | 3]:
            return YoloConfig(name_of or {n: str(n) for n in range(n_classes)}, file, others)
        case shape:
            raise InputError(f"{file}: 'kpt_shape' must be [KEY_POINTS, 2 or 3], not {shape}")


def _load_document(file: Path) -> dict[str, Any]:
    """Parse a YAML file, and raise InputError unless it holds a mapping."""
    if not isinstance(document := load_yaml(file), dict):
        raise InputError(f"{file}: it is empty, or not YAML with a list 'names'")
    return document


def _parse_values(value: Any) -> Any:
    """Convert the texts in nested YAML data to numbers and bools, where they are such."""
    if isinstance(value, dict):
        return {key: _parse_values(item) for key, item in value.items()}
    return [*map(_parse_values, value)] if isinstance(value, list) else parse_value(value)


def list_files(file: Path) -> tuple[dict[Path, str], list[tuple[str, str]]]:
    """List the photos and label files that a data.yaml leads to, each with its split.

    Also return the split and the text of each entry that leads to no labels. A file in several
    splits gets the first of train, val and test.
    """
    files, missing_entries = dict[Path, str](), []
    for split, entry, entry_files in _list_entries(file):
        files |= {path: split for path in entry_files if path not in files}
        if not any(path.suffix.lower() == ".txt" for path in entry_files):
            missing_entries.append((split, entry))
    return files, missing_entries


def find_identical_split(file: Path, split: str) -> str | None:
    """Return another split to which a data.yaml gives exactly the files of `split`, or None."""
    files_of: dict[str, set[Path]] = {}
    for name, _, entry_files in _list_entries(file):
        files_of.setdefault(name, set()).update(entry_files)
    split_files = files_of.pop(split, None)
    return next((name for name, files in files_of.items() if files and files == split_files), None)


def _list_entries(file: Path) -> Iterator[tuple[str, str, list[Path]]]:
    """Yield the split, the text and the files of each path that a data.yaml lists for a split."""
    document = _load_document(file)
    with reporting_parse_errors(file, "YAML with the paths of the splits"):
        root = _parse_path(document.get("path", ""))
        for key, split in _SPLITS.items():
            value = document.get(key) or []
            for entry in value if isinstance(value, list) else [value]:
                if entry not in ("null", "~"):
                    yield split, entry, _list_entry_files(file.parent, root, _parse_path(entry))


def is_too_incomplete(n_missing: int, n_all: int) -> bool:
    """Return whether too many of a split's images are missing to accept it: over two and 10%."""
    return n_missing > max(_FEW_IMAGES, _FEW_SHARE * n_all)


def check_missing_splits(
    file: Path, missing_entries: list[tuple[str, str]], *, has_strays: bool
) -> None:
    """Raise InputError if entries of a data.yaml lead to no labels.

    A missing test split only gives a warning, as Ultralytics allows it, unless `has_strays` says
    that there are label files which no entry leads to.
    """
    entries = ", ".join(repr(entry) for _, entry in missing_entries)
    if missing_entries and (has_strays or any(split != "test" for split, _ in missing_entries)):
        raise InputError(
            f"{file}: no labels for {entries}. Correct that, or 'path'. To read just one split, "
            "give its folder"
        )
    if missing_entries:
        warnings.warn(f"{file}: the test split {entries} has no labels", stacklevel=2)


def _list_entry_files(yaml_folder: Path, root: PurePosixPath, entry: PurePosixPath) -> list[Path]:
    """List the photos and label files of one entry of a data.yaml, such as `train`.

    The entry is a folder of images, or a text file that lists images. `root` is the YAML's `path`.
    """
    for location in _list_locations(yaml_folder, root, entry):
        label_folder = layout.swap_folder(location, "images", "labels")
        if location.is_file():
            lines = map(_parse_path, filter(None, load_lines(location)))
            files_by_line = [_list_photo_and_labels(location.parent, root, line) for line in lines]
            if any(files_by_line) and is_too_incomplete(
                files_by_line.count([]), len(files_by_line)
            ):
                raise InputError(
                    f"{location}: {files_by_line.count([]):,} of its {len(files_by_line):,} images "
                    "are not found, nor their labels. Correct the list"
                )
            return [file for files in files_by_line for file in files]
        if folders := [
            folder for folder in dict.fromkeys([location, label_folder]) if folder.is_dir()
        ]:
            files = [file for folder in folders for file in walk_files(folder, skip_exports=True)]
            has_label_folder = len(folders) > 1
            return [
                f
                for f in files
                if not (has_label_folder and f.suffix == ".txt" and location in f.parents)
            ]
    return []


def _list_photo_and_labels(
    list_folder: Path, root: PurePosixPath, line: PurePosixPath
) -> list[Path]:
    """List the photo that a line of an image list names, and its label file, if they exist."""
    for photo in (
        Path(os.path.normpath(list_folder / line)),
        *_list_locations(list_folder, root, line),
    ):
        folders = (layout.swap_folder(photo.parent, "images", "labels"), photo.parent)
        labels = [file for folder in folders if (file := folder / f"{photo.stem}.txt").is_file()]
        if files := [photo] * photo.is_file() + labels[:1]:
            return files
    return []


def _list_locations(yaml_folder: Path, root: PurePosixPath, entry: PurePosixPath) -> Iterator[Path]:
    """Yield the paths at which an entry of a data.yaml may lie, in the order to try them."""
    if not root.parts and entry.parts[:1] == ("..",) and any(map(layout.parse_split, entry.parts)):
        yield yaml_folder.joinpath(
            *entry.parts[1:]
        )  # Roboflow's way to name a folder beside the YAML
    starts = [yaml_folder, Path.cwd(), *_read_datasets_folder()] if root.parts else [yaml_folder]
    yield from (Path(os.path.normpath(start / root / entry)) for start in starts)
    parts = (root / entry).parts
    split_parts = [
        n for n, part in enumerate(parts) if layout.parse_split(PurePosixPath(part).stem)
    ]
    for n in range(1, split_parts[-1] + 1 if split_parts else len(parts)):
        if ".." not in parts[n:]:
            yield yaml_folder.joinpath(*parts[n:])


def _read_datasets_folder() -> list[Path]:
    """Return Ultralytics's `datasets_dir` setting as a list of one path, or an empty list."""
    config_folder = platformdirs.user_config_path(roaming=True)
    file = Path(os.environ.get("YOLO_CONFIG_DIR") or config_folder, "Ultralytics/settings.json")
    with suppress(KeyError, OSError, TypeError, ValueError):
        return [Path(json.loads(file.expanduser().read_bytes())["datasets_dir"])]
    return []


def _parse_path(text: str) -> PurePosixPath:
    """Parse a path that may have been written on Windows, with backslashes."""
    return PurePosixPath(text.replace("\\", "/"))
