"""The images to learn from, with their boxes checked. Untidy labels cost a warning, not the run."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit._io.tables.table import listed
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets.records import AnnotatedImage, TrueBox, class_key
from cliquekit.vision.detections import Detections
from cliquekit.vision.media.images import ImageRef, decode_all

_MIN_PIXELS = 2
_SLACK = 0.05  # of the image's side, by which a box drawn by hand may stick out


class LabelledSource(NamedTuple):
    """An image with what is said of it, before it is opened."""

    ref: ImageRef
    annotated: AnnotatedImage
    is_complete: bool = True  # what has no box is background
    rejected: Sequence[TrueBox] = ()


class TrainingImage(NamedTuple):
    ref: ImageRef
    size: tuple[int, int]
    objects: Detections  # those that are not `present` were rejected by a person
    ignored: Floats
    is_complete: bool


class TrainingSet(NamedTuple):
    names: list[str]
    images: list[TrainingImage]


def training_set_of(
    sources: Sequence[LabelledSource], known_names: Sequence[str], max_images: int
) -> TrainingSet:
    """`known_names` come first, in their order, if they have a box."""
    faults: dict[str, list[str]] = defaultdict(list)
    opened = list(_opened(_chosen(sources, max_images), faults))
    for fault, places in faults.items():
        warnings.warn(f"{fault}: {listed(places)}", stacklevel=3)
    seen = {label.name for *_, labels in opened for label in labels if not label.difficult}
    if not seen:
        raise InputError("there is no usable box to learn from. Label at least one object")
    spelled = {class_key(name): name for name in known_names}
    keys = [
        key for key in dict.fromkeys([*spelled, *sorted(seen, key=_numbers_first)]) if key in seen
    ]
    if unseen := [name for key, name in spelled.items() if key not in seen]:
        warnings.warn(f"classes that have no box are left out: {listed(unseen)}", stacklevel=3)

    def image_of(
        source: LabelledSource, size: tuple[int, int], own: list[TrueBox]
    ) -> TrainingImage:
        def corners(labels: Sequence[TrueBox]) -> Floats:
            return boxes.from_pixels(np.reshape([each.xyxy for each in labels], (-1, 4)), *size)

        easy = [label for label in own if not label.difficult]
        objects = Detections(corners(easy), classes=[keys.index(label.name) for label in easy])
        rejected = Detections(corners(source.rejected), present=False)
        objects = Detections.concatenate([objects, rejected])
        ignored = corners([label for label in own if label.difficult])
        return TrainingImage(source.ref, size, objects, ignored, source.is_complete)

    return TrainingSet([spelled.get(key, key) for key in keys], [image_of(*e) for e in opened])


def _numbers_first(name: str) -> tuple[float, str]:
    return float(name) if name.isdecimal() else math.inf, name


def _chosen(sources: Sequence[LabelledSource], n_wanted: int) -> Sequence[LabelledSource]:
    """If there are too many, complete ones go first, then rare classes. Draws seldom change."""
    if len(sources) <= n_wanted:
        return sources
    names = [{label.name for label in each.annotated.labels} or {""} for each in sources]
    n_images = Counter(name for each in names for name in each)

    def turn(place: int) -> tuple[bool, float]:
        ref = sources[place].ref
        name = ref.path.name if ref.path else ref.content
        chance = (int(value_hash(name, ref.frame)[:8], 16) + 0.5) / 16**8
        n_alike = min(n_images[name] for name in names[place])
        return not sources[place].is_complete, -math.log(chance) * n_alike

    warnings.warn(f"only {n_wanted} of the {len(sources):,} labelled images are used", stacklevel=4)
    return [sources[place] for place in sorted(sorted(range(len(sources)), key=turn)[:n_wanted])]


def _opened(
    sources: Sequence[LabelledSource], faults: dict[str, list[str]]
) -> Iterator[tuple[LabelledSource, tuple[int, int], list[TrueBox]]]:
    for source, image in zip(sources, decode_all(each.ref for each in sources), strict=True):
        if not isinstance(image, Image.Image):
            faults[f"skipped ({image})"].append(str(source.ref))
            continue
        labels, stated = source.annotated.in_pixels(*image.size), source.annotated.size
        if stated and stated != image.size:
            factors = np.divide(image.size, stated)
            if math.isclose(factors[0], factors[1], rel_tol=0.02):
                labels = [e._replace(xyxy=(*(np.tile(factors, 2) * e.xyxy),)) for e in labels]
                fault = "labelled at another size, so their boxes are scaled to fit"
            else:
                fault = "labelled in another shape or orientation, so check their boxes"
            faults[fault].append(str(source.ref))
        usable = []
        for label in labels:
            flaw, is_usable = _fault_of(label, *image.size)
            if flaw:
                corners = ",".join(f"{value:.5g}" for value in label.xyxy)
                faults[flaw].append(f"{source.ref}:{corners}")
            usable += [label] * is_usable
        yield source, image.size, usable


def _fault_of(label: TrueBox, width: int, height: int) -> tuple[str | None, bool]:
    """What is wrong with a box, and whether it can still be used."""
    shares = np.divide(label.xyxy, [width, height] * 2)
    inside = boxes.sides(shares.clip(0, 1)[None])[0] * [width, height]
    if shares[:2].max() >= 1 or shares[2:].min() <= 0:
        return "boxes outside their image are left out", False
    if inside.min() < _MIN_PIXELS - 1e-6:
        return f"boxes under {_MIN_PIXELS} pixels wide or high are left out", False
    if shares.min() < -_SLACK or shares.max() > 1 + _SLACK:
        return "boxes that stick out of their image are clipped", True
    return None, True
