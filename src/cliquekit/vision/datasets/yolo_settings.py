"""What goes with YOLO labels: the names of the classes, and data.yaml as Ultralytics reads it."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import yaml

from cliquekit._io.errors import InputError
from cliquekit.vision.labels.classes import MAX_CLASS_ID
from cliquekit.vision.media.finding import files_below

_YAML_NAMES = ("data.yaml", "data.yml", "dataset.yaml")
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


class Settings(NamedTuple):
    names: dict[int, str]
    file: Path | None = None  # the YAML, if there is one
    n_key_point_numbers: int = 0  # in a label, after the box


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def settings_near(folder: Path) -> Settings:
    """Read the usual files, in that folder or up to two above it."""
    folders = (folder, *folder.parents[:2])
    nearby = (each / n for each in folders for n in (*_YAML_NAMES, "classes.txt", "obj.names"))
    files = [file for file in nearby if file.is_file()]
    settings = next(map(read_settings, filter(is_yaml, files)), Settings({}))
    if not files or is_yaml(files[0]):
        return settings
    return settings._replace(names=dict(enumerate(filter(None, lines_of(files[0])))))


def read_settings(file: Path) -> Settings:
    stored = _load(file)
    try:
        names = stored.get("names", []) if "nc" in stored else stored["names"]
        numbered = enumerate(names) if isinstance(names, list) else names.items()
        name_of = {int(number): str(name) for number, name in numbered}
    except (AttributeError, KeyError, ValueError) as error:
        raise InputError(f"{file}: expected YAML with a list 'names' ({error})") from error
    if not all(0 <= number <= MAX_CLASS_ID for number in name_of):
        raise InputError(f"{file}: a class's id must be from 0 to {MAX_CLASS_ID}")
    if not name_of and str(stored.get("nc")).isdecimal():
        name_of = {n: str(n) for n in range(min(int(stored["nc"]), MAX_CLASS_ID + 1))}
    match stored.get("kpt_shape") or None:
        case None:
            return Settings(name_of, file)
        case [str(n_points), "2" | "3" as n_each] if n_points.isdecimal():
            return Settings(name_of, file, int(n_points) * int(n_each))
        case shape:
            raise InputError(f"{file}: 'kpt_shape' must be [KEY_POINTS, 2 or 3], not {shape}")


def files_of_splits(file: Path) -> dict[Path, str | None]:
    """List the text files of the splits, each with its split, or else all beside the YAML."""
    stored = _load(file)
    entries: dict[str, str | None] = {}
    for key, split in _SPLITS.items():
        value = stored.get(key) or []
        for entry in map(str, value if isinstance(value, list) else [value]):
            if entry not in ("null", "~"):
                entries.setdefault(entry, split)
    roots = list(dict.fromkeys(_roots(file, _as_path(str(stored.get("path", ""))))))
    for root in roots:
        files = {entry: _text_files_of(entry, root) for entry in entries or ["."]}
        if any(files.values()):
            splits: dict[Path, str | None] = {}
            for entry, own in files.items():
                if not own:
                    warnings.warn(f"{file}: no labels for {entry!r} in {root}", stacklevel=2)
                splits |= {each: entries.get(entry) for each in own if each not in splits}
            return splits
    if beside := _text_files_below(file.parent):
        return dict.fromkeys(beside)
    raise InputError(
        f"{file}: no labels for {', '.join(entries) or 'it'} in {' or '.join(map(str, roots))}. "
        "Correct 'path', or give the folder of the labels"
    )


def lines_of(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8") from error


def _load(file: Path) -> dict[str, Any]:
    try:
        # The base loader leaves names such as "no" or "007" as text.
        stored = yaml.load(file.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{file}: this is not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(stored, dict):
        raise InputError(f"{file}: expected YAML with a list 'names'")
    return stored


def _roots(file: Path, path: Path) -> Iterator[Path]:
    """Where the data set may be. The last is for one that has moved along with its YAML."""
    yield (file.parent / path).resolve()
    if path.parts:
        yield path.resolve()
        with suppress(KeyError, OSError, TypeError, ValueError):
            yield (_datasets_folder() / path).resolve()
    yield file.parent.resolve()


def _datasets_folder() -> Path:
    usual = platformdirs.user_config_path(roaming=True)
    settings = Path(os.environ.get("YOLO_CONFIG_DIR") or usual, "Ultralytics/settings.json")
    return Path(json.loads(settings.expanduser().read_bytes())["datasets_dir"])


def _text_files_of(entry: str, root: Path) -> list[Path]:
    """`entry` is a folder of images, or a file that lists images."""
    # Roboflow writes "../train/images" for a folder that lies beside the YAML.
    for place in (root / _as_path(each) for each in (entry, entry.removeprefix("../"))):
        if place.is_file():
            files = [_listed_label(line, place, root) for line in lines_of(place) if line]
        else:
            files = [*_text_files_below(_labels_for(place))]
        if found := [file for file in files if file]:
            return found
    return []


def _listed_label(line: str, listing: Path, root: Path) -> Path | None:
    images = (start / _as_path(line) for start in (listing.parent, Path.cwd(), root))
    labels = (_labels_for(image.parent) / f"{image.stem}.txt" for image in images)
    return next((label for label in labels if label.is_file()), None)


def _labels_for(images: Path) -> Path:
    """Their folder has the last "images" of the path replaced. Failing that, it is the same."""
    parts = list(Path(os.path.normpath(images)).parts)
    if "images" in parts:
        parts[-1 - parts[::-1].index("images")] = "labels"
    return Path(*parts) if Path(*parts).is_dir() else images


def _text_files_below(folder: Path) -> list[Path]:
    below = files_below(folder) if folder.is_dir() else ()
    return [file for file in below if file.suffix.lower() == ".txt"]


def _as_path(text: str) -> Path:
    return Path(text.replace("\\", "/"))  # as written on Windows
