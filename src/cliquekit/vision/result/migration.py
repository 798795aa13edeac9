"""Migrating a result of version 0.1.0 to the images as they decode now.

That version neither mirrored nor stretched a video, and read a TIFF's first image only.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from cliquekit._io.hashing import file_hash
from cliquekit.vision.labels import (
    Box,
    LabelledCollection,
    LabelledImage,
    checksum_of,
    is_edited,
    ref_of,
)
from cliquekit.vision.media import finding, stacks, video
from cliquekit.vision.media.display import Display
from cliquekit.vision.media.images import REVISED, ImageRef, is_revised

_Found = TypeVar("_Found", bound=LabelledCollection)


def migrated(found: _Found, given: Sequence[ImageRef] = ()) -> _Found:
    """Move the boxes of videos along with their pixels. A video that moved may be `given`."""
    file_of, hash_of = _locator(found, given), cache(file_hash)

    @cache
    def display_for(path: Path, content: str) -> Display | None:
        if not (finding.is_video(path) and is_revised(path) and hash_of(path) == content):
            return None
        if (display := video.first_display(path)).degrees % 90:
            return None  # its content stays the old one, so it counts as changed
        warnings.warn(
            f"{path} was labelled as it is stored, and not as a player shows it. Its boxes are "
            "mirrored or stretched to fit",
            stacklevel=4,
        )
        return display

    def carried(image: LabelledImage) -> LabelledImage:
        path = None if image.frame is None else file_of(image)
        display = display_for(path, image.content) if path else None
        return _as_displayed(image, display) if display else image

    return _with_images(found, [*map(carried, found.images)])


def ready_to_keep(found: _Found, given: Sequence[ImageRef]) -> _Found:
    """Also let a deep photo, and the first page of a stack, be known as the image that it was."""
    file_of = _locator(found, given)

    def carried(image: LabelledImage) -> LabelledImage:
        path = file_of(image) if image.frame is None else None
        if path is None or stacks.first_place(path) > 0:  # those boxes were in a thumbnail
            return image
        if is_revised(path) and file_hash(path) == image.content:
            image = replace(image, content=image.content + REVISED)
        return replace(image, frame=0) if stacks.count_pages(path) > 1 else image

    return migrated(_with_images(found, [*map(carried, found.images)]), given)


def _locator(
    found: LabelledCollection, given: Sequence[ImageRef]
) -> Callable[[LabelledImage], Path | None]:
    paths = {ref.content.removesuffix(REVISED): ref.path for ref in given}
    return lambda image: paths.get(image.content) or ref_of(found, image).path


def _with_images(found: _Found, images: list[LabelledImage]) -> _Found:
    if images == found.images:
        return found
    carried = replace(found, images=images)
    if not is_edited(found):
        carried.checksum = checksum_of(carried)
    return carried


def _as_displayed(image: LabelledImage, display: Display) -> LabelledImage:
    old_size = (image.width, image.height)
    across = display.degrees // 90 % 2  # the axis on which the stored width lies
    down = 1 - across
    size = list(old_size)
    size[across] = display.width_for(old_size[across])

    def moved(box: Box) -> Box:
        xyxy = list(box.xyxy)
        xyxy[across::2] = (x * size[across] / old_size[across] for x in xyxy[across::2])
        if display.is_mirrored:
            xyxy[down::2] = (size[down] - y for y in reversed(xyxy[down::2]))
        return replace(box, xyxy=tuple(round(value, 2) for value in xyxy))

    return replace(
        image,
        width=size[0],
        height=size[1],
        boxes=[*map(moved, image.boxes)],
        alternatives=[*map(moved, image.alternatives)],
        content=image.content + REVISED,
    )
