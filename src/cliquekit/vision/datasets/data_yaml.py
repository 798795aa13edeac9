"""YOLO's data.yaml: the names of the classes, and where each split lies.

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
from cliquekit.vision.datasets.documents import load_lines, load_yaml, parse_value, refusing
from cliquekit.vision.labels.classes import MAX_CLASS_ID
from cliquekit.vision.media.finding import files_below

_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_FEW_IMAGES, _FEW_SHARE = 2, 0.1
_NOT_KEPT = (*_SPLITS, "path", "nc", "names", "download")


class Settings(NamedTuple):
    names: dict[int, str]
    file: Path | None = None
    others: dict[str, Any] = {}  # noqa: RUF012  (it is never changed)

    @property
    def key_point_shape(self) -> tuple[int, int]:
        """The number of key points after a box, and that of the numbers for each."""
        n_points, n_each = self.others.get("kpt_shape") or (0, 3)
        return n_points, n_each


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def is_class_list(path: Path) -> bool:
    """Whether a file is a data.yaml, under any name, or a list of classes."""
    if not is_yaml(path):
        return layout.is_names_file(path)
    with suppress(OSError):
        return path.stem in ("data", "dataset") or b"\nnames:" in b"\n" + path.read_bytes()
    return False


def read_settings(file: Path) -> Settings:
    if not is_yaml(file):
        return Settings(dict(enumerate(layout.read_names(file))), file)
    stored = _load_settings(file)
    with refusing(file, "YAML with a list 'names'"):
        names = stored.get("names", []) if "nc" in stored else stored["names"]
        numbered = enumerate(names) if isinstance(names, list) else names.items()
        name_of = {int(number): name for number, name in numbered}
        if not all(isinstance(name, str) for name in name_of.values()):
            raise ValueError("a name must be text")
        n_classes = max(name_of, default=-1) + 1 if name_of else int(stored.get("nc") or 0)
    if n_classes > MAX_CLASS_ID + 1 or min(name_of, default=0) < 0:
        raise InputError(f"{file}: a class's id must be from 0 to {MAX_CLASS_ID}")
    others = {key: _parse_values(value) for key, value in stored.items() if key not in _NOT_KEPT}
    match others.get("kpt_shape") or None:
        case None | [int(), 2 | 3]:
            return Settings(name_of or {n: str(n) for n in range(n_classes)}, file, others)
        case shape:
            raise InputError(f"{file}: 'kpt_shape' must be [KEY_POINTS, 2 or 3], not {shape}")


def _load_settings(file: Path) -> dict[str, Any]:
    if not isinstance(stored := load_yaml(file), dict):
        raise InputError(f"{file}: it is empty, or not YAML with a list 'names'")
    return stored


def _parse_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _parse_values(each) for key, each in value.items()}
    return [*map(_parse_values, value)] if isinstance(value, list) else parse_value(value)


def list_files(file: Path) -> tuple[dict[Path, str], list[tuple[str, str]]]:
    """Return the photos and labels with their splits, and the entries that lead to no labels."""
    stored, files, lacking = _load_settings(file), dict[Path, str](), []
    with refusing(file, "YAML with the paths of the splits"):
        root = _parse_path(stored.get("path", ""))
        for key, split in _SPLITS.items():
            value = stored.get(key) or []
            for entry in value if isinstance(value, list) else [value]:
                if entry not in ("null", "~"):
                    own = _list_entry(file.parent, root, _parse_path(entry))
                    files |= {each: split for each in own if each not in files}
                    if not any(each.suffix.lower() == ".txt" for each in own):
                        lacking.append((split, entry))
    return files, lacking


def lacks_too_many(n_lacking: int, n_all: int) -> bool:
    """Whether so many of a split's images are missing that it is only partly found."""
    return n_lacking > max(_FEW_IMAGES, _FEW_SHARE * n_all)


def check_is_whole(file: Path, lacking: list[tuple[str, str]], *, has_strays: bool) -> None:
    """Refuse a data set of which a split is not found. Only `test` may be, as for Ultralytics."""
    entries = ", ".join(repr(entry) for _, entry in lacking)
    if lacking and (has_strays or any(split != "test" for split, _ in lacking)):
        raise InputError(
            f"{file}: no labels for {entries}. Correct that, or 'path'. To read just one split, "
            "give its folder"
        )
    if lacking:
        warnings.warn(f"{file}: the test split {entries} has no labels", stacklevel=2)


def _list_entry(home: Path, root: PurePosixPath, entry: PurePosixPath) -> list[Path]:
    """List the files of a folder of images, or of a file that lists images."""
    for place in _list_places(home, root, entry):
        labels = layout.swap_folder(place, "images", "labels")
        if place.is_file():
            lines = map(_parse_path, filter(None, load_lines(place)))
            own = [_list_photo(place.parent, root, line) for line in lines]
            if any(own) and lacks_too_many(own.count([]), len(own)):
                raise InputError(
                    f"{place}: {own.count([]):,} of its {len(own):,} images are not found, nor "
                    "their labels. Correct the list"
                )
            return [file for files in own for file in files]
        if folders := [each for each in dict.fromkeys([place, labels]) if each.is_dir()]:
            files = [file for each in folders for file in files_below(each, skip_exports=True)]
            is_apart = len(folders) > 1
            return [
                f for f in files if not (is_apart and f.suffix == ".txt" and place in f.parents)
            ]
    return []


def _list_photo(home: Path, root: PurePosixPath, line: PurePosixPath) -> list[Path]:
    """List the photo that a line names, and its labels, as far as they exist."""
    for photo in (Path(os.path.normpath(home / line)), *_list_places(home, root, line)):
        folders = (layout.swap_folder(photo.parent, "images", "labels"), photo.parent)
        labels = [file for each in folders if (file := each / f"{photo.stem}.txt").is_file()]
        if files := [photo] * photo.is_file() + labels[:1]:
            return files
    return []


def _list_places(home: Path, root: PurePosixPath, entry: PurePosixPath) -> Iterator[Path]:
    if not root.parts and entry.parts[:1] == ("..",) and any(map(layout.parse_split, entry.parts)):
        yield home.joinpath(*entry.parts[1:])  # Roboflow's way to name a folder beside the YAML
    starts = [home, Path.cwd(), *_read_datasets_folder()] if root.parts else [home]
    yield from (Path(os.path.normpath(start / root / entry)) for start in starts)
    parts = (root / entry).parts
    named = [n for n, part in enumerate(parts) if layout.parse_split(PurePosixPath(part).stem)]
    for n in range(1, named[-1] + 1 if named else len(parts)):
        if ".." not in parts[n:]:
            yield home.joinpath(*parts[n:])


def _read_datasets_folder() -> list[Path]:
    usual = platformdirs.user_config_path(roaming=True)
    settings = Path(os.environ.get("YOLO_CONFIG_DIR") or usual, "Ultralytics/settings.json")
    with suppress(KeyError, OSError, TypeError, ValueError):
        return [Path(json.loads(settings.expanduser().read_bytes())["datasets_dir"])]
    return []


def _parse_path(text: str) -> PurePosixPath:
    return PurePosixPath(text.replace("\\", "/"))  # as written on Windows
