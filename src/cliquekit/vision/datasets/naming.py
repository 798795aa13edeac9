"""The names of exported files."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from cliquekit._io.hashing import value_hash
from cliquekit.vision.labels import LabelledImage


def unique_stems(images: Sequence[LabelledImage]) -> list[str]:
    return unique_stems_of([(image.path, image.frame) for image in images])


def unique_stems_of(sources: Sequence[tuple[str | None, int | None]]) -> list[str]:
    """Name each path and frame by its stem, made safe for a path, and unique even ignoring case."""
    stems = []
    for number, (path, frame) in enumerate(sources, start=1):
        stem = PurePosixPath(path).stem if path else f"image_{number}"
        stem = re.sub(r"^\.|[^\w.-]", "_", stem)[:60]
        stems.append(stem if frame is None else f"{stem}_{frame:06d}")
    counts = Counter(stem.casefold() for stem in stems)
    return [
        stem if counts[stem.casefold()] == 1 else f"{stem}_{value_hash(path or number)[:8]}"
        for number, (stem, (path, _)) in enumerate(zip(stems, sources, strict=True))
    ]
