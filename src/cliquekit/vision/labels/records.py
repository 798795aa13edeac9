"""Define the record of images, classes and boxes that results, data sets and exports all use."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
from PIL import Image

from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.classes import Category, match_names
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.shapes import Shape
from cliquekit.vision.masks import RunLengths
from cliquekit.vision.media.images import ImageRef

INTERRUPTED = "the run was interrupted"  # a `Skipped.reason`

Author = Literal["person", "model", "own detector", "interpolation"]


@dataclass(slots=True)
class Box:
    """One box of a `Discovery`.

    Attributes
    ----------
    object : int
        The index of its class in `Discovery.names`.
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
    author : {"model", "person", "own detector", "interpolation"}
        Who drew it. "own detector" is one learnt from this result; `learn` skips its guesses.
        Interpolation fills the frames between two of a person's boxes.
    attributes : dict
        What other tools wrote about it, such as `difficult`.
    shape : dict or None
        From a data set: its `polygons`, `keypoints` or rotation.
    mask_checked, track_checked : bool
        Whether a person corrected its mask, or gave it its track. No model replaces those.
    """

    object: int
    xyxy: tuple[float, ...]
    score: float = 1.0
    present: bool = True
    checked: bool = False
    mask: RunLengths | None = field(default=None, repr=False)
    track: int | None = None
    author: Author = "model"
    attributes: dict[str, Any] = field(default_factory=dict)
    shape: Shape | None = field(default=None, repr=False)
    mask_checked: bool = field(default=False, repr=False)
    track_checked: bool = field(default=False, repr=False)

    @property
    def is_ignored(self) -> bool:
        """Whether it is marked difficult or as a crowd, and so is neither a hit nor a miss."""
        nested = self.attributes.get("attributes")  # where CVAT puts them
        if isinstance(nested, dict) and nested.get("difficult") in (1, "1", "true"):
            return True
        return bool(self.attributes.get("difficult") or self.attributes.get("iscrowd"))


class DoneRegion(NamedTuple):
    """A part of an image in which a person has boxed every object of the classes `done_for`."""

    xyxy: tuple[float, ...]
    done_for: tuple[int, ...]

    def has_centre_of(self, box: Box) -> bool:
        """Return whether the centre of a box lies in the region."""
        x1, y1, x2, y2 = box.xyxy
        left, top, right, bottom = self.xyxy
        return left <= (x1 + x2) / 2 < right and top <= (y1 + y2) / 2 < bottom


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
        The size of the upright image, in pixels.
    boxes : list of Box
        For each object, its best box comes first.
    alternatives : list of Box
        Other boxes, for a reviewer to pick from.
    reviewed : bool
        Whether a person drew, picked or rejected a box. If none is `checked`, all count as such.
    content, pixel_hash : str
        Hashes of the file and of its pixels, which identify the image after a move.
    pixels : PIL.Image.Image or None
        An image that was given in memory. It is not stored in result.json.
    done : bool
        Whether a person has boxed every object, so that the rest is background.
    done_for, searched_for : tuple of int
        The classes that existed when it was marked done; those that a model has looked for in it.
    done_regions : list of tuple
        The parts of it that are done: each has its corners `xyxy`, and its classes `done_for`.
    cuts : sequence of float or None
        From `detect`: for each object, the score from which it marked these boxes present.
    needs_check : bool
        Whether its pixels changed under a person's boxes. Marking it done confirms them.
    learnt_from : bool
        Whether the detector that labelled the result was learnt from this image.
    split : str or None
        The part of a data set that it belongs to, such as "val".
    attributes : dict
        What other tools wrote about it.
    name : str or None
        If it came with a data set, its file name there. An export hands it back under that.
    findings : list of dict
        Its labels that are probably wrong, from `audit`.
    left_out : bool
        Whether `export` and `learn` skip it, as they do once a person accepts it as a duplicate.
    checksum : str or None
        A hash of the boxes as cliquekit wrote them, which reveals an edit by another program.
        Empty if unknown, and None after an edit in the report, which marks all that it changes.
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
    _: KW_ONLY
    needs_check: bool = False
    split: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    name: str | None = None
    findings: list[Finding] = field(default_factory=list)
    left_out: bool = False
    done_regions: list[DoneRegion] = field(default_factory=list)
    pixel_hash: str = field(default="", compare=False)
    done_for: tuple[int, ...] | None = field(default=None, compare=False)
    searched_for: tuple[int, ...] = field(default=(), compare=False)
    learnt_from: bool = field(default=False, compare=False)
    checksum: str | None = field(default="", compare=False)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def from_dataset(self) -> bool:
        """Whether the image came with a data set, rather than as a plain photo."""
        return self.name is not None

    def boxes_of(self, number: int) -> list[Box]:
        """Return the boxes of the class at this index in `Discovery.names`, present or not."""
        return [box for box in self.boxes if box.object == number]


@dataclass
class Skipped:
    """A file or an image that a `Discovery` has no boxes for, and why."""

    path: str | None
    reason: str


@dataclass
class RunnerUp:
    """Something else that the images have in common, such as a part of the object."""

    number: int  # for `discover`'s argument `runner_up`
    boxes: list[tuple[int, tuple[float, ...]]]  # typical boxes: the image's index, and corners


class Settings(TypedDict, total=False):
    """The options of the run that made a result, and the few outcomes that later runs reuse."""

    recipe: str
    proposer: str
    ranking: str
    embedder: str
    solver: str
    hint: str | None
    runner_up: int
    all_instances: bool
    fps: float | None  # None: every frame
    seed: int
    masks: bool
    track: bool
    pixel_size: str  # such as "0.25 um", for the exports that measure
    tiles: bool  # the object is tiny, so new images are searched in tiles too
    cuts: list[float | None]  # each class's score threshold, from a detector or a person
    discovered_id: int  # the class that the editor's Discover and its runners-up are about
    rounds: list[dict[str, Any]]  # what each Learn measured: the `Round` of the page's types.d.ts


@dataclass(frozen=True)
class EditorState:
    """What the editor stores in a result from one run to the next."""

    # The ids of the edits in the file, so that a browser that still has one does not repeat it.
    saved_edits: tuple[str, ...] = ()
    report_edits: tuple[str, ...] = ()
    listing: str = ""  # a hash of the photos' names, sizes and times, when they were last listed
    revision: str = ""  # of the editor's last save, which the journal's next line names


@dataclass
class Labels:
    """A result or a data set. Users get it as a `Discovery`, which describes the attributes."""

    root: Path | None
    names: list[str]
    settings: Settings = field(default_factory=Settings)
    images: list[LabelledImage] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    checksum: str | None = None
    _: KW_ONLY
    suggested: tuple[int, ...] = ()
    runners_up: tuple[RunnerUp, ...] = ()
    classes: list[Category] = field(default_factory=list, compare=False)
    attributes: dict[str, dict[str, Any]] = field(default_factory=dict)
    labelled_by: Literal["discover", "detect"] | None = None
    frame_counts: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    editor: EditorState = field(default_factory=EditorState, repr=False)
    # Where it was read from. This is never saved. It keeps an export from replacing those folders.
    source_folders: frozenset[Path] = field(default=frozenset(), repr=False, compare=False)

    def __post_init__(self) -> None:
        # Other programs edit only `names`, so every new copy updates `classes` to match them.
        self.classes = match_names(self.names, self.classes)


def locate_image(labels: Labels, image: LabelledImage) -> ImageRef:
    """Return an `ImageRef` to an image's pixels: to its file and frame, or to them in memory."""
    path = None if labels.root is None or image.path is None else labels.root / image.path
    return ImageRef(path, image.frame, image.content, image.pixels)


def renumber_classes(
    image: LabelledImage, new_indices: Sequence[int], n_classes: int
) -> LabelledImage:
    """Return a copy of the image in which each class index n has become `new_indices[n]`.

    `n_classes` is the length of the new list of classes.
    """
    cuts = dict(zip(new_indices, image.cuts, strict=False))
    return replace(
        image,
        boxes=[replace(box, object=new_indices[box.object]) for box in image.boxes],
        alternatives=[replace(box, object=new_indices[box.object]) for box in image.alternatives],
        cuts=tuple(map(cuts.get, range(n_classes))) if cuts else (),
        searched_for=tuple(new_indices[n] for n in image.searched_for),
        done_for=image.done_for and tuple(new_indices[n] for n in image.done_for),
        done_regions=[
            DoneRegion(xyxy, tuple(new_indices[n] for n in done_for))
            for xyxy, done_for in image.done_regions
        ],
    )


def to_boxes(detections: Detections, image: LabelledImage, author: Author = "model") -> list[Box]:
    """Convert detections, with corners from 0 to 1, to boxes in the image's pixels.

    Each box is at least one pixel wide and high.
    """

    def round_corners(xyxy: list[float]) -> tuple[float, ...]:
        x1, y1, x2, y2 = (round(value, 1) for value in xyxy)
        return min(x1, max(x2 - 1, 0.0)), min(y1, max(y2 - 1, 0.0)), max(x2, 1.0), max(y2, 1.0)

    in_pixels = detections.xyxy * np.array(image.size * 2)
    columns = (detections.classes, in_pixels, detections.scores, detections.present)
    return [
        Box(number, round_corners(xyxy), round(score, 4), present, author=author)
        for number, xyxy, score, present in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def to_detections(boxes: Sequence[Box], image: LabelledImage) -> Detections:
    """Convert boxes in the image's pixels to `Detections`, with corners from 0 to 1."""
    return Detections(
        np.reshape([box.xyxy for box in boxes], (-1, 4)) / np.array(image.size * 2),
        scores=[box.score for box in boxes],
        classes=[box.object for box in boxes],
        present=[box.present for box in boxes],
    )


def summarise_classes(labels: Labels) -> Iterator[str]:
    """Yield a line of text for each class in use, with its number of present boxes and images."""
    for number in list_used_classes(labels):
        counts = [sum(box.present for box in image.boxes_of(number)) for image in labels.images]
        name = labels.names[number]
        yield f"{name!r}: {sum(counts)} boxes, in {sum(map(bool, counts))} of {len(counts)} images"


def list_used_classes(labels: Labels) -> list[int]:
    """List the indices of the classes that have a box or were searched for.

    The other classes are listed in a result only so that they keep their ids.
    """
    used_classes = {box.object for image in labels.images for box in image.boxes}
    used_classes.update(*(image.searched_for for image in labels.images))
    return [number for number in range(len(labels.names)) if number in used_classes]
