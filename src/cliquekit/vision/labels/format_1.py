"""Migrating result.json from format 1. Nothing else knows that format."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from cliquekit.vision.labels.ownership import hash_labels, is_edited, seal_image
from cliquekit.vision.labels.records import (
    INTERRUPTED,
    EditorState,
    LabelledImage,
    Labels,
    locate_image,
)
from cliquekit.vision.labels.resizing import move_boxes
from cliquekit.vision.media import finding, stacks, video
from cliquekit.vision.media.display import Display
from cliquekit.vision.media.images import REVISED, hash_content
from cliquekit.vision.media.photos import UnreadableError


def migrate(labels: Labels) -> Labels:
    """Work out what format 2 states and format 1 left implicit, in labels that were just read."""
    old: Any = labels.settings
    is_from_editor, unsought = old.pop("from_editor", False), old.pop("unsought", ())
    labels.editor = EditorState(tuple(old.pop("saved_edits", ())))
    old.pop("listed", None)
    labels.labelled_by = "detect" if "cuts" in old else "discover" if "recipe" in old else None
    was_edited, is_any_done = is_edited(labels), any(image.done for image in labels.images)
    is_partial = is_from_editor or any(each.reason == INTERRUPTED for each in labels.skipped)
    searched = [n for n, name in enumerate(labels.names) if not (is_partial or name in unsought)]
    hash_once = cache(hash_content)
    for place, image in enumerate(labels.images):
        image.searched_for = tuple(searched)
        for box in image.boxes:
            if box.checked and box.score == 1:
                box.author = "person"
            elif old.get("rounds") and is_any_done and not box.checked:
                box.author = "own detector"
        path = locate_image(labels, image).path
        with suppress(OSError):  # a video that has moved is migrated when it is found again
            if path and finding.is_video(path) and hash_once(path) == image.content + REVISED:
                image = follow_decoder(image, path) or image
        # One checksum covered all images, so an edit that left no mark may be in any of them.
        labels.images[place] = image if was_edited and not is_from_editor else seal_image(image)
    if not was_edited:
        labels.checksum = hash_labels(labels)
    return labels


def follow_decoder(image: LabelledImage, path: Path) -> LabelledImage | None:
    """Fit an image whose `content` lacks `REVISED` to its file as that is decoded now.

    The first release neither mirrored nor stretched a video, and read a TIFF's first image even
    if that was a thumbnail. Return None if the boxes cannot be fitted.
    """
    revised = replace(image, content=image.content + REVISED)
    if not finding.is_video(path):
        return None if stacks.first_place(path) > 0 else revised
    if (display := _read_display(path, image.content)) is None:
        return None
    is_upright = display.degrees % 180 == 0
    width, height = image.size
    size = (display.width_for(width), height) if is_upright else (width, display.width_for(height))
    mirroring = 4 if is_upright else 2  # as an EXIF orientation
    return move_boxes(revised, size, mirroring if display.is_mirrored else 1)


@cache
def _read_display(path: Path, _content: str) -> Display | None:
    with suppress(UnreadableError):
        if (display := video.first_display(path)).degrees % 90 == 0:
            warnings.warn(
                f"{path} was labelled as it is stored, and not as a player shows it. Its boxes "
                "are mirrored or stretched to fit",
                stacklevel=2,
            )
            return display
    return None
