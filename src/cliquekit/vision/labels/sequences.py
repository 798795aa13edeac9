"""Group a result's images into sequences, in the order of time."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.media import file_search

ImageSequence = list[tuple[int, LabelledImage]]
"""Images in the order of time, each with its frame's number, from 0."""


def group_sequences(labels: Labels) -> dict[str, ImageSequence]:
    """Group the images into sequences: one for each video, stack or folder of photos.

    The keys are the paths of those, starting with the root's name. A photo's frame number is its
    position in its folder, in which skipped photos count too.
    """
    image_paths = {image.path for image in labels.images}
    skipped_paths = {
        entry.path for entry in labels.skipped if entry.path and entry.path not in image_paths
    }
    placeholders = [
        LabelledImage(p, None, 0, 0, [])
        for p in skipped_paths
        if file_search.is_photo(PurePosixPath(p))
    ]
    groups = defaultdict(list)
    for image in sorted(labels.images + placeholders, key=make_time_order_key):
        path = PurePosixPath(labels.root.name, image.path) if labels.root and image.path else None
        name = "images" if path is None else path.parent if image.frame is None else path
        groups[str(name)].append(image)
    sequences = {
        name: [(n if i.frame is None else i.frame, i) for n, i in enumerate(images) if i.width]
        for name, images in groups.items()
    }
    return {name: sequence for name, sequence in sequences.items() if sequence}


def make_time_order_key(image: LabelledImage) -> tuple[list[str | int], int]:
    """Return a key that sorts images by path and then frame, with 9.png before 10.png."""
    parts = re.split(r"([0-9]+)", image.path or "")
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], image.frame or 0
