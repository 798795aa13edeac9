"""Reading a data set's annotations, in any of the formats, with each image's split."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import coco, cvat, data_yaml, documents, labelme, layout, voc, yolo
from cliquekit.vision.datasets.data_yaml import Settings
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Labels
from cliquekit.vision.media import finding

_Labels = TypeVar("_Labels", bound=Labels)
_Splits = dict[Path, str | None]

# Only a folder that holds a file with these words is parsed, so a stray file refuses nothing.
_SIGNS = {".xml": rb"<annotations?[\s>/]", ".json": rb'"(images|shapes|annotations)"'}
_BESIDE_INSTANCES = re.compile(r"(person_keypoints|stuff|panoptic|captions)_")


class NoAnnotationsError(InputError):
    """A path holds no annotations at all."""


@dataclass
class Annotations(Labels):
    """A data set before it is paired with its photos. Its sizes and paths are as it states them."""

    given: Path = Path()
    photos: _Splits = field(default_factory=dict)  # that lie in it, with their folders' splits


def read_dataset(
    path: Path, *, names: dict[int, str] | None = None, skip_exports: bool = False
) -> Annotations:
    """Read a COCO file, a data.yaml, CVAT's XML, or a folder with annotations at any depth.

    `names` serve for YOLO files that have no list of their own. Exports inside the folder count
    only if it has no other annotations, and not at all with `skip_exports`.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path")
    given = path.resolve()
    try:
        splits = _list_files(given, skip_exports=True)
        labels = _read_files(splits, given, names)
    except NoAnnotationsError:
        if skip_exports or not given.is_dir():
            raise
        labels = _read_files(splits := _list_files(given, skip_exports=False), given, names)
    photos = {file: split for file, split in splits.items() if finding.is_photo(file)}
    return Annotations(**vars(labels), given=given, photos=photos)


def select_splits(dataset: _Labels, names: Sequence[str]) -> _Labels:
    """Keep the images of these splits."""
    known = [*dict.fromkeys(image.split for image in dataset.images if image.split)]
    wanted = [name if name in known else layout.parse_split(name) or name for name in names]
    if lacking := [name for name in wanted if name not in known]:
        choice = f"it has: {', '.join(known)}" if known else "it has none, so leave out --split"
        raise InputError(f"the data set has no split {lacking[0]!r}; {choice}")
    return replace(dataset, images=[image for image in dataset.images if image.split in wanted])


def _list_files(given: Path, *, skip_exports: bool) -> _Splits:
    """List the files at a path, each with its split."""
    if given.is_dir():
        return _list_folder(given, skip_exports=skip_exports)
    if not data_yaml.is_yaml(given):
        return layout.assign_splits([given], given)
    data_yaml.read_settings(given)  # so that another kind of YAML is refused as such
    listed, lacking = data_yaml.list_files(given)
    if not (listed or lacking):
        return _list_files(given.parent, skip_exports=True)
    beside = finding.files_below(given.parent, skip_exports=True) if lacking else ()
    strays = (file for file in beside if file not in listed and "labels" in file.parts[-3:])
    data_yaml.check_is_whole(given, lacking, has_strays=any(map(yolo.is_label_file, strays)))
    return {**listed}


def _list_folder(folder: Path, *, skip_exports: bool) -> _Splits:
    below = finding.files_below(folder, skip_exports=skip_exports)
    # Ultralytics leaves its predictions in runs/.
    files = [file for file in below if "runs" not in file.parts[len(folder.parts) : -1]]
    splits = layout.assign_splits(files, folder)
    yamls = (file for file in files if file.parent == folder and data_yaml.is_yaml(file))
    for file in filter(data_yaml.is_class_list, yamls):
        listed, lacking = data_yaml.list_files(file)
        splits |= {each: split for each, split in listed.items() if each in splits}
        found = {split for each, split in splits.items() if each.suffix == ".txt" and split}
        if found and (lacking := [each for each in lacking if each[0] not in found]):
            data_yaml.check_is_whole(file, lacking, has_strays=False)
        elif lacking and not found:
            warnings.warn(
                f"{file}: its paths lead to no labels, so no split is known", stacklevel=2
            )
    return splits


def _read_files(splits: _Splits, given: Path, names: dict[int, str] | None) -> Labels:
    """Read the format that covers the most images, since tools leave older labels behind."""
    label_files = {file: split for file, split in splits.items() if yolo.is_label_file(file)}
    is_yolo_meant = data_yaml.is_yaml(given) or bool(names and label_files)
    has_yolo = is_yolo_meant or any(file.stat().st_size for file in label_files)

    def read_yolo() -> Labels | None:
        settings = has_yolo and label_files and _find_settings([*label_files], given, names)
        return yolo.read(label_files, settings) if settings else None

    read_xml, read_json = (partial(each, splits, given) for each in (_read_xml, _read_json))
    readers: list[Callable[[], Labels | None]] = [read_xml, read_yolo, read_json]
    found: list[Labels] = []
    for read in [read_yolo] if is_yolo_meant else readers:
        try:
            if labels := read():
                found.append(labels)
        except InputError:
            if not found:  # a fault in the leftovers of another format refuses nothing
                raise
    if not found:
        lacking = "A COCO file needs 'images' and 'categories'. " * bool(_pick(splits, ".json"))
        raise NoAnnotationsError(
            f"{given}: no annotations here. {lacking}Give a result.json, a data.yaml, or files of "
            "COCO, VOC, YOLO, CVAT or labelme"
        )
    chosen = max(found, key=lambda each: len(each.images))
    for other in found if len(found) > 1 else ():
        if left := _list_stems(other) - _list_stems(chosen):
            [kind], [other_kind] = chosen.attributes, other.attributes
            warnings.warn(
                f"{given} is read as {kind}. Its {other_kind} files, which alone have "
                f"{len(left):,} images, are passed over; for those, give their own folder or file",
                stacklevel=2,
            )
    return chosen


def _list_stems(labels: Labels) -> set[str]:
    return {Path(image.path or "").stem for image in labels.images}


def _read_xml(splits: _Splits, given: Path) -> Labels | None:
    parsed = _load_all(splits, ".xml", documents.load_xml, given)
    known = (each for each in parsed if each[2].tag in ("annotation", "annotations"))
    if not (first := next(known, None)):
        return None
    files = (each for each in chain([first], known) if each[2].tag == first[2].tag)
    if first[2].tag == "annotations":
        return cvat.read(_add_splits_of_names(files, given))
    return voc.read(files, _read_listed_classes(first[0], given))


def _read_json(splits: _Splits, given: Path) -> Labels | None:
    if any(file.name.startswith("instances_") for file in _pick(splits, ".json")):
        splits = {k: v for k, v in splits.items() if not _BESIDE_INSTANCES.match(k.name)}
    parsed = _load_all(splits, ".json", documents.load_json, given)
    known = (each for each in parsed if coco.is_coco(each[2]) or labelme.is_labelme(each[2]))
    if not (first := next(known, None)):
        return None
    files = (e for e in chain([first], known) if coco.is_coco(e[2]) == coco.is_coco(first[2]))
    if coco.is_coco(first[2]):
        return coco.read(_add_splits_of_names(files, given))
    return labelme.read(files, _read_listed_classes(first[0], given))


def _pick(splits: _Splits, suffix: str) -> list[Path]:
    return [file for file in splits if file.suffix.lower() == suffix]


def _load_all(
    splits: _Splits, suffix: str, load: Callable[[Path], Any], given: Path
) -> Iterator[tuple[Path, str | None, Any]]:
    files, folders = _pick(splits, suffix), set[Path]()
    for file in files:
        if file.parent not in folders and (
            file == given or re.search(_SIGNS[suffix], file.read_bytes().replace(b"\0", b""))
        ):
            folders.add(file.parent)
    return ((file, splits[file], load(file)) for file in files if file.parent in folders)


def _add_splits_of_names(
    files: Iterator[tuple[Path, str | None, Any]], given: Path
) -> Iterator[tuple[Path, str | None, Any]]:
    """Give each file the split that its name says, as that of instances_val.json does."""
    for file, split, content in files:
        yield file, (file != given and layout.parse_split(file.stem)) or split, content


def _read_listed_classes(file: Path, given: Path) -> list[Category]:
    lists = layout.find_nearest([file], given, 1, layout.is_names_file)
    names = layout.read_names(lists[0]) if lists else []
    if lists and lists[0].name == "labels.txt":  # labelme's own list starts with two non-classes
        names = [name for name in names if name not in ("__ignore__", "_background_")]
    return [Category(*each) for each in enumerate(names)]


def _find_settings(files: list[Path], given: Path, names: dict[int, str] | None) -> Settings:
    """Read the names from the given YAML, or else from the nearest one or list of classes."""
    if data_yaml.is_yaml(given):
        return data_yaml.read_settings(given)

    def is_wanted(file: Path) -> bool:
        return data_yaml.is_class_list(file) and not yolo.is_label_file(file)

    # Predictions often lie below an unrelated project, so only a list of their own counts.
    lists = layout.find_nearest(files, given, 1 if names else 3, is_wanted)
    first, *others = [*map(data_yaml.read_settings, lists)] or [Settings(names or {}, given)]
    if other := next((each for each in others if each.names != first.names), None):
        raise InputError(
            f"{first.file} and {other.file} list other classes, so an id has two meanings. Give "
            "one folder, or a data.yaml"
        )
    # A list of classes may lie nearer than the YAML, which alone tells of key points.
    yamls = layout.find_nearest(files, given, 3, lambda f: data_yaml.is_yaml(f) and is_wanted(f))
    if yamls and (further := data_yaml.read_settings(yamls[0])).names == first.names:
        return further
    return first
