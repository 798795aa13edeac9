"""Open the images to learn from, and check their boxes. Untidy labels give warnings, not errors."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_values
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.datasets.pairing import MAX_OVERHANG, Faults, fit_to_photo
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Box
from cliquekit.vision.learning import params
from cliquekit.vision.learning.preparing.pieces import choose_spans, cut_into_pieces
from cliquekit.vision.learning.preparing.sources import Source
from cliquekit.vision.media.images import (
    ImageRef,
    decode_all,
    is_large,
    make_image_ref,
    shrink_large,
)
from cliquekit.vision.media.photos import UnreadableError

_MIN_PIXELS = 2
_CHECKED_SIDE = 512  # a large TIFF is read at this size, to check that it is intact
_TRIES_PER_IMAGE = 2  # the candidates that are opened for each unlabelled image that is wanted


class TrainingImage(NamedTuple):
    """An image or a piece of one, with its labels. Boxes run from 0 to 1."""

    ref: ImageRef
    size: tuple[int, int]
    span: float  # the length, in its pixels, that is resized to the model's long side
    objects: Detections  # those that are not `present` were rejected by a person
    ignored: Floats
    is_complete: bool  # what has no box is background, apart from things of the `open_classes`
    open_classes: tuple[int, ...] = ()  # the classes that nobody has labelled here
    is_checked: bool = True  # a person has labelled it, in whole or in part
    may_be_unlabelled: bool = False
    is_region: bool = False  # it is a done region of an image that is not done
    in_windows: bool = False  # its image is too large to see whole
    unsought_classes: tuple[int, ...] = ()  # the classes that no model has searched for here


class TrainingSet(NamedTuple):
    """The images to learn from, and their classes. A box's class is a place in `learnt`."""

    classes: list[Category]
    learnt: list[int]  # the places of the classes that have a box
    images: list[TrainingImage]


def open_training_set(
    sources: Sequence[Source], classes: list[Category], cache: Cache, *, in_pieces: bool = True
) -> TrainingSet:
    """Check the sources' images and boxes, and build the training set from the usable ones.

    With `in_pieces`, large images and done regions are cut into pieces. Raise InputError if no box
    is usable.
    """
    faults = Faults()
    sources = list(_open_sources(_limit_unchecked(sources), cache, faults))
    faults.warn()
    if in_pieces and _list_boxed_classes(sources):
        sources = _limit_unchecked(cut_into_pieces(sources, params.DEFAULT.pieces))
    if not (learnt := _list_boxed_classes(sources)):
        raise InputError("there is no usable box to learn from. Label at least one object")
    if unused_names := [
        category.name for number, category in enumerate(classes) if number not in learnt
    ]:
        warnings.warn(
            "classes that have no box keep their ids, but are not learnt: "
            f"{join_quoted_names(unused_names)}",
            stacklevel=3,
        )
    return TrainingSet(classes, learnt, [_to_training_image(source, learnt) for source in sources])


def count_images(images: Sequence[TrainingImage]) -> int:
    """Count the distinct images. All the pieces of one image count as one."""
    return len({image.ref.whole for image in images})


def open_held_out(
    sources: Sequence[Source], training: TrainingSet, cache: Cache
) -> list[TrainingImage]:
    """Open images to validate on, with the training set's class numbers and size of windows."""
    faults = Faults()
    usable_sources = list(_open_sources(sources, cache, faults))
    faults.warn()
    if not _list_boxed_classes(usable_sources):
        return []
    spans: list[float] = []  # if the training set has no windows, the images' own objects decide
    if window_spans := [image.span for image in training.images if image.in_windows]:
        max_whole = params.DEFAULT.zoom.tolerance * max(image.span for image in training.images)
        spans = choose_spans(usable_sources, params.DEFAULT.pieces, max(window_spans), max_whole)
    pieces = cut_into_pieces(usable_sources, params.DEFAULT.pieces, spans)
    return [_to_training_image(source, training.learnt) for source in pieces]


def open_unlabelled(
    refs: Sequence[ImageRef], training: TrainingSet, n_wanted: int, cache: Cache
) -> list[TrainingImage]:
    """Draw up to `n_wanted` unlabelled images that have about the size of the labelled ones.

    Larger ones may cover more ground, and detecting at a wrong scale would give wrong labels.
    """
    spans, tolerance = [image.span for image in training.images], params.DEFAULT.zoom.tolerance
    labelled_identities = {image.ref.identity for image in training.images}
    shuffled_refs = sorted(refs, key=lambda ref: hash_values(ref.path and ref.path.name, ref.frame))
    candidates = []
    for ref in shuffled_refs[: _TRIES_PER_IMAGE * n_wanted]:
        with suppress(UnreadableError):  # `detect` will name it
            candidates.append(make_image_ref(ref.path, ref.frame) if ref.path else ref)
    candidates = [
        ref for ref in candidates if ref.identity not in labelled_identities and not is_large(ref)
    ]
    # In this order, a video's frames decode quickly.
    ordered_refs = sorted(candidates, key=lambda ref: (str(ref.path), ref.frame or 0))
    sizes = {
        ref: size
        for ref, size in zip(ordered_refs, _read_sizes(ordered_refs, cache), strict=True)
        if not isinstance(size, UnreadableError)
        and min(spans) / tolerance <= max(size) <= max(spans) * tolerance
    }
    chosen_refs = {*[ref for ref in candidates if ref in sizes][:n_wanted]}
    return [
        make_unlabelled(ref, size, training) for ref, size in sizes.items() if ref in chosen_refs
    ]


def make_unlabelled(ref: ImageRef, size: tuple[int, int], training: TrainingSet) -> TrainingImage:
    """Make a training image that has no boxes, and in which no class is labelled."""
    no_labels = Detections([]), np.zeros((0, 4)), False, tuple(range(len(training.learnt)))
    return TrainingImage(ref, size, max(size), *no_labels, is_checked=False)


def _list_boxed_classes(sources: Sequence[Source]) -> list[int]:
    """List the numbers of the classes that have a box which is present and not ignored."""
    every_box = (box for source in sources for box in source.image.boxes)
    return sorted({box.object for box in every_box if box.present and not box.is_ignored})


def _to_training_image(source: Source, learnt: list[int]) -> TrainingImage:
    """Convert a source to a training image, with boxes from 0 to 1 and classes as in `learnt`."""
    image = source.image

    def to_shares(image_boxes: Sequence[Box]) -> Floats:
        """Return the boxes' corners as shares of the image's size."""
        return boxes.from_pixels(
            np.reshape([box.xyxy for box in image_boxes], (-1, 4)), *image.size
        )

    label_boxes = [box for box in image.boxes if box.object in learnt and not box.is_ignored]
    class_numbers = [learnt.index(box.object) for box in label_boxes]
    present = [box.present for box in label_boxes]
    done_for = (learnt if image.done else ()) if image.done_for is None else image.done_for
    open_classes = tuple(place for place, number in enumerate(learnt) if number not in done_for)
    sought_classes = {*image.searched_for, *(box.object for box in image.boxes)}
    return TrainingImage(
        source.ref,
        image.size,
        source.span or max(image.size),
        Detections(to_shares(label_boxes), classes=class_numbers, present=present),
        to_shares([box for box in image.boxes if box.is_ignored]),
        len(open_classes) < len(learnt),
        open_classes,
        has_human_work(image),
        source.may_be_unlabelled,
        source.is_region,
        source.in_windows,
        tuple(place for place, number in enumerate(learnt) if number not in sought_classes),
    )


def _limit_unchecked(sources: Sequence[Source]) -> list[Source]:
    """Keep every image that a person has labelled, and a limited number of the others."""
    unchecked_sources = [source for source in sources if not has_human_work(source.image)]
    chosen_ids = {
        *map(id, draw_sources(unchecked_sources, params.DEFAULT.views.max_unchecked_images))
    }
    return [
        source for source in sources if id(source) in chosen_ids or has_human_work(source.image)
    ]


def draw_sources(sources: Sequence[Source], n_wanted: int) -> Sequence[Source]:
    """Draw up to `n_wanted` images: done ones first, then others with a person's work.

    Within each group, rare classes are favoured. The draw goes by a hash of each name, so it
    changes little when images are added.
    """
    if len(sources) <= n_wanted:
        return sources
    classes = [
        {box.object for box in source.image.boxes if box.present} or {-1} for source in sources
    ]
    n_images = Counter(number for image_classes in classes for number in image_classes)

    def rank(place: int) -> tuple[bool, bool, float]:
        """Return an image's sort key, which is lower for those that are drawn first."""
        ref, image = sources[place][:2]
        name = ref.path.name if ref.path else ref.content
        chance = (int(hash_values(name, ref.frame, *(ref.part or ()))[:8], 16) + 0.5) / 16**8
        n_alike = min(n_images[number] for number in classes[place])
        return not image.done, not has_human_work(image), -math.log(chance) * n_alike

    return [sources[place] for place in sorted(sorted(range(len(sources)), key=rank)[:n_wanted])]


def _open_sources(sources: Sequence[Source], cache: Cache, faults: Faults) -> Iterator[Source]:
    """Yield the sources that can be decoded, with their usable boxes in the photos' pixels.

    Whatever is wrong with an image or a box is added to `faults`.
    """
    identified_sources = []
    for source in sources:
        try:
            ref = (
                make_image_ref(source.ref.path, source.ref.frame) if source.ref.path else source.ref
            )
            identified_sources.append(source._replace(ref=ref))
        except UnreadableError as error:
            faults[f"skipped ({error})"].append(str(source.ref))
    sizes = _read_sizes([source.ref for source in identified_sources], cache)
    for source, size in zip(identified_sources, sizes, strict=True):
        if isinstance(size, UnreadableError):
            faults[f"skipped ({size})"].append(str(source.ref))
            continue
        image, usable_boxes = fit_to_photo(source.image, source.ref.path, size, faults), []
        faults.add_broken_boxes(image)
        for box in image.boxes:
            fault, is_usable = _check_box(box, *size)
            if fault:
                faults[fault].append(f"{source.ref}:{','.join(f'{x:.5g}' for x in box.xyxy)}")
            usable_boxes += [box] * is_usable
        yield source._replace(image=replace(image, boxes=usable_boxes))


def _read_sizes(refs: list[ImageRef], cache: Cache) -> Iterator[tuple[int, int] | UnreadableError]:
    """Yield each image's size, or the error if it cannot be decoded.

    Decoding shows that the file is intact. The size is cached, so a later fit decodes nothing.
    """
    keys = [(*ref.identity, "size 1") for ref in refs]
    cache_entries = [*map(cache.get, keys)]
    reduced_refs = [
        ref if entry else shrink_large(ref, _CHECKED_SIDE)
        for ref, entry in zip(refs, cache_entries, strict=True)
    ]
    decoded_images = decode_all(
        ref for ref, entry in zip(reduced_refs, cache_entries, strict=True) if not entry
    )
    for ref, key, entry in zip(reduced_refs, keys, cache_entries, strict=True):
        if entry:
            width, height = entry["size"].tolist()
            yield width, height
        elif isinstance(pixels := next(decoded_images), UnreadableError):
            yield pixels
        else:
            size = ref.part.sides if ref.part else pixels.size
            if ref.path:
                cache.put(key, {"size": np.array(size)})
            yield size


def _check_box(box: Box, width: int, height: int) -> tuple[str | None, bool]:
    """Return a message on what is wrong with a box, or None, and whether the box can be used."""
    x1, y1, x2, y2 = box.xyxy
    if x1 >= width or y1 >= height or min(x2, y2) <= 0:
        return "boxes outside their image are left out", False
    if min(min(x2, width) - max(x1, 0), min(y2, height) - max(y1, 0)) < _MIN_PIXELS - 1e-6:
        return f"boxes under {_MIN_PIXELS} pixels wide or high are left out", False
    if (
        min(x1 / width, y1 / height) < -MAX_OVERHANG
        or max(x2 / width, y2 / height) > 1 + MAX_OVERHANG
    ):
        return "boxes that stick out of their image are clipped", True
    return None, True
