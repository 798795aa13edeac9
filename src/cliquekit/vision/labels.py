"""The labels of a collection, in pixels: what a result stores, and a data set is made of."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from cliquekit._io.hashing import value_hash
from cliquekit.vision.arrays import Indices
from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.masks import RunLengths
from cliquekit.vision.media.images import ImageRef

INTERRUPTED = "the run was interrupted"  # as a reason for skipping
# A key of `settings`. The editor marks what a person removes, so there no box means not looked at.
FROM_EDITOR = "from_editor"
PRESENT_SHARE = 0.82  # of an image's best score, from which discovery marks an instance present


@dataclass(slots=True)
class Box:
    """One box of a `Discovery`.

    Attributes
    ----------
    object : int
        The place of its name in `Discovery.names`.
    xyxy : tuple of float
        Left, top, right and bottom, in pixels of the upright image, from 0.
    score : float
        From 0 to 1: how well it matches the object or, from `detect`, the chance that it is right.
    present : bool
        Whether it is taken to show the object. Only such boxes are exported.
    checked : bool
        Whether a person drew, changed, confirmed or rejected this very box.
    mask : dict or None
        With `masks`: the object's pixels, in COCO's run-length form.
    track : int or None
        With `track`: the number that this instance has in every frame.

    Examples
    --------
    >>> from cliquekit import vision
    >>> box = vision.discover("photos/").images[0].boxes[0]
    >>> box.xyxy, box.present
    ((8.0, 16.0, 40.0, 48.0), True)
    """

    object: int
    xyxy: tuple[float, ...]
    score: float
    present: bool
    checked: bool = False
    mask: RunLengths | None = field(default=None, repr=False)
    track: int | None = None

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        # Slots have no defaults, and a pickle of version 0.1.0 lacks the later ones.
        Box.__init__(self, **state[1])


@dataclass
class LabelledImage:
    """One image of a `Discovery`, with its boxes.

    Attributes
    ----------
    path : str or None
        Relative to `Discovery.root`. None for an image that was given in memory.
    frame : int or None
        For a video or a TIFF stack, the number of the frame or page, from 0.
    width, height : int
        Of the upright image.
    boxes : list of Box
        For each object, its best box comes first.
    alternatives : list of Box
        Other boxes, for a reviewer to pick from.
    reviewed : bool
        Whether a person drew, picked or rejected a box. If none is `checked`, all count as such.
    content : str
        A hash of the file, by which it is known again after a move.
    pixels : PIL.Image.Image or None
        An image that was given in memory. It is not stored in result.json.
    done : bool
        Whether a person has boxed every object, so that the rest is background.
    cuts : sequence of float or None
        From `detect`: for each object, the score from which it marked these boxes present.

    Examples
    --------
    >>> from cliquekit import vision
    >>> image = vision.discover("photos/").images[0]
    >>> image.path, image.width, image.height
    ('0.png', 160, 120)
    """

    path: str | None
    frame: int | None
    width: int
    height: int
    boxes: list[Box]
    alternatives: list[Box] = field(default_factory=list)
    reviewed: bool = False
    content: str = ""
    pixels: Image.Image | None = field(default=None, repr=False, compare=False)
    done: bool = False
    cuts: Sequence[float | None] = ()

    def boxes_of(self, number: int) -> list[Box]:
        """Pick the boxes of one object.

        Parameters
        ----------
        number : int
            The place of the object in `Discovery.names`.

        Returns
        -------
        list of Box
            Best first, whether or not they are `present`.

        Examples
        --------
        >>> from cliquekit import vision
        >>> image = vision.discover("photos/").images[0]
        >>> [box.object for box in image.boxes_of(0)]
        [0]
        """
        return [box for box in self.boxes if box.object == number]


@dataclass
class Skipped:
    """A file or an image that a `Discovery` has no boxes for.

    Attributes
    ----------
    path : str or None
        As in `LabelledImage`.
    reason : str
        Why it was skipped.

    Examples
    --------
    >>> from pathlib import Path
    >>> from cliquekit import vision
    >>> Path("photos/empty.jpg").touch()
    >>> [skipped.path for skipped in vision.discover("photos/").skipped]
    ['empty.jpg']
    """

    path: str | None
    reason: str


@dataclass
class RunnerUp:
    """Something else that the images have in common, such as a part of the object.

    Attributes
    ----------
    number : int
        Pass it to `discover` as `runner_up`, to have this boxed instead.
    boxes : list of tuple
        A few typical ones: the place of an image in `Discovery.images`, and the `xyxy` there.

    Examples
    --------
    >>> from cliquekit import vision
    >>> [each.number for each in vision.discover("photos/").runners_up]
    []
    """

    number: int
    boxes: list[tuple[int, tuple[float, ...]]]


@dataclass
class LabelledCollection:
    """The keys of result.json. Users get it as a `Discovery`, which describes them."""

    root: Path | None
    names: list[str]
    settings: dict[str, Any]
    images: list[LabelledImage] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    checksum: str | None = None
    suggested: tuple[int, ...] = field(default=(), kw_only=True)
    runners_up: tuple[RunnerUp, ...] = field(default=(), kw_only=True)


def to_boxes(detections: Detections, image: LabelledImage) -> list[Box]:
    """In the image's pixels, and at least one pixel wide and high."""

    def corners(xyxy: list[float]) -> tuple[float, ...]:
        x1, y1, x2, y2 = (round(value, 1) for value in xyxy)
        return min(x1, max(x2 - 1, 0.0)), min(y1, max(y2 - 1, 0.0)), max(x2, 1.0), max(y2, 1.0)

    in_pixels = detections.xyxy * _scale_of(image)
    columns = (detections.classes, in_pixels, detections.scores, detections.present)
    return [
        Box(number, corners(xyxy), round(score, 4), present)
        for number, xyxy, score, present in zip(*(each.tolist() for each in columns), strict=True)
    ]


def to_detections(boxes: Sequence[Box], image: LabelledImage) -> Detections:
    return Detections(
        np.reshape([box.xyxy for box in boxes], (-1, 4)) / _scale_of(image),
        scores=[box.score for box in boxes],
        classes=[box.object for box in boxes],
        present=[box.present for box in boxes],
    )


def _scale_of(image: LabelledImage) -> Indices:
    return np.array([image.width, image.height, image.width, image.height])


def ref_of(found: LabelledCollection, image: LabelledImage) -> ImageRef:
    path = None if found.root is None or image.path is None else found.root / image.path
    return ImageRef(path, image.frame, image.content, image.pixels)


def sequences_of(found: LabelledCollection) -> dict[str, list[LabelledImage]]:
    """The frames of each video or stack, and the photos of each folder, in the order of time."""

    def turn(image: LabelledImage) -> tuple[list[str | int], int]:
        parts = re.split(r"([0-9]+)", image.path or "")  # so that 9.png comes before 10.png
        return [int(part) if n % 2 else part for n, part in enumerate(parts)], image.frame or 0

    sequences = defaultdict(list)
    for image in sorted(found.images, key=turn):
        path = PurePosixPath(found.root.name, image.path) if found.root and image.path else None
        name = "images" if path is None else path.parent if image.frame is None else path
        sequences[str(name)].append(image)
    return sequences


def checked_boxes(image: LabelledImage) -> list[Box]:
    """Those that a person has decided on. Other programs mark only the image, not its boxes."""
    if not (image.reviewed or image.done):
        return [box for box in image.boxes if box.checked]
    if any(box.checked for box in image.boxes):
        return [box for box in image.boxes if box.checked or (image.done and box.present)]
    return [box for box in image.boxes if box.present or _was_switched_off(box, image)]


def with_marks(image: LabelledImage) -> LabelledImage:
    """The same, with `checked` set on each of its `checked_boxes`."""
    if not (marked := {*map(id, checked_boxes(image))}):
        return image
    boxes = [replace(box, checked=id(box) in marked) for box in image.boxes]
    return replace(image, boxes=boxes, reviewed=True)


def rejected_boxes(image: LabelledImage) -> list[Box]:
    """Not one that only gave way to a better box of the same thing."""
    if not (absent := [box for box in checked_boxes(image) if not box.present]):
        return []
    present = to_detections([box for box in image.boxes if box.present], image)
    overlaps = to_detections(absent, image).iou(present).max(axis=1, initial=0)
    return [*compress(absent, overlaps <= SAME_IOU)]


def _was_switched_off(box: Box, image: LabelledImage) -> bool:
    """Whether an absent box scores so high that it began as present."""
    cut = image.cuts[box.object] if box.object < len(image.cuts) else None
    if cut is None:
        cut = PRESENT_SHARE * max(each.score for each in image.boxes_of(box.object))
    return box.score >= cut


def has_unmarked_edits(found: LabelledCollection) -> bool:
    """Whether someone has changed boxes, and left no sign of which."""
    is_marked = found.settings.get(FROM_EDITOR) or any(
        image.done or image.reviewed or any(box.checked for box in image.boxes)
        for image in found.images
    )
    return not is_marked and is_edited(found)


def is_edited(found: LabelledCollection) -> bool:
    return found.checksum != checksum_of(found)


def was_interrupted(found: LabelledCollection) -> bool:
    return any(entry.reason == INTERRUPTED for entry in found.skipped)


def checksum_of(found: LabelledCollection) -> str:
    labels = [
        (image.path, image.frame, box.object, *map(float, box.xyxy), box.present)
        for image in found.images
        for box in image.boxes
    ]
    done = [(image.path, image.frame) for image in found.images if image.done]
    checked = [(*map(float, b.xyxy),) for image in found.images for b in image.boxes if b.checked]
    return value_hash(found.names, [*labels, *done, *checked])


def summary_of(found: LabelledCollection) -> Iterator[str]:
    for number, name in enumerate(found.names):
        counts = [sum(box.present for box in image.boxes_of(number)) for image in found.images]
        yield f"{name!r}: {sum(counts)} boxes, in {sum(map(bool, counts))} of {len(counts)} images"
