"""Pairing a data set's images with photos, and fitting their boxes to those photos."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePath

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets.fields import RELATIVE_SIZE, UNSTATED_SIZE
from cliquekit.vision.labels.records import LabelledImage
from cliquekit.vision.labels.resizing import SWAPS_AXES, fits_within, has_same_shape, move_boxes
from cliquekit.vision.media import photos

SLACK = 0.05  # of the image's side, by which a box drawn by hand may stick out


class Faults(defaultdict[str, list[str]]):
    """What is untidy in a data set, and where. Each kind of fault gives one warning."""

    def __init__(self) -> None:
        super().__init__(list)

    def warn(self) -> None:
        for fault, places in self.items():
            warnings.warn(f"{fault}: {listed(places)}", stacklevel=3)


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


def pair_images(
    paths: Sequence[PurePath], images: Sequence[LabelledImage]
) -> dict[int, LabelledImage]:
    """Find the image of each path, by stem. Among equal stems, the folders' names decide."""
    places_of_stem = defaultdict(list)
    for place, path in enumerate(paths):
        places_of_stem[_composed(path).stem].append(place)
    claims = defaultdict(list)
    for image in images:
        stated = PurePath(image.path or "")
        if places := places_of_stem.get(_composed(stated).stem):
            best = _most_similar(stated, [paths[place] for place in places])
            claims[places[best]].append((stated, image))
    return {
        place: options[_most_similar(paths[place], [stated for stated, _ in options])][1]
        for place, options in claims.items()
    }


def _composed(path: PurePath) -> PurePath:
    """macOS may store an accent apart from its letter."""
    return PurePath(unicodedata.normalize("NFC", str(path)))


def _most_similar(path: PurePath, options: list[PurePath]) -> int:
    path = _composed(path)

    def similarity(option: PurePath) -> tuple[int, int]:
        """How many folders above the file agree in a row, then how many names agree at all."""
        agreements = map(str.__eq__, path.parent.parts[::-1], option.parent.parts[::-1])
        return sum(takewhile(bool, agreements)), len(set(path.parts) & set(option.parts))

    shared = [similarity(_composed(option)) for option in options]
    best = [index for index, count in enumerate(shared) if count == max(shared)]
    if len(best) > 1:
        raise InputError(
            f"{path} could belong with {options[best[0]]} or with {options[best[1]]}. Give "
            "annotations and images in folders of the same names, or unique file names"
        )
    return best[0]
