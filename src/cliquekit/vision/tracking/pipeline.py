"""`--track`, step by step: sequences, colours, tracks, flickers and gaps."""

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
from cliquekit.vision.tracking.affinity import colours_in
from cliquekit.vision.tracking.linking import tracks_of
from cliquekit.vision.tracking.tracklets import SequenceBoxes

logger = logging.getLogger(__name__)

Track = list[tuple[int, Box]]
"""Boxes, each with the place of its image in the sequence."""


def add_tracks(labels: Labels, seed: int) -> None:
    """Number the tracks from 1. In an image that a person has worked on, no box comes or goes.

    The tracks that a person has made keep their boxes and their numbers.
    """
    logger.info("Linking the boxes.")
    taken = {box.track for image in labels.images for box in image.boxes if box.track_checked}
    numbers = (number for number in count(1) if number not in taken)
    for name, sequence in group_sequences(labels).items():
        images = [image for _, image in sequence]
        for box in (box for image in images for box in image.boxes if not box.track_checked):
            box.track = None
        tracks = sorted(_tracks_in(labels, images, seed), key=lambda track: track[0][0])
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
            if is_smooth and not rest and 0 < time < len(images) - 1 and _is_free(images[time]):
                box.present = False
                continue
            number = next(numbers)
            for box in [*(box for _, box in track), *_bridges(track, images)]:
                box.track = number
        for image in filter(_is_free, images):
            image.boxes.sort(key=lambda box: (box.object, not box.present))


def _is_free(image: LabelledImage) -> bool:
    return not has_human_work(image)


def _tracks_in(labels: Labels, images: Sequence[LabelledImage], seed: int) -> Iterator[Track]:
    seen: Track = []
    colours = []
    frames = decode_all(locate_image(labels, image) for image in images)
    for time, (image, pixels) in enumerate(zip(images, frames, strict=True)):
        size = image.width, image.height
        if not isinstance(pixels, Image.Image) or pixels.size != size:
            pixels = Image.new("RGB", size)  # a kept photo may have gone; its motion still counts
        for box in (box for box in image.boxes if box.present and not box.track_checked):
            seen.append((time, box))
            colours.append(colours_in(pixels, box.xyxy))
    for number in range(len(labels.names)):
        if rows := [row for row, (_, box) in enumerate(seen) if box.object == number]:
            features = np.array([colours[row] for row in rows])
            boxes = Detections(
                np.array([seen[row][1].xyxy for row in rows], float), features=features
            )
            times = np.array([seen[row][0] for row in rows])
            own = SequenceBoxes(boxes, times, images[0].width * images[0].height)
            for track in tracks_of(own, params.DEFAULT, seed):
                yield [seen[rows[row]] for row in track]


def _bridges(track: Track, images: Sequence[LabelledImage]) -> Iterator[Box]:
    """Fill the gaps with absent boxes that lie on the way. In a short gap, make any that lack."""
    for (start, first), (end, last) in pairwise(track):
        for time in range(start + 1, end):
            image, share = images[time], (time - start) / (end - start)
            xyxy = np.multiply(first.xyxy, 1 - share) + np.multiply(last.xyxy, share)
            if not _is_free(image) or (xyxy[2:] > (image.width, image.height)).any():
                continue
            absent = [box for box in image.boxes_of(first.object) if not box.present]
            ious = iou(xyxy[None], np.reshape([box.xyxy for box in absent], (-1, 4)))[0]
            if ious.max(initial=0) > SAME_IOU:
                box = absent[ious.argmax()]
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
