"""The images to learn from, with their boxes checked. Untidy labels cost a warning, not the run."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit._io.tables.table import listed
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets.pairing import SLACK, Faults, fit_to_photo
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Box
from cliquekit.vision.learning import params
from cliquekit.vision.learning.pieces import choose_spans, cut_into_pieces
from cliquekit.vision.learning.sources import Source
from cliquekit.vision.media.images import ImageRef, decode_all, identify, is_large, shrink_large
from cliquekit.vision.media.photos import UnreadableError

_MIN_PIXELS = 2
_CHECKED_SIDE = 512  # at which a large TIFF is read, to see that it is whole
_N_TRIES = 2  # for each unlabelled image that is wanted


class TrainingImage(NamedTuple):
    """An image, or a piece of one."""

    ref: ImageRef
    size: tuple[int, int]
    span: float  # the pixels that are resized to the long side: those of a whole image or a window
    objects: Detections  # those that are not `present` were rejected by a person
    ignored: Floats
    is_complete: bool  # what has no box is background, apart from things of the `open_classes`
    open_classes: tuple[int, ...] = ()  # that nobody has looked for here
    is_checked: bool = True  # by a person, in whole or in part
    may_be_unlabelled: bool = False
    is_region: bool = False  # that is done, in an image that is not
    in_windows: bool = False  # its image is too large to see whole
    unsought_classes: tuple[int, ...] = ()  # that no model has searched for here


class TrainingSet(NamedTuple):
    """Its boxes number their classes by their place in `learnt`."""

    classes: list[Category]
    learnt: list[int]  # the places of the classes that have a box
    images: list[TrainingImage]


def open_training_set(
    sources: Sequence[Source], classes: list[Category], cache: Cache, *, in_pieces: bool = True
) -> TrainingSet:
    faults = Faults()
    sources = list(_open_sources(_limit_unchecked(sources), cache, faults))
    faults.warn()
    if in_pieces and _list_learnt(sources):
        sources = _limit_unchecked(cut_into_pieces(sources, params.DEFAULT.pieces))
    if not (learnt := _list_learnt(sources)):
        raise InputError("there is no usable box to learn from. Label at least one object")
    if unused := [each.name for number, each in enumerate(classes) if number not in learnt]:
        warnings.warn(
            f"classes that have no box keep their ids, but are not learnt: {listed(unused)}",
            stacklevel=3,
        )
    return TrainingSet(classes, learnt, [_convert_source(source, learnt) for source in sources])


def count_images(images: Sequence[TrainingImage]) -> int:
    """Count images, with all the pieces of one as one."""
    return len({image.ref.whole for image in images})


def open_held_out(
    sources: Sequence[Source], training: TrainingSet, cache: Cache
) -> list[TrainingImage]:
    """Open images to measure on, with the training set's class numbers and size of windows."""
    faults = Faults()
    opened = list(_open_sources(sources, cache, faults))
    faults.warn()
    if not _list_learnt(opened):
        return []
    spans = choose_spans(opened, params.DEFAULT.pieces)
    if windows := [image.span for image in training.images if image.in_windows]:
        max_whole = params.DEFAULT.zoom.tolerance * max(image.span for image in training.images)
        for place, side in enumerate(max(source.image.size) for source in opened):
            if spans[place] < side or side > max_whole:
                spans[place] = min(side, max(windows))
    pieces = cut_into_pieces(opened, params.DEFAULT.pieces, spans)
    return [_convert_source(source, training.learnt) for source in pieces]


def open_unlabelled(
    refs: Sequence[ImageRef], training: TrainingSet, n_wanted: int, cache: Cache
) -> list[TrainingImage]:
    """Draw some unlabelled images that have about the size of the labelled ones.

    Larger ones may show more ground, and a wrong scale would give wrong labels.
    """
    spans, tolerance = [image.span for image in training.images], params.DEFAULT.zoom.tolerance
    labelled = {image.ref.identity for image in training.images}
    drawn = sorted(refs, key=lambda ref: value_hash(ref.path and ref.path.name, ref.frame))
    opened = []
    for ref in drawn[: _N_TRIES * n_wanted]:
        with suppress(UnreadableError):  # `detect` will name it
            opened.append(identify(ref.path, ref.frame) if ref.path else ref)
    opened = [ref for ref in opened if ref.identity not in labelled and not is_large(ref)]
    in_order = sorted(opened, key=lambda ref: (str(ref.path), ref.frame or 0))  # for videos
    sizes = {
        ref: size
        for ref, size in zip(in_order, _read_sizes(in_order, cache), strict=True)
        if not isinstance(size, UnreadableError)
        and min(spans) / tolerance <= max(size) <= max(spans) * tolerance
    }
    chosen = {*[ref for ref in opened if ref in sizes][:n_wanted]}
    return [make_unlabelled(ref, size, training) for ref, size in sizes.items() if ref in chosen]


def make_unlabelled(ref: ImageRef, size: tuple[int, int], training: TrainingSet) -> TrainingImage:
    no_labels = Detections([]), np.zeros((0, 4)), False, tuple(range(len(training.learnt)))
    return TrainingImage(ref, size, max(size), *no_labels, is_checked=False)


def _list_learnt(sources: Sequence[Source]) -> list[int]:
    every_box = (box for source in sources for box in source.image.boxes)
    return sorted({box.object for box in every_box if box.present and not box.is_ignored})


def _convert_source(source: Source, learnt: list[int]) -> TrainingImage:
    image = source.image

    def to_shares(chosen: Sequence[Box]) -> Floats:
        return boxes.from_pixels(np.reshape([box.xyxy for box in chosen], (-1, 4)), *image.size)

    own = [box for box in image.boxes if box.object in learnt and not box.is_ignored]
    numbers, present = [learnt.index(box.object) for box in own], [box.present for box in own]
    done_for = (learnt if image.done else ()) if image.done_for is None else image.done_for
    open_classes = tuple(place for place, number in enumerate(learnt) if number not in done_for)
    sought = {*image.searched_for, *(box.object for box in image.boxes)}
    return TrainingImage(
        source.ref,
        image.size,
        source.span or max(image.size),
        Detections(to_shares(own), classes=numbers, present=present),
        to_shares([box for box in image.boxes if box.is_ignored]),
        len(open_classes) < len(learnt),
        open_classes,
        has_human_work(image),
        source.may_be_unlabelled,
        source.is_region,
        source.in_windows,
        tuple(place for place, number in enumerate(learnt) if number not in sought),
    )


def _limit_unchecked(sources: Sequence[Source]) -> list[Source]:
    """Keep every image that a person has labelled, and some of those that only a model has."""
    unchecked = [each for each in sources if not has_human_work(each.image)]
    chosen = {*map(id, choose_sources(unchecked, params.DEFAULT.views.max_unchecked_images))}
    return [each for each in sources if id(each) in chosen or has_human_work(each.image)]


def choose_sources(sources: Sequence[Source], n_wanted: int) -> Sequence[Source]:
    """Draw some images: a person's first, then those of rare classes. Draws seldom change."""
    if len(sources) <= n_wanted:
        return sources
    classes = [{box.object for box in each.image.boxes if box.present} or {-1} for each in sources]
    n_images = Counter(number for each in classes for number in each)

    def rank(place: int) -> tuple[bool, bool, float]:
        ref, image = sources[place][:2]
        name = ref.path.name if ref.path else ref.content
        chance = (int(value_hash(name, ref.frame, *(ref.part or ()))[:8], 16) + 0.5) / 16**8
        n_alike = min(n_images[number] for number in classes[place])
        return not image.done, not has_human_work(image), -math.log(chance) * n_alike

    return [sources[place] for place in sorted(sorted(range(len(sources)), key=rank)[:n_wanted])]


def _open_sources(sources: Sequence[Source], cache: Cache, faults: Faults) -> Iterator[Source]:
    """Yield the sources that can be decoded, with their usable boxes in the photos' pixels."""
    opened = []
    for source in sources:
        try:
            ref = identify(source.ref.path, source.ref.frame) if source.ref.path else source.ref
            opened.append(source._replace(ref=ref))
        except UnreadableError as error:
            faults[f"skipped ({error})"].append(str(source.ref))
    for source, size in zip(opened, _read_sizes([s.ref for s in opened], cache), strict=True):
        if isinstance(size, UnreadableError):
            faults[f"skipped ({size})"].append(str(source.ref))
            continue
        image, usable = fit_to_photo(source.image, source.ref.path, size, faults), []
        faults.add_broken(image)
        for box in image.boxes:
            fault, is_usable = _check_box(box, *size)
            if fault:
                faults[fault].append(f"{source.ref}:{','.join(f'{x:.5g}' for x in box.xyxy)}")
            usable += [box] * is_usable
        yield source._replace(image=replace(image, boxes=usable))


def _read_sizes(refs: list[ImageRef], cache: Cache) -> Iterator[tuple[int, int] | UnreadableError]:
    """Decode each image, to see that it is whole. Its size is cached, so a refit decodes none."""
    keys = [(*ref.identity, "size 1") for ref in refs]
    known = [*map(cache.get, keys)]
    shown = [
        ref if entry else shrink_large(ref, _CHECKED_SIDE)
        for ref, entry in zip(refs, known, strict=True)
    ]
    decoded = decode_all(ref for ref, entry in zip(shown, known, strict=True) if not entry)
    for ref, key, entry in zip(shown, keys, known, strict=True):
        if entry:
            width, height = entry["size"].tolist()
            yield width, height
        elif isinstance(pixels := next(decoded), UnreadableError):
            yield pixels
        else:
            size = ref.part.sides if ref.part else pixels.size
            if ref.path:
                cache.put(key, {"size": np.array(size)})
            yield size


def _check_box(box: Box, width: int, height: int) -> tuple[str | None, bool]:
    """Return what is wrong with a box, and whether it can still be used."""
    x1, y1, x2, y2 = box.xyxy
    if x1 >= width or y1 >= height or min(x2, y2) <= 0:
        return "boxes outside their image are left out", False
    if min(min(x2, width) - max(x1, 0), min(y2, height) - max(y1, 0)) < _MIN_PIXELS - 1e-6:
        return f"boxes under {_MIN_PIXELS} pixels wide or high are left out", False
    if min(x1 / width, y1 / height) < -SLACK or max(x2 / width, y2 / height) > 1 + SLACK:
        return "boxes that stick out of their image are clipped", True
    return None, True
