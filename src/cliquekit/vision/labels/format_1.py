"""Migrate a result.json of format 1 to the current format. No other module knows format 1."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from cliquekit.vision.labels.ownership import hash_labels, is_edited, stamp_checksum
from cliquekit.vision.labels.records import (
    INTERRUPTED,
    EditorState,
    LabelledImage,
    Labels,
    locate_image,
)
from cliquekit.vision.labels.resizing import transform_boxes
from cliquekit.vision.media import file_search, stacks, video
from cliquekit.vision.media.display import Display
from cliquekit.vision.media.images import REVISED, hash_content
from cliquekit.vision.media.photos import UnreadableError


def migrate_labels(labels: Labels) -> Labels:
    """Fill in the fields that format 1 lacked, in place, in labels that were just read.

    They are each box's author, the classes that each image was searched for, the checksums and the
    editor's state.
    """
    old_settings: Any = labels.settings
    is_from_editor, unsought_names = (
        old_settings.pop("from_editor", False),
        old_settings.pop("unsought", ()),
    )
    labels.editor = EditorState(tuple(old_settings.pop("saved_edits", ())))
    old_settings.pop("listed", None)
    labels.labelled_by = (
        "detect" if "cuts" in old_settings else "discover" if "recipe" in old_settings else None
    )
    was_edited, is_any_done = is_edited(labels), any(image.done for image in labels.images)
    is_partial = is_from_editor or any(entry.reason == INTERRUPTED for entry in labels.skipped)
    searched_classes = [
        n for n, name in enumerate(labels.names) if not (is_partial or name in unsought_names)
    ]
    hash_once = cache(hash_content)
    for index, image in enumerate(labels.images):
        image.searched_for = tuple(searched_classes)
        for box in image.boxes:
            if box.checked and box.score == 1:
                box.author = "person"
            elif old_settings.get("rounds") and is_any_done and not box.checked:
                box.author = "own detector"
        path = locate_image(labels, image).path
        with suppress(OSError):  # a video that has moved is migrated when it is found again
            if path and file_search.is_video(path) and hash_once(path) == image.content + REVISED:
                image = adapt_to_current_decoder(image, path) or image
        # Format 1 had one checksum for all images, so an edit from outside may be in any of
        # them. In that case no image gets a checksum, which would vouch for its boxes.
        labels.images[index] = image if was_edited and not is_from_editor else stamp_checksum(image)
    if not was_edited:
        labels.checksum = hash_labels(labels)
    return labels


def adapt_to_current_decoder(image: LabelledImage, path: Path) -> LabelledImage | None:
    """Adapt an image that the first release labelled to the way its file is decoded now.

    Such an image's `content` lacks the suffix `REVISED`. That release neither mirrored nor
    stretched a video, and read a TIFF's first image even if that was a thumbnail. Return None if
    the boxes cannot be adapted.
    """
    updated_image = replace(image, content=image.content + REVISED)
    if not file_search.is_video(path):
        return None if stacks.find_first_page(path) > 0 else updated_image
    if (display := _read_display(path, image.content)) is None:
        return None
    is_upright = display.degrees % 180 == 0
    width, height = image.size
    size = (
        (display.stretch_width(width), height)
        if is_upright
        else (width, display.stretch_width(height))
    )
    mirroring = 4 if is_upright else 2  # the EXIF orientation that mirrors it
    return transform_boxes(updated_image, size, mirroring if display.is_mirrored else 1)


@cache
def _read_display(path: Path, _content: str) -> Display | None:
    """Read how a player rotates, mirrors and stretches a video, and warn that boxes will move.

    Return None if the video is unreadable, or its rotation is no multiple of 90 degrees. `_content`
    is only part of the cache key, so that a changed file is read again.
    """
    with suppress(UnreadableError):
        if (display := video.read_first_display(path)).degrees % 90 == 0:
            warnings.warn(
                f"{path} was labelled as it is stored, and not as a player shows it. Its boxes "
                "are mirrored or stretched to fit",
                stacklevel=2,
            )
            return display
    return None
