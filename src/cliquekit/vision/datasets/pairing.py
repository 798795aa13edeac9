"""Pairing a data set's images with photos, and fitting their boxes to those photos."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePath
from urllib.parse import unquote

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets import layout
from cliquekit.vision.datasets.fields import RELATIVE_SIZE, UNSTATED_SIZE
from cliquekit.vision.datasets.reading import Annotations
from cliquekit.vision.labels.records import LabelledImage
from cliquekit.vision.labels.resizing import SWAPS_AXES, fits_within, has_same_shape, move_boxes
from cliquekit.vision.media import finding, photos

_SPLITS = ("train", "val", "test")
SLACK = 0.05  # of the image's side, by which a box drawn by hand may stick out


class Faults(defaultdict[str, list[str]]):
    """What is untidy in a data set, and where. Each kind of fault gives one warning."""

    def __init__(self) -> None:
        super().__init__(list)

    def warn(self) -> None:
        for fault, places in self.items():
            warnings.warn(f"{fault}: {listed(places)}", stacklevel=3)

    def add_broken(self, image: LabelledImage) -> None:
        """Note the boxes of an image that its reader could not use."""
        for each in image.findings:
            if each["kind"] == "broken" and "state" not in each:
                self["broken boxes"].append(each.get("reason", ""))


def fit_to_photo(
    image: LabelledImage, photo: Path | None, size: tuple[int, int], faults: Faults
) -> LabelledImage:
    """Move an image's boxes from the size that its annotation states to its photo's `size`."""
    if image.size in (UNSTATED_SIZE, size):
        return replace(image, width=size[0], height=size[1])
    if image.size == RELATIVE_SIZE:
        return move_boxes(image, size)
    place = str(photo or image.path)
    if has_same_shape(image.size, size):
        faults["labelled at another size, so their boxes are scaled to fit"].append(place)
        return move_boxes(image, size)
    orientation = photos.read_orientation(photo) if photo else 1
    is_unturned = orientation in SWAPS_AXES and has_same_shape(image.size, size[::-1])
    # Some tools state the stored size, but show the photo upright. Their boxes then stick out.
    if is_unturned and fits_within(image, image.size, SLACK):
        faults["labelled before their rotation, so their boxes are turned to fit"].append(place)
        return move_boxes(image, size, orientation)
    faults["labelled in another shape or orientation, so check their boxes"].append(place)
    return replace(image, width=size[0], height=size[1])


def find_photos(dataset: Annotations) -> list[Path]:
    """List the photos in a data set, beside its annotations, and in YOLO's twin folders."""
    home = dataset.given if dataset.given.is_dir() else dataset.given.parent
    stated = {Path(image.path or "").parent for image in dataset.images}
    folders = {layout.swap_folder(each, "labels", "images") for each in stated}
    if "coco" in dataset.attributes or "cvat" in dataset.attributes:
        folders = set()  # their paths may be another machine's
    for inner in (home, home.parent):
        if layout.is_label_folder(inner.name):
            folders |= {
                each for each in inner.parent.iterdir() if layout.is_image_folder(each.name)
            }
    folders |= set() if dataset.photos else {home}
    outermost = (each for each in folders if each.is_dir() and folders.isdisjoint(each.parents))
    below = (file for each in outermost for file in finding.files_below(each, skip_exports=True))
    stated_files = (Path(image.path or "") for image in dataset.images)
    files = {*dataset.photos, *filter(finding.is_photo, below)}
    files |= (named := {file for file in stated_files if finding.is_photo(file) and file.is_file()})
    # Masks have their photos' stems too, but lie elsewhere.
    usual = {file for file in files if layout.is_image_folder(file.parent.name)}
    usual -= {file for file in usual if layout.is_mask(file, home)}
    stems = {file.stem for file in usual}
    return sorted(
        file
        for file in files
        if file in usual
        or file in named
        or file.stem not in stems
        or (not layout.is_mask(file, home) and any(map(layout.is_image_folder, file.parts[-4:-1])))
    )


def pair_images(
    paths: Sequence[PurePath], images: Sequence[LabelledImage], *, within_splits: bool = False
) -> dict[int, LabelledImage]:
    """Find the image of each path, by stem. Among equal stems, the folders' names decide.

    With `within_splits`, an image of one split's folder takes no path in another's.
    """
    own = [*map(_composed, paths)]
    places_of_stem, claims = defaultdict(list), defaultdict(list)
    for place, path in enumerate(own):
        places_of_stem[path.stem].append(place)
    for image in images:
        stated = _composed(PurePath(image.path or ""))
        if stated.stem not in places_of_stem:  # Label Studio writes a space as %20
            stated = _composed(stated.parent / PurePath(unquote(stated.name)).name)
        claims[stated.stem].append((stated, image))
    folders = {*map(_get_folder, own)} - {None, *_SPLITS}

    def may_pair(stated: PurePath, path: PurePath) -> bool:
        """Where photos lie in a folder of an image's own folder's name, no other can be meant."""
        folder, other = _get_folder(stated), _get_folder(path)
        crosses_splits = within_splits and folder in _SPLITS and other in _SPLITS
        return folder == other or not (folder in folders or crosses_splits)

    paired: dict[int, LabelledImage] = {}
    for stem, namesakes in claims.items():
        options = {place: own[place] for place in places_of_stem.get(stem, ())}
        paired |= _pair_namesakes(options, namesakes, may_pair) if options else {}
    return paired


def _get_folder(path: PurePath) -> str | None:
    return next(iter(layout.list_telling_names(path.parent)), None)


def _pair_namesakes(
    paths: dict[int, PurePath],
    images: list[tuple[PurePath, LabelledImage]],
    may_pair: Callable[[PurePath, PurePath], bool],
) -> dict[int, LabelledImage]:
    """Pair those that alone share their folders, by the surest evidence first, and then loosely."""
    paired: dict[int, LabelledImage] = {}
    depths = range(max(len(path.parts) for path in paths.values()), 0, -1)
    keys: list[Callable[[PurePath], object]] = [
        str,
        *(partial(_get_inner_names, depth) for depth in depths),
        *(partial(_get_outer_names, depth) for depth in depths),
    ]
    for get_key in () if len(paths) == len(images) == 1 else keys:
        groups = defaultdict[object, tuple[list[int], list[int]]](lambda: ([], []))
        for side, entries in enumerate((paths.items(), enumerate(p for p, _ in images))):
            for key, path in entries:
                groups[get_key(path)][side].append(key)
        pairs = ((a[0], b[0]) for a, b in groups.values() if len(a) == len(b) == 1)
        sure = {place: n for place, n in pairs if may_pair(images[n][0], paths[place])}
        paired |= {place: images[n][1] for place, n in sure.items()}
        paths, taken = {k: v for k, v in paths.items() if k not in sure}, {*sure.values()}
        images = [each for n, each in enumerate(images) if n not in taken]
    claims = defaultdict(list)
    for stated, image in images:
        if places := [place for place, path in paths.items() if may_pair(stated, path)]:
            best = _most_similar(stated, [paths[place] for place in places])
            claims[places[best]].append((stated, image))
    return paired | {
        place: options[_most_similar(paths[place], [stated for stated, _ in options])][1]
        for place, options in claims.items()
    }


def _get_inner_names(depth: int, path: PurePath) -> tuple[str, ...]:
    return layout.list_telling_names(path.parent)[:depth]


def _get_outer_names(depth: int, path: PurePath) -> tuple[str, ...]:
    return path.parts[:-1][:depth]


def _composed(path: PurePath) -> PurePath:
    """macOS may store an accent apart from its letter."""
    return PurePath(unicodedata.normalize("NFC", str(path)))


def _most_similar(path: PurePath, options: list[PurePath]) -> int:
    if len(options) == 1:
        return 0

    def similarity(option: PurePath) -> tuple[int, int]:
        """How many folders above the file agree in a row, then how many names agree at all."""
        agreements = map(str.__eq__, path.parent.parts[::-1], option.parent.parts[::-1])
        return sum(takewhile(bool, agreements)), len(set(path.parts) & set(option.parts))

    shared = [similarity(option) for option in options]
    most = max(shared)
    best = [index for index, count in enumerate(shared) if count == most]
    if len(best) > 1:
        raise InputError(
            f"{path} could belong with {options[best[0]]} or with {options[best[1]]}. Give "
            "annotations and images in folders of the same names, unique file names, or one --split"
        )
    return best[0]
