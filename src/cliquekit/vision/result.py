"""What `discover` found."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from cliquekit._io.hashing import value_hash
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.media import Picture

INTERRUPTED = "the run was interrupted"  # as a reason for skipping


@dataclass(slots=True)
class Box:
    object: int  # index into `Discovery.names`
    xyxy: tuple[float, ...]  # 0-based pixels of the upright image
    score: float
    present: bool


@dataclass
class LabelledImage:
    path: str | None  # relative to `Discovery.root`; None for an image given in memory
    frame: int | None
    width: int
    height: int
    boxes: list[Box]  # for each object, its best box comes first
    alternatives: list[Box] = field(default_factory=list)  # for a reviewer to pick from
    reviewed: bool = False  # a person drew, picked or rejected a box
    content: str = ""  # hash of the file, by which it is known again after a move
    # Never stored:
    pixels: Image.Image | None = field(default=None, repr=False, compare=False)

    def boxes_of(self, number: int) -> list[Box]:
        """The boxes of the object `Discovery.names[number]`, best first."""
        return [box for box in self.boxes if box.object == number]


@dataclass
class Skipped:
    path: str | None
    reason: str


@dataclass
class Discovery:
    """The boxes of one collection. The attributes mirror the keys of result.json."""

    root: Path | None
    names: list[str]
    settings: dict[str, Any]
    images: list[LabelledImage] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    checksum: str | None = None  # of the boxes as `discover` made them; None if it did not make all
    # Never stored. It spares the report from decoding the photos again.
    _cache: Cache | None = field(default=None, repr=False, compare=False)

    @property
    def is_edited(self) -> bool:
        """Whether a person or another program has changed a box or a name."""
        return self.checksum != checksum_of(self)

    # The writers import this module, so these two methods import them when called.

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write result.json and report.html into `folder`, and for a large result its thumbnails.

        A result.json there that a person has edited is kept, under another name.
        """
        from cliquekit.vision import result_file

        result_file.save(self, Path(folder).expanduser(), self._cache)

    def export(
        self, folder: str | os.PathLike[str], formats: str | Iterable[str], *, val: float = 0.2
    ) -> int:
        """Write a data set, images included, to `folder`/FORMAT for each of `formats`.

        The formats are "coco", "voc", "yolo" and "csv". `val` is the share of images to set aside
        for validation. Boxes that are not `present` are left out, and so are images with no box
        left. An earlier export is replaced only if nothing in it was changed. Returns the number
        of images exported.
        """
        from cliquekit.vision.annotations import exporting

        return exporting.export(self, Path(folder).expanduser(), formats, val)


def picture_of(found: Discovery, image: LabelledImage) -> Picture:
    path = None if found.root is None or image.path is None else found.root / image.path
    return Picture(path, image.frame, image.content, image.pixels)


def was_interrupted(found: Discovery) -> bool:
    return any(entry.reason == INTERRUPTED for entry in found.skipped)


def checksum_of(found: Discovery) -> str:
    labels = [
        (image.path, image.frame, box.object, *map(float, box.xyxy), box.present)
        for image in found.images
        for box in image.boxes
    ]
    return value_hash(found.names, labels)
