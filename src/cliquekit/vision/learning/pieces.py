"""Cutting labelled images into pieces: their done regions, and windows of the large ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.learning.params import MIN_VISIBLE, PieceParams
from cliquekit.vision.learning.sources import Source
from cliquekit.vision.learning.windows import Window, lay_windows
from cliquekit.vision.media.parts import Part


def cut_into_pieces(
    sources: Sequence[Source], params: PieceParams, spans: Sequence[float] = ()
) -> list[Source]:
    """Replace the images that have done regions, or tiny objects, by pieces that count as images.

    Each object counts in one piece only, so a fit without a piece has not seen its objects.
    Without `spans`, which give each image's windows their side, the objects' size decides.
    """
    spans = spans or choose_spans(sources, params)
    pieces = [
        piece
        for source, span in zip(sources, spans, strict=True)
        for piece in _cut_image(
            source._replace(span=span, in_windows=span < max(source.image.size)), params
        )
    ]
    complete = [each for each in pieces if _is_complete(each.image) and not each.may_be_unlabelled]
    if len(complete) != 1:
        return pieces
    return [
        part
        for each in pieces
        for part in (_quarter(each, params) if each is complete[0] else [each])
    ]


def choose_spans(sources: Sequence[Source], params: PieceParams) -> list[float]:
    """Return for each image how many of its pixels the network is to see across, at a time."""
    sizes = [np.sqrt(boxes.areas(_list_objects(each.image))) for each in sources]
    usual = np.median(np.concatenate(sizes))
    sides = np.array([max(each.image.size) for each in sources], float)
    shares = np.array([np.median(each) if len(each) else usual for each in sizes]) / sides
    has_regions = np.array([_has_regions(each.image) for each in sources])
    is_large = shares < np.where(has_regions, params.least_share_in_regions, params.least_share)
    is_large &= sides > params.least_span
    if is_large.any():
        size = np.median(shares[is_large] * sides[is_large])
        share = params.share if is_large.all() else np.median(shares[~is_large])
        # In steps of half an octave, so that a few more labels seldom outdate the cache.
        span = max(2 ** (round(2 * np.log2(size / share)) / 2), params.least_span)
        sides[is_large] = np.minimum(sides[is_large], span)
    return [*map(float, sides)]


def _cut_image(source: Source, params: PieceParams) -> Iterator[Source]:
    image = source.image
    if not _has_regions(image) and source.span >= max(image.size):
        yield source
        return
    xyxy, is_free = _list_corners(image.boxes), np.ones(len(image.boxes), bool)
    overlap = min(_measure_overlap(image, params), source.span / 2)
    for region in image.done_regions if _has_regions(image) else ():
        for window in lay_windows(region.xyxy, source.span, overlap):
            is_own = is_free & window.holds(xyxy)
            done_for = tuple({*region.done_for, *(image.done_for or ())})
            yield _cut_piece(source, window, xyxy, is_own, done_for)._replace(is_region=True)
            is_free &= ~is_own

    windows = lay_windows((0, 0, *image.size), source.span, overlap)
    if not _is_complete(image):  # only the labels say anything
        is_worked_on = has_human_work(image)
        is_sure = [b.checked if is_worked_on else not b.is_ignored for b in image.boxes]
        labelled = xyxy[is_free & np.array(is_sure, bool)]
        windows = [window for window in windows if window.holds(labelled).any()]
    for window in windows:
        yield _cut_piece(source, window, xyxy, is_free & window.holds(xyxy), image.done_for)


def _quarter(source: Source, params: PieceParams) -> list[Source]:
    """Cut the only fully labelled image in four, if it has enough objects, to cross-validate on."""
    image, overlap = source.image, _measure_overlap(source.image, params)
    if len(_list_objects(image)) < params.least_objects or overlap > min(image.size) / 3:
        return [source]
    xyxy = _list_corners(image.boxes)
    return [
        _cut_piece(source, window, xyxy, window.holds(xyxy), image.done_for)
        for window in lay_windows((0, 0, *image.size), (max(image.size) + overlap) / 2, overlap)
    ]


def _cut_piece(
    source: Source,
    window: Window,
    xyxy: Floats,
    is_own: Bools,
    done_for: tuple[int, ...] | None,
) -> Source:
    """Return a window as an image. Objects that are not its own, or are cut off, are ignored."""
    image, (width, height) = source.image, Part.of(window.xyxy).sides
    clipped = (xyxy - window.xyxy[:2] * 2).clip(0, (width, height) * 2)
    visible = boxes.areas(clipped) / boxes.areas(xyxy)
    shown = []
    for row in np.flatnonzero(visible).tolist():
        box = replace(image.boxes[row], xyxy=tuple(clipped[row].tolist()))
        if is_own[row] and visible[row] > MIN_VISIBLE:
            shown.append(box)
        elif box.present:
            shown.append(replace(box, attributes={"difficult": 1}))
    piece = replace(image, width=width, height=height, boxes=shown, done_for=done_for)
    corner = source.ref.part.xyxy[:2] if source.ref.part else (0, 0)
    part = Part.of(np.add(window.xyxy, corner * 2).tolist())
    return source._replace(ref=replace(source.ref, part=part), image=piece)


def _has_regions(image: LabelledImage) -> bool:
    return bool(image.done_regions) and not image.done


def _is_complete(image: LabelledImage) -> bool:
    return image.done or bool(image.done_for)


def _list_corners(own: Sequence[Box]) -> Floats:
    return np.array([box.xyxy for box in own], float).reshape(-1, 4)


def _list_objects(image: LabelledImage) -> Floats:
    return _list_corners([box for box in image.boxes if box.present and not box.is_ignored])


def _measure_overlap(image: LabelledImage, params: PieceParams) -> float:
    """Return the overlap of windows in which nearly every object is whole in its own."""
    sides = boxes.sides(_list_objects(image)).max(axis=1)
    return float(np.quantile(sides, params.whole_quantile)) if len(sides) else 0
