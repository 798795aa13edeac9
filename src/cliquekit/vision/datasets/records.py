"""What the annotation formats read into, and write from."""

import math
import operator
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from cliquekit.vision.labels import Box


class TrueBox(NamedTuple):
    name: str
    xyxy: tuple[float, ...]  # 0-based pixels, or shares of the frame if the image `is_relative`
    difficult: bool = False
    is_crowd: bool = False  # it holds many instances, and is `difficult` too


def class_key(name: str) -> str:
    """Names that look the same are one class, whichever system or tool typed them."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def four_numbers(values: Any) -> tuple[float, ...]:
    """Read a box's numbers, which tools also write as text. Raises ValueError."""
    with suppress(TypeError, ValueError):
        if len(numbers := tuple(map(float, values))) == 4 and all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(f"a box needs four finite numbers, not {values!r}")


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """Tools also write 0, or nothing."""
    with suppress(OverflowError, TypeError, ValueError):
        size = int(float(width)), int(float(height))
        return size if min(size) > 0 else None
    return None


def box_around(points: Sequence[float]) -> tuple[float, ...]:
    """From x, y, x, y and so on. A box that was dragged up or to the left has its ends swapped."""
    xs, ys = points[0::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


class AnnotatedImage(NamedTuple):
    path: PurePosixPath  # of the image or its label file: only folders and stem are compared
    labels: list[TrueBox]
    is_relative: bool = False
    size: tuple[int, int] | None = None  # of the image that was labelled, if that is stated
    classes: Sequence[str] = ()  # that the data set declares, in its order

    def in_pixels(self, width: int, height: int) -> list[TrueBox]:
        scale = (width, height, width, height) if self.is_relative else (1, 1, 1, 1)
        return [
            TrueBox(class_key(name), tuple(map(operator.mul, xyxy, scale)), *flags)
            for name, xyxy, *flags in self.labels
        ]


@dataclass
class ExportImage:
    """One image of an export."""

    file: Path  # upright, under a name that is unique in the export
    width: int
    height: int
    boxes: list[Box]
    source: str  # the path in the result
    frame: int | None
    split: str = "train"


Files = dict[str, str | Path]
"""The content of an export by relative path: text, or a file to copy."""
