"""What the names of a data set's folders and files say: splits, photos and lists of classes."""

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
    """Return the split that a name such as "valid" or "instances_train2017" stands for."""
    match = _SPLIT.fullmatch(name)
    return match and match[1].lower()


@lru_cache(maxsize=64)
def _list_folders(folder: Path, _modified: int) -> list[Path]:
    return [each for each in folder.iterdir() if parse_split(each.name) and each.is_dir()]


def list_split_folders(near: Path, split: str | None) -> list[Path]:
    """List the folders of a split that lie in a folder or beside it, or in `images` there."""
    homes = (home / name for home in (near, near.parent) for name in ("", "images"))
    folders = (
        f for home in homes if home.is_dir() for f in _list_folders(home, home.stat().st_mtime_ns)
    )
    return [each for each in folders if parse_split(each.name) == split]


def is_image_folder(name: str) -> bool:
    return bool(_IMAGE_FOLDER.fullmatch(name) or parse_split(name))


def is_label_folder(name: str) -> bool:
    return bool(_LABEL_FOLDER.fullmatch(name))


def is_mask(photo: Path, home: Path) -> bool:
    """Whether a picture below `home` lies in a folder of masks or plots."""
    folders = photo.relative_to(home).parent.parts if photo.is_relative_to(home) else ()
    return any(map(_OTHER_PICTURES.fullmatch, folders))


@lru_cache(maxsize=4096)
def list_telling_names(folder: PurePath) -> tuple[str, ...]:
    """List a folder's names from the innermost, as a photo and its labels have them alike."""
    names = (
        n for n in folder.parts[::-1] if not (_IMAGE_FOLDER.fullmatch(n) or is_label_folder(n))
    )
    return tuple(parse_split(name) or name for name in names)


def guess_photo(file: Path, name: str, split: str | None) -> Path:
    """Return where the photo would lie that a file names, apart from folders such as `images`."""
    stated = PurePosixPath(name.replace("\\", "/"))
    is_told = split is None or split in map(parse_split, (*file.parts[-3:-1], *stated.parent.parts))
    return Path(os.path.normpath(file.parent / ("" if is_told else str(split)) / stated))


def swap_folder(folder: Path, old: str, new: str) -> Path:
    """Replace the last `old` of a path, as YOLO does to get from `images` to `labels`."""
    parts = [*Path(os.path.normpath(folder)).parts]
    if old in parts:
        parts[-1 - parts[::-1].index(old)] = new
    return Path(*parts)


def assign_splits(files: list[Path], given: Path) -> dict[Path, str | None]:
    """Give each file below `given` the split that its folder, its name or a list of images says."""
    home = given if given.is_dir() else given.parent
    listed = _read_lists([*files, *sorted(home.parent.glob("ImageSets/Main/*.txt"))])
    outer = _find_outer_split(given)
    # A name such as "flight_test" counts only beside another split's, and after a plain one.
    folders = {file.parent for file in files}
    is_split = (
        len({parse_split(n) for f in folders for n in f.relative_to(home).parts} - {None}) > 1
    )

    def find_split(file: Path) -> str | None:
        below = file.relative_to(home).parent.parts
        plain = [*filter(_PLAIN_SPLIT.fullmatch, below)]
        if names := plain or [name for name in below if is_split and parse_split(name)]:
            return parse_split(names[-1])
        keys = ("/".join([*below[start:], file.stem]) for start in range(len(below) + 1))
        return next(filter(None, map(listed.get, keys)), outer)

    return {file: find_split(file) for file in files}


def _find_outer_split(given: Path) -> str | None:
    """Return the split that the given path itself is, if another lies beside it."""
    for each in (given, given.parent):
        if split := parse_split(each.stem):
            with suppress(OSError):
                others = {parse_split(other.stem) for other in each.parent.iterdir()}
                if others - {None, split} or each.name.startswith("instances_"):
                    return split
    return None


def _read_lists(files: Iterable[Path]) -> dict[str, str]:
    """Read train.txt and the like. An image that several list goes with the last of these."""
    order, listed = ("trainval", "test", "valid", "val", "train"), {}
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
                listed[line] = by_name[name.name] = split or "train"
                for start in range(len(name.parts)):
                    by_name["/".join([*name.parts[start:-1], name.stem])] = split or "train"
    return by_name | listed


def is_names_file(path: Path) -> bool:
    return bool(_NAMES_FILE.fullmatch(path.name))


def read_names(path: Path) -> list[str]:
    """Read a class's name from each line. CVAT's labelmap.txt has colours and a background too."""
    lines = [*filter(None, load_lines(path))]
    if path.name != "labelmap.txt" or not any(":" in line for line in lines):
        return lines
    names = (line.rsplit(":", 3)[0] for line in lines if not line.startswith("#"))
    return [name for name in names if name != "background"]


def find_nearest(
    files: Iterable[Path], given: Path, n_above: int, is_wanted: Callable[[Path], bool]
) -> list[Path]:
    """List the wanted file nearest to each of `files`: up to `given`, or `n_above` folders up."""

    @cache
    def find_in(folder: Path) -> Path | None:
        with suppress(OSError):
            own = sorted(folder.iterdir(), key=lambda f: (f.stem != "data", f.suffix != ".yaml", f))
            return next((file for file in own if is_wanted(file) and file.is_file()), None)
        return None

    def search(folder: Path) -> Path | None:
        folders = enumerate([folder, *folder.parents])
        near = (each for n, each in folders if n <= n_above or each.is_relative_to(given))
        return next(filter(None, map(find_in, near)), None)

    return [*dict.fromkeys(filter(None, map(search, dict.fromkeys(f.parent for f in files))))]
