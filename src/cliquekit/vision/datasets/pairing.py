"""Pair a data set's annotated images with photos, and fit their boxes to those photos."""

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
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets import layout
from cliquekit.vision.datasets.formats.fields import RELATIVE_SIZE, UNSTATED_SIZE
from cliquekit.vision.datasets.reading import Annotations
from cliquekit.vision.labels.records import LabelledImage
from cliquekit.vision.labels.resizing import (
    SWAPS_AXES,
    fits_within,
    has_same_aspect_ratio,
    transform_boxes,
)
from cliquekit.vision.media import file_search, photos

_SPLITS = ("train", "val", "test")
MAX_OVERHANG = 0.05  # how far a hand-drawn box may stick out of its image, as a share of the side


class Faults(defaultdict[str, list[str]]):
    """Collects a data set's faults: for each description of a fault, the files that have it."""

    def __init__(self) -> None:
        super().__init__(list)

    def warn(self) -> None:
        """Give one warning for each kind of fault, listing where it occurs."""
        for fault, places in self.items():
            warnings.warn(f"{fault}: {join_quoted_names(places)}", stacklevel=3)

    def add_broken_boxes(self, image: LabelledImage) -> None:
        """Record the boxes of an image that could not be read, which its findings list."""
        for entry in image.findings:
            if entry["kind"] == "broken" and "state" not in entry:
                self["broken boxes"].append(entry.get("reason", ""))


def fit_to_photo(
    image: LabelledImage, photo: Path | None, size: tuple[int, int], faults: Faults
) -> LabelledImage:
    """Return the image at its photo's real `size`, with the boxes scaled or rotated to fit.

    A mismatch with the size that the annotation states is recorded in `faults`.
    """
    if image.size in (UNSTATED_SIZE, size):
        return replace(image, width=size[0], height=size[1])
    if image.size == RELATIVE_SIZE:
        return transform_boxes(image, size)
    path = str(photo or image.path)
    if has_same_aspect_ratio(image.size, size):
        faults["labelled at another size, so their boxes are scaled to fit"].append(path)
        return transform_boxes(image, size)
    orientation = photos.read_orientation(photo) if photo else 1
    is_size_before_rotation = orientation in SWAPS_AXES and has_same_aspect_ratio(
        image.size, size[::-1]
    )
    # Some tools state the size before the EXIF rotation, but show the photo upright. Their boxes
    # are right already, and are recognised by sticking out of the stated size.
    if is_size_before_rotation and fits_within(image, image.size, MAX_OVERHANG):
        faults["labelled before their rotation, so their boxes are turned to fit"].append(path)
        return transform_boxes(image, size, orientation)
    faults["labelled in another shape or orientation, so check their boxes"].append(path)
    return replace(image, width=size[0], height=size[1])


def find_photos(dataset: Annotations) -> list[Path]:
    """Search for a data set's photos, and return their sorted paths.

    They may lie in the data set's folder, in a folder of images beside its annotations, or where
    YOLO's `labels` is `images`. Masks that share a photo's stem are left out.
    """
    root = dataset.source if dataset.source.is_dir() else dataset.source.parent
    stated_folders = {Path(image.path or "").parent for image in dataset.images}
    folders = {layout.swap_folder(folder, "labels", "images") for folder in stated_folders}
    if "coco" in dataset.attributes or "cvat" in dataset.attributes:
        folders = set()  # their paths may be another machine's
    for inner in (root, root.parent):
        if layout.is_label_folder(inner.name):
            folders |= {
                child for child in inner.parent.iterdir() if layout.is_image_folder(child.name)
            }
    folders |= set() if dataset.photos else {root}
    outermost = (
        folder for folder in folders if folder.is_dir() and folders.isdisjoint(folder.parents)
    )
    files_in_folders = (
        file for folder in outermost for file in file_search.walk_files(folder, skip_exports=True)
    )
    stated_files = (Path(image.path or "") for image in dataset.images)
    files = {*dataset.photos, *filter(file_search.is_photo, files_in_folders)}
    files |= (
        named_photos := {
            file for file in stated_files if file_search.is_photo(file) and file.is_file()
        }
    )
    # A mask has the same stem as its photo, so prefer the files in the usual folders of photos.
    usual_photos = {file for file in files if layout.is_image_folder(file.parent.name)}
    usual_photos -= {file for file in usual_photos if layout.is_in_mask_folder(file, root)}
    stems = {file.stem for file in usual_photos}
    return sorted(
        file
        for file in files
        if file in usual_photos
        or file in named_photos
        or file.stem not in stems
        or (
            not layout.is_in_mask_folder(file, root)
            and any(map(layout.is_image_folder, file.parts[-4:-1]))
        )
    )


def pair_images(
    paths: Sequence[PurePath], images: Sequence[LabelledImage], *, within_splits: bool = False
) -> dict[int, LabelledImage]:
    """Match annotated images with photo paths by file stem, and key the images by path index.

    Among equal stems, the folders' names decide. With `within_splits`, an image in one split's
    folder is never matched with a path in another's.
    """
    normal_paths = [*map(_normalise_unicode, paths)]
    indices_of_stem, images_of_stem = defaultdict(list), defaultdict(list)
    for index, path in enumerate(normal_paths):
        indices_of_stem[path.stem].append(index)
    for image in images:
        stated_path = _normalise_unicode(PurePath(image.path or ""))
        if stated_path.stem not in indices_of_stem:  # Label Studio writes a space as %20
            stated_path = _normalise_unicode(
                stated_path.parent / PurePath(unquote(stated_path.name)).name
            )
        images_of_stem[stated_path.stem].append((stated_path, image))
    folders = {*map(_get_folder, normal_paths)} - {None, *_SPLITS}

    def may_pair(stated_path: PurePath, path: PurePath) -> bool:
        """Return whether an annotation at `stated_path` may belong to the photo at `path`.

        It may not if the photo is in another folder although some photos are in a folder named like
        the annotation's, or, with `within_splits`, if the two are in different splits.
        """
        folder, other = _get_folder(stated_path), _get_folder(path)
        crosses_splits = within_splits and folder in _SPLITS and other in _SPLITS
        return folder == other or not (folder in folders or crosses_splits)

    image_of_path: dict[int, LabelledImage] = {}
    for stem, namesakes in images_of_stem.items():
        candidates = {index: normal_paths[index] for index in indices_of_stem.get(stem, ())}
        image_of_path |= _pair_same_stem(candidates, namesakes, may_pair) if candidates else {}
    return image_of_path


def _get_folder(path: PurePath) -> str | None:
    """Return the innermost folder of a path that is not a generic one such as "images"."""
    return next(iter(layout.list_distinctive_folders(path.parent)), None)


def _pair_same_stem(
    paths: dict[int, PurePath],
    images: list[tuple[PurePath, LabelledImage]],
    may_pair: Callable[[PurePath, PurePath], bool],
) -> dict[int, LabelledImage]:
    """Match images with photo paths that all have one stem, and key the images by path index.

    First come the pairs that are alone in sharing their whole path, their inner folders or their
    outer folders. Each remaining image then takes the most similar path.
    """
    image_of_path: dict[int, LabelledImage] = {}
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
        unique_pairs = {index: n for index, n in pairs if may_pair(images[n][0], paths[index])}
        image_of_path |= {index: images[n][1] for index, n in unique_pairs.items()}
        paths, paired_numbers = (
            {k: v for k, v in paths.items() if k not in unique_pairs},
            {*unique_pairs.values()},
        )
        images = [entry for n, entry in enumerate(images) if n not in paired_numbers]
    claims = defaultdict(list)
    for stated_path, image in images:
        if indices := [index for index, path in paths.items() if may_pair(stated_path, path)]:
            best = _find_most_similar(stated_path, [paths[index] for index in indices])
            claims[indices[best]].append((stated_path, image))
    return image_of_path | {
        index: options[
            _find_most_similar(paths[index], [stated_path for stated_path, _ in options])
        ][1]
        for index, options in claims.items()
    }


def _get_inner_names(depth: int, path: PurePath) -> tuple[str, ...]:
    """Return the innermost `depth` folder names of a path, without generic ones like "images"."""
    return layout.list_distinctive_folders(path.parent)[:depth]


def _get_outer_names(depth: int, path: PurePath) -> tuple[str, ...]:
    """Return the first `depth` folder names of a path."""
    return path.parts[:-1][:depth]


def _normalise_unicode(path: PurePath) -> PurePath:
    """Return a path in composed Unicode, since macOS may store an accent apart from its letter."""
    return PurePath(unicodedata.normalize("NFC", str(path)))


def _find_most_similar(path: PurePath, options: list[PurePath]) -> int:
    """Return the index of the option whose folders are most like those of `path`.

    Raise InputError on a tie.
    """
    if len(options) == 1:
        return 0

    def measure_similarity(option: PurePath) -> tuple[int, int]:
        """Count the innermost folders that agree in a row, and the names that agree at all."""
        agreements = map(str.__eq__, path.parent.parts[::-1], option.parent.parts[::-1])
        return sum(takewhile(bool, agreements)), len(set(path.parts) & set(option.parts))

    similarities = [measure_similarity(option) for option in options]
    highest = max(similarities)
    best = [index for index, count in enumerate(similarities) if count == highest]
    if len(best) > 1:
        raise InputError(
            f"{path} could belong with {options[best[0]]} or with {options[best[1]]}. Give "
            "annotations and images in folders of the same names, unique file names, or one --split"
        )
    return best[0]
