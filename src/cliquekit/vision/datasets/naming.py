"""The names of exported files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from cliquekit._io.hashing import value_hash
from cliquekit.vision.labels.records import LabelledImage

_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


def unique_stems(images: Sequence[LabelledImage]) -> list[str]:
    return unique_stems_of([(image.path, image.frame) for image in images])


def unique_stems_of(sources: Sequence[tuple[str | None, int | None]]) -> list[str]:
    """Name each path and frame by its stem, made safe for a path, and unique even ignoring case."""
    stems = []
    for number, (path, frame) in enumerate(sources, start=1):
        stem = PurePosixPath(path).stem if path else f"image_{number}"
        stem = make_safe(stem)
        stems.append(stem if frame is None else f"{stem}_{frame:06d}")
    counts = Counter(stem.casefold() for stem in stems)
    return [
        stem if counts[stem.casefold()] == 1 else f"{stem}_{value_hash(path or number)[:8]}"
        for number, (stem, (path, _)) in enumerate(zip(stems, sources, strict=True))
    ]


def make_safe(stem: str) -> str:
    def kept_if_mark(found: re.Match[str]) -> str:
        """Many scripts write their vowels as marks, which are not word characters."""
        return found[0] if unicodedata.category(found[0]).startswith("M") else "_"

    stem = re.sub(r"^\.|[^\w.-]", kept_if_mark, unicodedata.normalize("NFC", stem))
    return _WINDOWS_DEVICE.sub(r"\1_", stem)[:60]
