"""Run `--track`: link boxes through each sequence, drop one-frame flickers, and fill gaps."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

import numpy as np
from PIL import Image

from cliquekit.vision.boxes import SAME_IOU, iou
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.labels.sequences import group_sequences
from cliquekit.vision.media.images import decode_all
from cliquekit.vision.tracking import params
from cliquekit.vision.tracking.affinity import measure_colours
from cliquekit.vision.tracking.linking import link_tracks
from cliquekit.vision.tracking.tracklets import SequenceBoxes

logger = logging.getLogger(__name__)

Track = list[tuple[int, Box]]
"""Boxes, each with the index of its image in the sequence."""


def add_tracks(labels: Labels, seed: int) -> None:
    """Link the present boxes of each sequence into tracks numbered from 1, in place.

    Gaps in a track get boxes, and a box that shows in only one frame is marked absent, except in
    images that a person has worked on. Tracks that a person made keep their boxes and numbers.
    """
    logger.info("Linking the boxes.")
    checked_numbers = {
        box.track for image in labels.images for box in image.boxes if box.track_checked
    }
    free_numbers = (number for number in count(1) if number not in checked_numbers)
    for name, sequence in group_sequences(labels).items():
        images = [image for _, image in sequence]
        for box in (box for image in images for box in image.boxes if not box.track_checked):
            box.track = None
        tracks = sorted(_find_tracks(labels, images, seed), key=lambda track: track[0][0])
        n_linked = sum(len(track) for track in tracks if len(track) > 1)
        is_smooth = n_linked >= params.DEFAULT.min_linked_share * sum(map(len, tracks))
        if not is_smooth:
            warnings.warn(
                f"few boxes of {name} go on from one image to the next. Tracking needs a video's "
                "frames, with a higher --fps if things move fast",
                stacklevel=2,
            )
        for track in tracks:
            [(time, box), *rest] = track
            # At either end of the sequence, one box may be all that it shows of a longer track.
            if (
                is_smooth
                and not rest
                and 0 < time < len(images) - 1
                and _can_change_boxes(images[time])
            ):
                box.present = False
                continue
            number = next(free_numbers)
            for box in [*(box for _, box in track), *_fill_gaps(track, images)]:
                box.track = number
        for image in filter(_can_change_boxes, images):
            image.boxes.sort(key=lambda box: (box.object, not box.present))


def _can_change_boxes(image: LabelledImage) -> bool:
    """Return whether tracking may add or drop boxes here: only if no person has worked on it."""
    return not has_human_work(image)


def _find_tracks(labels: Labels, images: Sequence[LabelledImage], seed: int) -> Iterator[Track]:
    """Yield the tracks in one sequence of images, class by class.

    Boxes that are absent, or whose track a person has set, are left out.
    """
    timed_boxes: Track = []
    colours = []
    frames = decode_all(locate_image(labels, image) for image in images)
    for time, (image, pixels) in enumerate(zip(images, frames, strict=True)):
        size = image.width, image.height
        if not isinstance(pixels, Image.Image) or pixels.size != size:
            pixels = Image.new("RGB", size)  # a kept photo may have gone; its motion still counts
        for box in (box for box in image.boxes if box.present and not box.track_checked):
            timed_boxes.append((time, box))
            colours.append(measure_colours(pixels, box.xyxy))
    for class_number in range(len(labels.names)):
        if rows := [row for row, (_, box) in enumerate(timed_boxes) if box.object == class_number]:
            features = np.array([colours[row] for row in rows])
            boxes = Detections(
                np.array([timed_boxes[row][1].xyxy for row in rows], float), features=features
            )
            times = np.array([timed_boxes[row][0] for row in rows])
            sequence = SequenceBoxes(boxes, times, images[0].width * images[0].height)
            for track in link_tracks(sequence, params.DEFAULT, seed):
                yield [timed_boxes[rows[row]] for row in track]


def _fill_gaps(track: Track, images: Sequence[LabelledImage]) -> Iterator[Box]:
    """Fill the frames that a track skips, and yield each box that does so.

    An absent box near the interpolated position is marked present. If there is none and the gap is
    short, a new box is added to the image.
    """
    for (start, first), (end, last) in pairwise(track):
        for time in range(start + 1, end):
            image, share = images[time], (time - start) / (end - start)
            xyxy = np.multiply(first.xyxy, 1 - share) + np.multiply(last.xyxy, share)
            if not _can_change_boxes(image) or (xyxy[2:] > (image.width, image.height)).any():
                continue
            absent_boxes = [box for box in image.boxes_of(first.object) if not box.present]
            ious = iou(xyxy[None], np.reshape([box.xyxy for box in absent_boxes], (-1, 4)))[0]
            if ious.max(initial=0) > SAME_IOU:
                box = absent_boxes[ious.argmax()]
                box.present = True
            elif end - start - 1 > params.DEFAULT.max_bridge:
                continue
            else:
                score = min(first.score, last.score)
                box = Box(first.object, tuple(xyxy.round(1).tolist()), score)
                if "own detector" in (first.author, last.author):
                    box.author = "own detector"
                image.boxes.append(box)
            yield box
