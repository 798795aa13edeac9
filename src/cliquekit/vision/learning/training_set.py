"""The images to learn from, with their boxes checked. Untidy labels cost a warning, not the run."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit._io.tables.table import listed
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets.pairing import SLACK, Faults, fit_to_photo
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.media.images import ImageRef, decode_all

_MIN_PIXELS = 2


class Source(NamedTuple):
    """An image before it is opened. Its boxes that are not `present` were rejected by a person."""

    ref: ImageRef
    image: LabelledImage
    may_be_unlabelled: bool = False  # a data set lists it with no box, perhaps as nobody got to it


class TrainingImage(NamedTuple):
    ref: ImageRef
    size: tuple[int, int]
    objects: Detections  # those that are not `present` were rejected by a person
    ignored: Floats
    is_complete: bool  # what has no box is background, apart from things of the `open_classes`
    open_classes: tuple[int, ...] = ()  # that nobody has looked for here
    is_checked: bool = True  # by a person, in whole or in part
    may_be_unlabelled: bool = False


class TrainingSet(NamedTuple):
    """Its boxes number their classes by their place in `learnt`."""

    classes: list[Category]
    learnt: list[int]  # the places of the classes that have a box
    images: list[TrainingImage]


def open_training_set(
    sources: Sequence[Source], classes: list[Category], max_images: int
) -> TrainingSet:
    faults = Faults()
    sources = list(_open_sources(_choose_sources(sources, max_images), faults))
    faults.warn()
    every_box = (box for source in sources for box in source.image.boxes)
    learnt = sorted({box.object for box in every_box if box.present and not box.is_ignored})
    if not learnt:
        raise InputError("there is no usable box to learn from. Label at least one object")
    if unused := [each.name for number, each in enumerate(classes) if number not in learnt]:
        warnings.warn(
            f"classes that have no box keep their ids, but are not learnt: {listed(unused)}",
            stacklevel=3,
        )
    return TrainingSet(classes, learnt, [_convert_source(source, learnt) for source in sources])


def _convert_source(source: Source, learnt: list[int]) -> TrainingImage:
    image = source.image

    def to_shares(chosen: Sequence[Box]) -> Floats:
        return boxes.from_pixels(np.reshape([box.xyxy for box in chosen], (-1, 4)), *image.size)

    own = [box for box in image.boxes if box.object in learnt and not box.is_ignored]
    numbers, present = [learnt.index(box.object) for box in own], [box.present for box in own]
    done_for = (learnt if image.done else ()) if image.done_for is None else image.done_for
    open_classes = tuple(place for place, number in enumerate(learnt) if number not in done_for)
    return TrainingImage(
        source.ref,
        image.size,
        Detections(to_shares(own), classes=numbers, present=present),
        to_shares([box for box in image.boxes if box.is_ignored]),
        len(open_classes) < len(learnt),
        open_classes,
        has_human_work(image),
        source.may_be_unlabelled,
    )


def _choose_sources(sources: Sequence[Source], n_wanted: int) -> Sequence[Source]:
    """Draw some images: a person's first, then those of rare classes. Draws seldom change."""
    if len(sources) <= n_wanted:
        return sources
    classes = [{box.object for box in each.image.boxes if box.present} or {-1} for each in sources]
    n_images = Counter(number for each in classes for number in each)

    def rank(place: int) -> tuple[bool, bool, float]:
        ref, image, _ = sources[place]
        name = ref.path.name if ref.path else ref.content
        chance = (int(value_hash(name, ref.frame)[:8], 16) + 0.5) / 16**8
        n_alike = min(n_images[number] for number in classes[place])
        return not image.done, not has_human_work(image), -math.log(chance) * n_alike

    warnings.warn(f"only {n_wanted} of the {len(sources):,} labelled images are used", stacklevel=4)
    return [sources[place] for place in sorted(sorted(range(len(sources)), key=rank)[:n_wanted])]


def _open_sources(sources: Sequence[Source], faults: Faults) -> Iterator[Source]:
    """Yield the sources that can be decoded, with their usable boxes in the photos' pixels."""
    for source, pixels in zip(sources, decode_all(each.ref for each in sources), strict=True):
        if not isinstance(pixels, Image.Image):
            faults[f"skipped ({pixels})"].append(str(source.ref))
            continue
        image, usable = fit_to_photo(source.image, source.ref.path, pixels.size, faults), []
        faults.add_broken(image)
        for box in image.boxes:
            fault, is_usable = _check_box(box, *pixels.size)
            if fault:
                faults[fault].append(f"{source.ref}:{','.join(f'{x:.5g}' for x in box.xyxy)}")
            usable += [box] * is_usable
        yield source._replace(image=replace(image, boxes=usable))


def _check_box(box: Box, width: int, height: int) -> tuple[str | None, bool]:
    """Return what is wrong with a box, and whether it can still be used."""
    shares = np.divide(box.xyxy, [width, height] * 2)
    inside = boxes.sides(shares.clip(0, 1)[None])[0] * [width, height]
    if shares[:2].max() >= 1 or shares[2:].min() <= 0:
        return "boxes outside their image are left out", False
    if inside.min() < _MIN_PIXELS - 1e-6:
        return f"boxes under {_MIN_PIXELS} pixels wide or high are left out", False
    if shares.min() < -SLACK or shares.max() > 1 + SLACK:
        return "boxes that stick out of their image are clipped", True
    return None, True
