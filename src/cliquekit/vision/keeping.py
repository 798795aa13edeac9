"""Carrying an earlier result, with its corrections, into a new run."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.collection import identity
from cliquekit.vision.features.extraction import Extractor, identify
from cliquekit.vision.media import Picture, UnreadableError
from cliquekit.vision.result import Discovery, LabelledImage

Entry = tuple[Picture, LabelledImage]

_MAX_EXEMPLARS = 50


def earlier_entries(kept: Discovery) -> list[Entry]:
    entries = []
    for image in kept.images:
        picture = kept.picture_of(image)
        if picture.path and not picture.content:  # a result that another program wrote
            with suppress(UnreadableError):
                picture = identify(picture.path, picture.frame)
        entries.append((picture, _copy(image)))
    return entries


def merged(earlier: Sequence[Entry], pictures: Sequence[Picture]) -> list[Entry]:
    """List the earlier images, then the new ones, which have no boxes yet.

    A photo that was moved or renamed keeps its boxes. One whose content changed loses them.
    """
    by_content = {identity(picture): image for picture, image in earlier}
    now_at = {(picture.path, picture.frame): picture for picture in pictures if picture.path}
    given = {identity(picture) for picture in pictures}
    entries = []
    for picture, image in earlier:
        successor = now_at.get((picture.path, picture.frame))
        is_gone = picture.path is None or not picture.path.exists()
        if successor and successor != picture and identity(picture) not in given:
            warnings.warn(f"{picture} has changed, so its earlier boxes are dropped", stacklevel=2)
        elif successor == picture or not (identity(picture) in given and (is_gone or successor)):
            entries.append((picture, image))
    listed = {picture for picture, _ in entries if picture.path}
    for picture in (picture for picture in pictures if picture not in listed):
        known = by_content.get(identity(picture))
        entries.append(
            (picture, _copy(known) if known else LabelledImage(None, picture.frame, 0, 0, []))
        )
    return entries


def exemplars(
    entries: Sequence[Entry], number: int, extractor: Extractor
) -> list[tuple[Picture, Floats]]:
    """Pick kept boxes that show an object, reviewed ones first, in images that are still to hand."""
    shown: list[tuple[Picture, Floats]] = []
    for picture, image in sorted(entries, key=lambda entry: not entry[1].reviewed):
        box = next((box for box in image.boxes_of(number) if box.present), None)
        if box and len(shown) < _MAX_EXEMPLARS and is_to_hand(picture, extractor):
            relative = np.array([box.xyxy]) / np.tile([image.width, image.height], 2)
            shown.append((picture, boxes.within_frame(relative)[0]))
    return shown


def is_to_hand(picture: Picture, extractor: Extractor) -> bool:
    exists = picture.pixels is not None or (picture.path is not None and picture.path.exists())
    return exists or extractor.has_outputs(picture)


def _copy(image: LabelledImage) -> LabelledImage:
    return replace(
        image, boxes=[*map(copy, image.boxes)], alternatives=[*map(copy, image.alternatives)]
    )
