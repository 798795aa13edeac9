"""Choose safe and unique names for exported files."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from cliquekit._io.hashing import hash_values
from cliquekit.vision.labels.records import LabelledImage

_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


def make_image_stems(images: Sequence[LabelledImage]) -> list[str]:
    """Return a safe, unique file name without suffix for each image, from its path and frame."""
    return make_unique_stems([(image.path, image.frame) for image in images])


def make_unique_stems(sources: Sequence[tuple[str | None, int | None]]) -> list[str]:
    """Return a safe file name without suffix for each pair of a path and a frame.

    Names that would be equal, ignoring case, get a hash of their path appended.
    """
    stems = []
    for number, (path, frame) in enumerate(sources, start=1):
        stem = PurePosixPath(path).stem if path else f"image_{number}"
        stem = make_safe_name(stem)
        stems.append(stem if frame is None else f"{stem}_{frame:06d}")
    counts = Counter(stem.casefold() for stem in stems)
    return [
        stem if counts[stem.casefold()] == 1 else f"{stem}_{hash_values(path or number)[:8]}"
        for number, (stem, (path, _)) in enumerate(zip(stems, sources, strict=True))
    ]


def make_safe_name(stem: str) -> str:
    """Make a file name safe on every system: replace odd characters, and cut it to 60.

    Windows device names such as "con" get an underscore.
    """

    def replace_unless_mark(match: re.Match[str]) -> str:
        """Return "_", or the character if it is a combining mark, as many scripts' vowels are."""
        return match[0] if unicodedata.category(match[0]).startswith("M") else "_"

    stem = re.sub(r"^\.|[^\w.-]", replace_unless_mark, unicodedata.normalize("NFC", stem))
    return _WINDOWS_DEVICE.sub(r"\1_", stem)[:60]
