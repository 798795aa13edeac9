"""Parse and check the user's example boxes, which show the object that is meant."""

import os
import re
import warnings
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.media import file_search, stacks
from cliquekit.vision.media.images import ImageRef, make_image_ref
from cliquekit.vision.media.photos import UnreadableError

_SYNTAX = "[NAME=]FILE[@FRAME]:X1,Y1,X2,Y2"


@dataclass(frozen=True)
class Example:
    """A box around the object that you mean, for `discover`.

    Parameters
    ----------
    image : str, path-like, PIL.Image.Image or numpy.ndarray
        It need not be part of the collection.
    xyxy : tuple of float
        Left, top, right and bottom, in pixels of the upright image.
    name : str, optional
        Examples with one name show the same object.
    frame : int, optional
        For a video, or a TIFF stack, whose first page is the default. It counts from 0.

    Examples
    --------
    >>> from cliquekit import vision
    >>> example = vision.Example("photos/0.png", (8, 16, 40, 48), name="tile")
    >>> vision.discover("photos/", examples=[example]).names
    ['tile']
    """

    image: Any
    xyxy: tuple[float, float, float, float]
    _: KW_ONLY
    name: str | None = None
    frame: int | None = None


def parse_example(text: str, root: Path | None) -> Example:
    """Parse an example of the form [NAME=]FILE[@FRAME]:X1,Y1,X2,Y2.

    FILE may also be relative to `root`, the collection's folder.
    """
    file, _, corners = text.rpartition(":")
    try:
        x1, y1, x2, y2 = map(float, corners.split(","))
    except ValueError:
        raise InputError(f"the example {text!r} is not of the form {_SYNTAX}") from None
    name = frame = None
    # A file's own name may hold "=" or "@", so they separate only where no such file exists.
    if not _locate_file(file, root).exists() and (frame_match := re.fullmatch(r"(.+)@(\d+)", file)):
        file, frame = frame_match[1], int(frame_match[2])
    if not _locate_file(file, root).exists() and "=" in file:
        name, file = file.split("=", 1)
    return Example(file, (x1, y1, x2, y2), name=name or None, frame=frame)


def identify_image(example: Example, root: Path | None) -> ImageRef:
    """Return a reference to the example's image. Raise InputError for a bad file or frame."""
    image = example.image
    if isinstance(image, str | os.PathLike):
        image = _locate_file(image, root)
        if not image.is_file():
            raise InputError(f"{example.image}: the example's file does not exist. Check the path")
    source = file_search.collect_sources(image)[0]
    frame = example.frame
    if isinstance(source, Path) and stacks.count_pages(source) > 1:
        frame = frame or 0
    elif file_search.is_video(source) != (frame is not None):
        raise InputError(
            f"{example.image}: give a frame (FILE@FRAME) for a TIFF stack or for a video, "
            "and only then"
        )
    try:
        return make_image_ref(source, frame)
    except UnreadableError as error:
        raise InputError(f"the example {example.image} cannot be read: {error}") from error


def check_box(example: Example, ref: ImageRef, width: int, height: int) -> Detections:
    """Check that the example's box fits its image, and return it with corners from 0 to 1."""
    x1, y1, x2, y2 = example.xyxy
    # A box drawn by hand may stick out a little; far more means it was measured on another size.
    fits = min(x1 / width, y1 / height) >= -0.05 and max(x2 / width, y2 / height) <= 1.05
    is_in_shares = max(x2, y2) <= 1
    if not (fits and x1 <= x2 and y1 <= y2) or is_in_shares:
        raise InputError(
            f"the example box {x1:g},{y1:g},{x2:g},{y2:g} does not fit {ref}, which is "
            f"{width} x {height}. Give left, top, right and bottom, in pixels"
        )
    if min(x2 - x1, y2 - y1) < 2:
        warnings.warn(
            f"the example box {x1:g},{y1:g},{x2:g},{y2:g} in {ref} is under 2 pixels wide or "
            "high, and shows little. Check it",
            stacklevel=2,
        )
    return Detections(boxes.from_pixels([example.xyxy], width, height))


def _locate_file(file: str | os.PathLike[str], root: Path | None) -> Path:
    """Return the path as given if it exists, or else relative to `root`."""
    path = Path(file).expanduser()
    return root / path if root and not path.exists() else path
