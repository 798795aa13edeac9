"""Read a data set's annotations in whichever format they are, with each image's split."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import documents, layout
from cliquekit.vision.datasets.formats import coco, cvat, data_yaml, labelme, voc, yolo
from cliquekit.vision.datasets.formats.data_yaml import YoloConfig
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.records import Labels
from cliquekit.vision.media import file_search

_Labels = TypeVar("_Labels", bound=Labels)
_Splits = dict[Path, str | None]

# A folder's files are parsed only if one of them matches these patterns, so that an unrelated
# broken file elsewhere does not stop the data set from opening.
_ANNOTATION_PATTERNS = {".xml": rb"<annotations?[\s>/]", ".json": rb'"(images|shapes|annotations)"'}
_OTHER_COCO_FILES = re.compile(r"(person_keypoints|stuff|panoptic|captions)_")


class NoAnnotationsError(InputError):
    """Raised when a path holds no annotations at all."""


@dataclass
class Annotations(Labels):
    """A data set before it is paired with its photos, with the sizes and paths that it states."""

    source: Path = Path()  # the file or folder that was opened
    photos: _Splits = field(default_factory=dict)  # the photos in it, with their splits


def read_dataset(
    path: Path, *, names: dict[int, str] | None = None, skip_exports: bool = False
) -> Annotations:
    """Read a COCO file, a data.yaml, CVAT's XML, or a folder with annotations at any depth.

    `names` are the class names for YOLO files that have no list of their own. Earlier exports
    inside the folder are read only if it has no other annotations, and never with `skip_exports`.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path")
    source = path.resolve()
    try:
        splits = _list_files(source, skip_exports=True)
        labels = _read_files(splits, source, names)
    except NoAnnotationsError:
        if skip_exports or not source.is_dir():
            raise
        labels = _read_files(splits := _list_files(source, skip_exports=False), source, names)
    photos = {file: split for file, split in splits.items() if file_search.is_photo(file)}
    labels.source_folders = frozenset(file.parent for file in splits)
    return Annotations(**vars(labels), source=source, photos=photos)


def select_splits(dataset: _Labels, names: Sequence[str]) -> _Labels:
    """Return a copy with only the images of these splits. Raise InputError for an unknown one."""
    own_splits = [*dict.fromkeys(image.split for image in dataset.images if image.split)]
    wanted_splits = [
        name if name in own_splits else layout.parse_split(name) or name for name in names
    ]
    wanted_splits = [
        name if name in own_splits else _resolve_shared_split(dataset, name)
        for name in wanted_splits
    ]
    if unknown_splits := [name for name in wanted_splits if name not in own_splits]:
        choice = (
            f"it has: {', '.join(own_splits)}"
            if own_splits
            else "it has none, so leave out --split"
        )
        raise InputError(f"the data set has no split {unknown_splits[0]!r}; {choice}")
    return replace(
        dataset, images=[image for image in dataset.images if image.split in wanted_splits]
    )


def _resolve_shared_split(dataset: Labels, split: str) -> str:
    """Return the split under which the images of `split` are listed, with a warning if another.

    A data.yaml may give train and val the same folder, but each image has only one split.
    """
    if not isinstance(dataset, Annotations):
        return split
    source = dataset.source
    files = (
        filter(data_yaml.is_class_list, sorted(source.iterdir())) if source.is_dir() else [source]
    )
    for file in filter(data_yaml.is_yaml, files):
        if file.is_file() and (other := data_yaml.find_identical_split(file, split)):
            warnings.warn(f"{file}: {split} has the same images as {other}", stacklevel=3)
            return other
    return split


def _list_files(source: Path, *, skip_exports: bool) -> _Splits:
    """List the files of the data set at a folder, a data.yaml or one file, each with its split."""
    if source.is_dir():
        return _list_folder(source, skip_exports=skip_exports)
    if not data_yaml.is_yaml(source):
        return layout.assign_splits([source], source)
    data_yaml.read_config(source)  # this refuses a YAML file that is no data.yaml
    split_of_file, missing_entries = data_yaml.list_files(source)
    if not (split_of_file or missing_entries):
        return _list_files(source.parent, skip_exports=True)
    files_nearby = (
        file_search.walk_files(source.parent, skip_exports=True) if missing_entries else ()
    )
    strays = (
        file for file in files_nearby if file not in split_of_file and "labels" in file.parts[-3:]
    )
    data_yaml.check_missing_splits(
        source, missing_entries, has_strays=any(map(yolo.is_label_file, strays))
    )
    return {**split_of_file}


def _list_folder(folder: Path, *, skip_exports: bool) -> _Splits:
    """List the files below a folder, each with its split.

    The splits come from the names of folders and files, unless a data.yaml in `folder` says
    otherwise.
    """
    all_files = file_search.walk_files(folder, skip_exports=skip_exports)
    # Ultralytics leaves its predictions in runs/.
    files = [file for file in all_files if "runs" not in file.parts[len(folder.parts) : -1]]
    splits = layout.assign_splits(files, folder)
    yamls = (file for file in files if file.parent == folder and data_yaml.is_yaml(file))
    for file in filter(data_yaml.is_class_list, yamls):
        split_of_file, missing_entries = data_yaml.list_files(file)
        splits |= {path: split for path, split in split_of_file.items() if path in splits}
        labelled_splits = {
            split for path, split in splits.items() if path.suffix == ".txt" and split
        }
        if labelled_splits and (
            missing_entries := [
                entry for entry in missing_entries if entry[0] not in labelled_splits
            ]
        ):
            data_yaml.check_missing_splits(file, missing_entries, has_strays=False)
        elif missing_entries and not labelled_splits:
            warnings.warn(
                f"{file}: its paths lead to no labels, so no split is known", stacklevel=2
            )
    return splits


def _read_files(splits: _Splits, source: Path, names: dict[int, str] | None) -> Labels:
    """Read the files in the format that covers the most images, and warn of images left out.

    A folder may hold several formats, since tools leave older labels behind.
    """
    label_files = {file: split for file, split in splits.items() if yolo.is_label_file(file)}
    is_yolo_meant = data_yaml.is_yaml(source) or bool(names and label_files)
    has_yolo = is_yolo_meant or any(file.stat().st_size for file in label_files)

    def read_yolo() -> Labels | None:
        config = has_yolo and label_files and _find_yolo_config([*label_files], source, names)
        return yolo.read(label_files, config) if config else None

    read_xml, read_json = (partial(reader, splits, source) for reader in (_read_xml, _read_json))
    readers: list[Callable[[], Labels | None]] = [read_xml, read_yolo, read_json]
    datasets: list[Labels] = []
    for read in [read_yolo] if is_yolo_meant else readers:
        try:
            if labels := read():
                datasets.append(labels)
        except InputError:
            if not datasets:  # once one format is read, broken leftovers of another are ignored
                raise
    if not datasets:
        hint = "A COCO file needs 'images' and 'categories'. " * bool(
            _list_with_suffix(splits, ".json")
        )
        raise NoAnnotationsError(
            f"{source}: no annotations here. {hint}Give a result.json, a data.yaml, or files of "
            "COCO, VOC, YOLO, CVAT or labelme"
        )
    dataset = max(datasets, key=lambda labels: len(labels.images))
    for other in datasets if len(datasets) > 1 else ():
        if extra_stems := _list_stems(other) - _list_stems(dataset):
            [format_name], [other_format] = dataset.attributes, other.attributes
            warnings.warn(
                f"{source} is read as {format_name}. Its {other_format} files, which alone have "
                f"{len(extra_stems):,} images, are passed over; for those, "
                "give their own folder or file",
                stacklevel=2,
            )
    return dataset


def _list_stems(labels: Labels) -> set[str]:
    """Return the set of the images' file names without their suffixes."""
    return {Path(image.path or "").stem for image in labels.images}


def _read_xml(splits: _Splits, source: Path) -> Labels | None:
    """Read the XML files as CVAT or VOC, whichever the first is. Return None if there is none."""
    xml_files = _parse_annotation_files(splits, ".xml", documents.load_xml, source)
    annotation_files = (file for file in xml_files if file[2].tag in ("annotation", "annotations"))
    if not (first := next(annotation_files, None)):
        return None
    files = (file for file in chain([first], annotation_files) if file[2].tag == first[2].tag)
    if first[2].tag == "annotations":
        return cvat.read(_add_splits_of_names(files, source))
    return voc.read(files, _read_listed_classes(first[0], source))


def _read_json(splits: _Splits, source: Path) -> Labels | None:
    """Read the JSON files as COCO or labelme, whichever the first is. Return None if none is."""
    if any(file.name.startswith("instances_") for file in _list_with_suffix(splits, ".json")):
        splits = {k: v for k, v in splits.items() if not _OTHER_COCO_FILES.match(k.name)}
    json_files = _parse_annotation_files(splits, ".json", documents.load_json, source)
    annotation_files = (
        file for file in json_files if coco.is_coco(file[2]) or labelme.is_labelme(file[2])
    )
    if not (first := next(annotation_files, None)):
        return None
    files = (
        file
        for file in chain([first], annotation_files)
        if coco.is_coco(file[2]) == coco.is_coco(first[2])
    )
    if coco.is_coco(first[2]):
        return coco.read(_add_splits_of_names(files, source))
    return labelme.read(files, _read_listed_classes(first[0], source))


def _list_with_suffix(splits: _Splits, suffix: str) -> list[Path]:
    return [file for file in splits if file.suffix.lower() == suffix]


def _parse_annotation_files(
    splits: _Splits, suffix: str, load: Callable[[Path], Any], source: Path
) -> Iterator[tuple[Path, str | None, Any]]:
    """Parse the files with this suffix lazily, giving each one's path, split and content.

    Folders in which no such file looks like an annotation are skipped.
    """
    files, folders = _list_with_suffix(splits, suffix), set[Path]()
    for file in files:
        if file.parent not in folders and (
            file == source
            or re.search(_ANNOTATION_PATTERNS[suffix], file.read_bytes().replace(b"\0", b""))
        ):
            folders.add(file.parent)
    return ((file, splits[file], load(file)) for file in files if file.parent in folders)


def _add_splits_of_names(
    files: Iterator[tuple[Path, str | None, Any]], source: Path
) -> Iterator[tuple[Path, str | None, Any]]:
    """Give each file the split that its name says, if it says one, as instances_val.json does."""
    for file, split, content in files:
        yield file, (file != source and layout.parse_split(file.stem)) or split, content


def _read_listed_classes(file: Path, source: Path) -> list[Category]:
    """Read the list of classes, such as classes.txt, that is nearest to an annotation file."""
    lists = layout.find_nearest([file], source, 1, layout.is_names_file)
    names = layout.read_names(lists[0]) if lists else []
    if lists and lists[0].name == "labels.txt":  # labelme's own list starts with two non-classes
        names = [name for name in names if name not in ("__ignore__", "_background_")]
    return [Category(*pair) for pair in enumerate(names)]


def _find_yolo_config(files: list[Path], source: Path, names: dict[int, str] | None) -> YoloConfig:
    """Read the class names and other settings for these YOLO label files.

    They come from `source` if that is a YAML, else from the nearest YAML or list of classes, and
    else from `names`. Raise InputError if two lists disagree.
    """
    if data_yaml.is_yaml(source):
        return data_yaml.read_config(source)

    def is_wanted(file: Path) -> bool:
        return data_yaml.is_class_list(file) and not yolo.is_label_file(file)

    # Predictions often lie below an unrelated project, so only a list of their own counts.
    lists = layout.find_nearest(files, source, 1 if names else 3, is_wanted)
    first, *others = [*map(data_yaml.read_config, lists)] or [YoloConfig(names or {}, source)]
    if other := next((config for config in others if config.names != first.names), None):
        raise InputError(
            f"{first.file} and {other.file} list other classes, so an id has two meanings. Give "
            "one folder, or a data.yaml"
        )
    # A list of classes may lie nearer than the YAML, which alone tells of key points.
    yamls = layout.find_nearest(files, source, 3, lambda f: data_yaml.is_yaml(f) and is_wanted(f))
    if yamls and (yaml_config := data_yaml.read_config(yamls[0])).names == first.names:
        return yaml_config
    return first
