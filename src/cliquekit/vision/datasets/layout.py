"""Infer splits, photo locations and class lists from the names of a data set's files."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path, PurePath, PurePosixPath

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets.documents import load_lines

_SPLIT = re.compile(r"(?i)(?:.*[_-])?(train|val|test)(?:ing|id|idation)?[_-]?\d*")
_PLAIN_SPLIT = re.compile(r"(?i)(train|val|test)(ing|id|idation)?\d*")
_IMAGE_FOLDER = re.compile(r"(?i)(jpeg)?images?|imgs?|photos|frames")
_LABEL_FOLDER = re.compile(r"(?i)(annot|label|xml).*")
_OTHER_PICTURES = re.compile(r"(?i)segmentation.*|.*masks?|.*visuali[sz]ations?|runs")
_NAMES_FILE = re.compile(r"(classes|labels|labelmap)\.txt|.*\.names|_darknet\.labels")


@lru_cache(maxsize=4096)
def parse_split(name: str) -> str | None:
    """Return the split that a name such as "valid" or "instances_train2017" stands for.

    That is "train", "val" or "test", or None if it stands for none.
    """
    match = _SPLIT.fullmatch(name)
    return match and match[1].lower()


@lru_cache(maxsize=64)
def _list_split_subfolders(folder: Path, _modified: int) -> list[Path]:
    """List the subfolders that are named after a split. `_modified` is only a cache key."""
    return [child for child in folder.iterdir() if parse_split(child.name) and child.is_dir()]


def list_split_folders(folder: Path, split: str | None) -> list[Path]:
    """List the folders named after `split` in `folder`, in its parent, or in `images` of either."""
    parents = (parent / name for parent in (folder, folder.parent) for name in ("", "images"))
    folders = (
        child
        for parent in parents
        if parent.is_dir()
        for child in _list_split_subfolders(parent, parent.stat().st_mtime_ns)
    )
    return [candidate for candidate in folders if parse_split(candidate.name) == split]


def is_image_folder(name: str) -> bool:
    """Return whether a folder's name, such as "images" or "train", suggests that it has photos."""
    return bool(_IMAGE_FOLDER.fullmatch(name) or parse_split(name))


def is_label_folder(name: str) -> bool:
    """Return whether a folder's name, such as "labels", suggests that it has annotations."""
    return bool(_LABEL_FOLDER.fullmatch(name))


def is_in_mask_folder(photo: Path, root: Path) -> bool:
    """Return whether a picture lies in a folder below `root` that is named for masks or plots."""
    folders = photo.relative_to(root).parent.parts if photo.is_relative_to(root) else ()
    return any(map(_OTHER_PICTURES.fullmatch, folders))


@lru_cache(maxsize=4096)
def list_distinctive_folders(folder: PurePath) -> tuple[str, ...]:
    """List a path's folder names, innermost first, in a form that a photo and its labels share.

    Names such as "images" and "labels" are left out, and splits are normalised ("valid" to "val").
    """
    names = (
        n for n in folder.parts[::-1] if not (_IMAGE_FOLDER.fullmatch(n) or is_label_folder(n))
    )
    return tuple(parse_split(name) or name for name in names)


def guess_photo_path(annotation_file: Path, name: str, split: str | None) -> Path:
    """Guess the path of the photo that an annotation file calls `name`.

    It is taken to lie beside the file, in a folder for its split if no folder names that already.
    Folders such as `images` are not added, since pairing ignores them.
    """
    stated_path = PurePosixPath(name.replace("\\", "/"))
    has_split_folder = split is None or split in map(
        parse_split, (*annotation_file.parts[-3:-1], *stated_path.parent.parts)
    )
    return Path(
        os.path.normpath(
            annotation_file.parent / ("" if has_split_folder else str(split)) / stated_path
        )
    )


def swap_folder(folder: Path, old: str, new: str) -> Path:
    """Replace the last folder named `old` in a path, as YOLO does from `images` to `labels`."""
    parts = [*Path(os.path.normpath(folder)).parts]
    if old in parts:
        parts[-1 - parts[::-1].index(old)] = new
    return Path(*parts)


def assign_splits(files: list[Path], source: Path) -> dict[Path, str | None]:
    """Return the split of each file below `source`, or None where nothing says.

    The file's folders decide first, then a list of images such as train.txt, and then the name of
    `source` itself.
    """
    root = source if source.is_dir() else source.parent
    split_of_name = _read_split_lists([*files, *sorted(root.parent.glob("ImageSets/Main/*.txt"))])
    outer_split = _find_outer_split(source)
    # A name such as "flight_test" counts as a split only if a folder names another split too,
    # and only if the file's path has no plain name such as "test".
    folders = {file.parent for file in files}
    has_several_splits = (
        len({parse_split(n) for f in folders for n in f.relative_to(root).parts} - {None}) > 1
    )

    def find_split(file: Path) -> str | None:
        parts = file.relative_to(root).parent.parts
        plain_names = [*filter(_PLAIN_SPLIT.fullmatch, parts)]
        if names := plain_names or [
            name for name in parts if has_several_splits and parse_split(name)
        ]:
            return parse_split(names[-1])
        keys = ("/".join([*parts[start:], file.stem]) for start in range(len(parts) + 1))
        return next(filter(None, map(split_of_name.get, keys)), outer_split)

    return {file: find_split(file) for file in files}


def _find_outer_split(source: Path) -> str | None:
    """Return the split that `source` or its parent folder is named after, or None.

    The name counts only if another split lies beside it, or if it starts with COCO's "instances_".
    """
    for path in (source, source.parent):
        if split := parse_split(path.stem):
            with suppress(OSError):
                sibling_splits = {parse_split(other.stem) for other in path.parent.iterdir()}
                if sibling_splits - {None, split} or path.name.startswith("instances_"):
                    return split
    return None


def _read_split_lists(files: Iterable[Path]) -> dict[str, str]:
    """Read lists of images such as train.txt, and return the split of each image by its name.

    An image in several lists gets the first of train, val, test and trainval that has it.
    """
    order, by_line = ("trainval", "test", "valid", "val", "train"), {}
    by_name = {}  # for lines that are whole paths
    lists = (
        file
        for file in files
        if file.suffix == ".txt" and file.stem in order
        if file.parent.name not in ("Segmentation", "Layout", "Action")  # in VOC
    )
    for file in sorted(lists, key=lambda file: order.index(file.stem)):
        with suppress(InputError):
            for line in load_lines(file):
                name, split = PurePosixPath(line.replace("\\", "/")), parse_split(file.stem)
                by_line[line] = by_name[name.name] = split or "train"
                for start in range(len(name.parts)):
                    by_name["/".join([*name.parts[start:-1], name.stem])] = split or "train"
    return by_name | by_line


def is_names_file(path: Path) -> bool:
    """Return whether a file's name, such as classes.txt, marks it as a list of class names."""
    return bool(_NAMES_FILE.fullmatch(path.name))


def read_names(path: Path) -> list[str]:
    """Read one class name from each line of a file.

    From CVAT's labelmap.txt, the colours and the class "background" are dropped.
    """
    lines = [*filter(None, load_lines(path))]
    if path.name != "labelmap.txt" or not any(":" in line for line in lines):
        return lines
    names = (line.rsplit(":", 3)[0] for line in lines if not line.startswith("#"))
    return [name for name in names if name != "background"]


def find_nearest(
    files: Iterable[Path], source: Path, n_above: int, is_wanted: Callable[[Path], bool]
) -> list[Path]:
    """Find the nearest file that `is_wanted` for each of `files`, and list those without repeats.

    The search goes upwards from a file's folder, as far as `source` or for `n_above` folders,
    whichever is further.
    """

    @cache
    def find_in(folder: Path) -> Path | None:
        with suppress(OSError):
            children = sorted(
                folder.iterdir(), key=lambda f: (f.stem != "data", f.suffix != ".yaml", f)
            )
            return next((file for file in children if is_wanted(file) and file.is_file()), None)
        return None

    def search_upwards(folder: Path) -> Path | None:
        folders = enumerate([folder, *folder.parents])
        parents = (parent for n, parent in folders if n <= n_above or parent.is_relative_to(source))
        return next(filter(None, map(find_in, parents)), None)

    return [
        *dict.fromkeys(filter(None, map(search_upwards, dict.fromkeys(f.parent for f in files))))
    ]
