"""Reading a data set in any of the formats, with each image's split."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import coco, voc, yolo, yolo_settings
from cliquekit.vision.labels.records import Labels
from cliquekit.vision.media.finding import files_below

_SPLIT_NAME = re.compile(r"(?:.*[_-])?(train|val|test)(?:ing|id|idation)?[_-]?\d*", re.IGNORECASE)


def read_dataset(path: Path) -> Labels:
    """Read a COCO file, a YOLO data.yaml, or a folder with VOC, COCO or YOLO files at any depth.

    Each image has the path and the size that its annotation gives. See pairing.py for its photo.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path")
    is_yaml = yolo_settings.is_yaml(path)
    settings = yolo_settings.read_settings(path) if is_yaml else None
    splits = yolo_settings.files_of_splits(path) if is_yaml else _find_splits(path)
    if is_yaml and not any(splits.values()):  # its paths lead nowhere, but folders' names may tell
        beside = _find_splits(path.parent)
        splits = {file: beside.get(file) for file in splits}

    def pick(suffix: str) -> dict[Path, str | None]:
        return {file: split for file, split in splits.items() if file.suffix.lower() == suffix}

    if xml_files := pick(".xml"):
        return voc.read(xml_files)
    # Labelling tools leave JSON notes beside YOLO labels, so those count only without such labels.
    label_files = {file: split for file, split in splits.items() if yolo.is_label_file(file)}
    if any(file.stat().st_size for file in label_files):
        folder = next(iter(label_files)).parent.absolute()
        return yolo.read(label_files, settings or yolo_settings.settings_near(folder))
    if json_files := pick(".json"):
        return coco.read(json_files)
    raise InputError(
        f"{path}: no annotations here. Give VOC (.xml), COCO (.json) or YOLO (.txt) files"
    )


def select_splits(dataset: Labels, names: Sequence[str]) -> Labels:
    """Keep the images of these splits."""
    known = [*dict.fromkeys(image.split for image in dataset.images if image.split)]
    wanted = [name if name in known else _parse_split(name) or name for name in names]
    if lacking := [name for name in wanted if name not in known]:
        choice = f"it has: {', '.join(known)}" if known else "it has none, so leave out --split"
        raise InputError(f"the data set has no split {lacking[0]!r}; {choice}")
    return replace(dataset, images=[image for image in dataset.images if image.split in wanted])


def _find_splits(path: Path) -> dict[Path, str | None]:
    """List the files at a path, each with the split that a list of images or its folder gives."""
    if not path.is_dir():
        return {path: None}
    files = [*files_below(path)]
    beside = sorted((path.resolve().parent / "ImageSets/Main").glob("*.txt"))
    listed: dict[str, str] = {}
    # Lists for training come last, so that they win where a list for validation repeats them.
    for file in sorted([*files, *beside], key=lambda file: file.stem == "train"):
        is_of_masks = file.parent.name in ("Segmentation", "Layout", "Action")  # in VOC
        is_list = file.suffix == ".txt" and file.stem in ("train", "val", "valid", "test")
        if is_list and not is_of_masks:
            with suppress(InputError):
                for line in yolo_settings.lines_of(file):
                    name = PurePosixPath(line.replace("\\", "/"))
                    listed[name.name] = listed[name.stem] = _parse_split(file.stem) or ""

    def find_split(file: Path) -> str | None:
        names = [*file.relative_to(path).parent.parts, file.stem * (file.suffix == ".json")]
        return next(filter(None, map(_parse_split, reversed(names))), listed.get(file.stem))

    return {file: find_split(file) for file in files}


def _parse_split(name: str) -> str | None:
    """Return the split that a name such as "valid" or "instances_train2017" stands for."""
    match = _SPLIT_NAME.fullmatch(name)
    return match and match[1].lower()
