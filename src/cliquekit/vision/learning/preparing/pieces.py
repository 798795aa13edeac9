"""Cut labelled images into pieces: their done regions, and windows of the large ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.learning.params import MIN_VISIBLE, PieceParams
from cliquekit.vision.learning.preparing.sources import Source
from cliquekit.vision.learning.windows import Window, lay_windows
from cliquekit.vision.media.parts import Part


def cut_into_pieces(
    sources: Sequence[Source], params: PieceParams, spans: Sequence[float] = ()
) -> list[Source]:
    """Replace each image that has done regions, or tiny objects, by pieces that count as images.

    Each object counts in one piece only, so a fit without a piece has not seen its objects. If
    there is only one fully labelled piece, it may be cut in four for cross-validation.

    `spans` gives the side of each image's windows. By default, `choose_spans` does.
    """
    spans = spans or choose_spans(sources, params)
    pieces = [
        piece
        for source, span in zip(sources, spans, strict=True)
        for piece in _cut_image(
            source._replace(span=span, in_windows=span < max(source.image.size)), params
        )
    ]
    complete_pieces = [
        piece for piece in pieces if _is_complete(piece.image) and not piece.may_be_unlabelled
    ]
    if len(complete_pieces) != 1:
        return pieces
    return [
        part
        for piece in pieces
        for part in (_cut_into_quarters(piece, params) if piece is complete_pieces[0] else [piece])
    ]


def choose_spans(
    sources: Sequence[Source],
    params: PieceParams,
    window_side: float | None = None,
    max_whole_side: float = math.inf,
) -> list[float]:
    """Choose each image's span: how many of its pixels the network sees across at a time.

    That is the image's long side, or the side of a window if its objects are too small for that,
    or if it is longer than `max_whole_side`. Without `window_side`, the objects' size sets that.
    """
    sizes = [np.sqrt(boxes.measure_areas(_list_object_corners(source.image))) for source in sources]
    overall_median = np.median(np.concatenate(sizes))
    sides = np.array([max(source.image.size) for source in sources], float)
    median_sizes = [np.median(values) if len(values) else overall_median for values in sizes]
    shares = np.array(median_sizes) / sides
    has_regions = np.array([_has_regions(source.image) for source in sources])
    is_large = shares < np.where(has_regions, params.least_share_in_regions, params.least_share)
    is_large &= sides > params.least_span
    is_large |= sides > max_whole_side
    if not is_large.any():
        return [*map(float, sides)]
    if window_side is None:
        size = np.median(shares[is_large] * sides[is_large])
        share = params.share if is_large.all() else np.median(shares[~is_large])
        # Round to a power of the root of 2, so that a few more labels seldom outdate the cache.
        window_side = max(2 ** (round(2 * np.log2(size / share)) / 2), params.least_span)
    sides[is_large] = np.minimum(sides[is_large], window_side)
    return [*map(float, sides)]


def _cut_image(source: Source, params: PieceParams) -> Iterator[Source]:
    """Yield an image's pieces: the windows of its done regions, and then those of the whole image.

    An image that has no regions and fits in one window is yielded as it is.
    """
    image = source.image
    if not _has_regions(image) and source.span >= max(image.size):
        yield source
        return
    xyxy, is_unassigned = _list_corners(image.boxes), np.ones(len(image.boxes), bool)
    overlap = min(_measure_overlap(image, params), source.span / 2)
    for region in image.done_regions if _has_regions(image) else ():
        for window in lay_windows(region.xyxy, source.span, overlap):
            is_assigned = is_unassigned & window.holds(xyxy)
            done_for = tuple({*region.done_for, *(image.done_for or ())})
            yield _cut_piece(source, window, xyxy, is_assigned, done_for)._replace(is_region=True)
            is_unassigned &= ~is_assigned

    windows = lay_windows((0, 0, *image.size), source.span, overlap)
    if not _is_complete(image):  # only the windows that hold a label can teach anything
        is_worked_on = has_human_work(image)
        is_sure = [box.checked if is_worked_on else not box.is_ignored for box in image.boxes]
        labelled_xyxy = xyxy[is_unassigned & np.array(is_sure, bool)]
        windows = [window for window in windows if window.holds(labelled_xyxy).any()]
    for window in windows:
        yield _cut_piece(source, window, xyxy, is_unassigned & window.holds(xyxy), image.done_for)


def _cut_into_quarters(source: Source, params: PieceParams) -> list[Source]:
    """Cut an image into up to four overlapping pieces, so that it can be cross-validated on.

    It stays whole if it has too few objects, or too large ones.
    """
    image, overlap = source.image, _measure_overlap(source.image, params)
    if len(_list_object_corners(image)) < params.least_objects or overlap > min(image.size) / 3:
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
    is_assigned: Bools,
    done_for: tuple[int, ...] | None,
) -> Source:
    """Return a window of an image as a source of its own, with boxes in the window's pixels.

    Objects that are not assigned to this window, or are cut off by it, are marked to be ignored.
    """
    image, (width, height) = source.image, Part.from_corners(window.xyxy).sides
    clipped_xyxy = (xyxy - window.xyxy[:2] * 2).clip(0, (width, height) * 2)
    visible_shares = boxes.measure_areas(clipped_xyxy) / boxes.measure_areas(xyxy)
    piece_boxes = []
    for row in np.flatnonzero(visible_shares).tolist():
        box = replace(image.boxes[row], xyxy=tuple(clipped_xyxy[row].tolist()))
        if is_assigned[row] and visible_shares[row] > MIN_VISIBLE:
            piece_boxes.append(box)
        elif box.present:
            piece_boxes.append(replace(box, attributes={"difficult": 1}))
    piece = replace(image, width=width, height=height, boxes=piece_boxes, done_for=done_for)
    corner = source.ref.part.xyxy[:2] if source.ref.part else (0, 0)
    part = Part.from_corners(np.add(window.xyxy, corner * 2).tolist())
    return source._replace(ref=replace(source.ref, part=part), image=piece)


def _has_regions(image: LabelledImage) -> bool:
    """Return whether some regions of the image are done, while the image as a whole is not."""
    return bool(image.done_regions) and not image.done


def _is_complete(image: LabelledImage) -> bool:
    """Return whether the whole image is fully labelled, for at least one class."""
    return image.done or bool(image.done_for)


def _list_corners(image_boxes: Sequence[Box]) -> Floats:
    """Return the boxes' corners as an (n, 4) array."""
    return np.array([box.xyxy for box in image_boxes], float).reshape(-1, 4)


def _list_object_corners(image: LabelledImage) -> Floats:
    """Return the corners of an image's boxes that are present and not ignored."""
    return _list_corners([box for box in image.boxes if box.present and not box.is_ignored])


def _measure_overlap(image: LabelledImage, params: PieceParams) -> float:
    """Return how many pixels windows must overlap for nearly every object to fit whole in one."""
    sides = boxes.measure_sides(_list_object_corners(image)).max(axis=1)
    return float(np.quantile(sides, params.whole_quantile)) if len(sides) else 0
