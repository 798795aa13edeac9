"""Putting a result's images in the order of time."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.media import finding

Sequence = list[tuple[int, LabelledImage]]
"""Images in the order of time, each with its frame's number, from 0."""


def group_sequences(labels: Labels) -> dict[str, Sequence]:
    """Group the frames of each video or stack, and the photos of each folder, by that one's name.

    A photo's number is its place in its folder. Skipped photos keep their places.
    """
    listed = {image.path for image in labels.images}
    skipped = {each.path for each in labels.skipped if each.path and each.path not in listed}
    gaps = [LabelledImage(p, None, 0, 0, []) for p in skipped if finding.is_photo(PurePosixPath(p))]
    groups = defaultdict(list)
    for image in sorted(labels.images + gaps, key=rank_by_time):
        path = PurePosixPath(labels.root.name, image.path) if labels.root and image.path else None
        name = "images" if path is None else path.parent if image.frame is None else path
        groups[str(name)].append(image)
    sequences = {
        name: [(n if i.frame is None else i.frame, i) for n, i in enumerate(images) if i.width]
        for name, images in groups.items()
    }
    return {name: sequence for name, sequence in sequences.items() if sequence}


def rank_by_time(image: LabelledImage) -> tuple[list[str | int], int]:
    """Return a key that sorts by name and frame, with 9.png before 10.png."""
    parts = re.split(r"([0-9]+)", image.path or "")
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], image.frame or 0
