"""Carrying an earlier result, with its corrections, into a new run."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePosixPath

from cliquekit._io.hashing import file_hash
from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.media import Identity, Picture
from cliquekit.vision.result import Discovery, LabelledImage, picture_of

Entry = tuple[Picture, LabelledImage | None]
"""None stands for a picture that has no boxes yet."""

_MAX_EXEMPLARS = 50


def merged(kept: Discovery | None, pictures: Sequence[Picture]) -> list[Entry]:
    """List the earlier images, then the new ones.

    A photo that was moved or renamed keeps its boxes. One whose content changed loses them.
    """
    given = {picture.identity for picture in pictures}
    copies: dict[Identity, list[LabelledImage]] = defaultdict(list)
    entries: list[Entry] = []
    for picture, image, content_now in _earlier(kept) if kept else ():
        copies[picture.identity].append(image)
        if content_now != picture.content and picture.identity in given:
            continue  # it has moved, and gets its boxes back below
        if content_now in (picture.content, None):
            entries.append((picture, _copy(image)))
        else:
            warnings.warn(f"{picture} has changed, so its earlier boxes are dropped", stacklevel=2)
    listed = {picture for picture, _ in entries if picture.path}
    for picture in (picture for picture in pictures if picture not in listed):
        known = max(copies[picture.identity], key=partial(_claim, picture), default=None)
        entries.append((picture, known and _copy(known)))
    return entries


def _earlier(kept: Discovery) -> Iterator[tuple[Picture, LabelledImage, str | None]]:
    """Yield each image with the hash of the file that is at its path now, if there is one."""
    hash_of = cache(file_hash)  # a video is hashed once
    for image in kept.images:
        picture = picture_of(kept, image)
        content_now = hash_of(picture.path) if picture.path and picture.path.is_file() else None
        # A result that another program wrote has no hashes.
        yield replace(picture, content=picture.content or content_now or ""), image, content_now


def _claim(picture: Picture, image: LabelledImage) -> tuple[bool, bool]:
    """Of several copies of a photo, the one of the same name has the say, then a reviewed one."""
    name = PurePosixPath(image.path or "").name
    return picture.path is not None and picture.path.name == name, image.reviewed


def exemplars(
    entries: Sequence[Entry], number: int, extractor: Extractor
) -> list[tuple[Picture, Floats]]:
    """Pick kept boxes of an object, reviewed ones first, in images that are still to hand."""
    shown: list[tuple[Picture, Floats]] = []
    boxed = [(picture, image) for picture, image in entries if image]
    for picture, image in sorted(boxed, key=lambda entry: not entry[1].reviewed):
        box = next((box for box in image.boxes_of(number) if box.present), None)
        if box and len(shown) < _MAX_EXEMPLARS and is_to_hand(picture, extractor):
            shown.append((picture, boxes.from_pixels([box.xyxy], image.width, image.height)[0]))
    return shown


def is_to_hand(picture: Picture, extractor: Extractor) -> bool:
    exists = picture.pixels is not None or (picture.path is not None and picture.path.exists())
    return exists or extractor.has_outputs(picture)


def _copy(image: LabelledImage) -> LabelledImage:
    return replace(
        image, boxes=[*map(copy, image.boxes)], alternatives=[*map(copy, image.alternatives)]
    )
