"""`detect`, step by step: images, network, boxes, and what to label next."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError
from cliquekit.vision import runs
from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.datasets.records import class_key
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.stages import PREVIEW, Stage
from cliquekit.vision.labels import (
    Box,
    LabelledImage,
    checked_boxes,
    has_unmarked_edits,
    to_boxes,
    to_detections,
)
from cliquekit.vision.learning.model import Header, mark_of
from cliquekit.vision.learning.suggestions import Shortlist
from cliquekit.vision.result import Discovery
from cliquekit.vision.worklist import Worklist

logger = logging.getLogger(__name__)


def detect(
    images: Any,
    header: Header,
    stage: Stage,
    extractor: Extractor,
    kept: Discovery | None,
    extras: runs.Extras,
    fps: float,
    seed: int,
    callback: Callback | None,
) -> Discovery:
    # 1. List the images, beside those of the kept result, whose classes keep their numbers.
    names, numbers = _merged_names(kept.names if kept else [], header.names)
    cuts = tuple(map(dict(zip(numbers, header.cuts, strict=True)).get, range(len(names))))
    settings = {"fps": runs.fps_setting(fps), "seed": seed, "all_instances": True, "cuts": [*cuts]}
    worklist = Worklist(runs.list_images(images, fps, extractor), kept, extractor)
    is_unmarked = kept and has_unmarked_edits(kept)
    if is_unmarked:
        warnings.warn(
            "the kept result was edited, but no image is marked done or reviewed, so all keep "
            "their boxes. To label them again, leave out --keep",
            stacklevel=3,
        )
    for entry in worklist.entries:
        is_settled = entry.labels is not None and (entry.labels.done or is_unmarked)
        entry.is_due = not is_settled and worklist.is_to_hand(entry.ref)

    # 2. Run the network.
    is_whole = True
    try:
        extractor.extract([entry.ref for entry in worklist.entries if entry.is_due], callback)
    except KeyboardInterrupt:
        if not extractor.done:
            raise
        logger.info("Interrupted. Keeping the images that were done; a rerun resumes.")
        is_whole = False

    # 3. Cut the boxes of each image, and choose the images to label next.
    shortlist, place = Shortlist(), 0
    suggested: tuple[int, ...] = ()
    try:
        for entry in runs.with_notices(worklist.entries, "Boxed %d of %d images."):
            if entry.is_due and entry.ref in extractor.done:
                outputs = extractor.outputs(entry.ref)
                width, height = outputs[PREVIEW]["size"].tolist()
                labels = LabelledImage(None, entry.ref.frame, width, height, [], cuts=cuts)
                labels.boxes = boxes_of(outputs[stage], labels, header.cuts, numbers)
                entry.labels = _beside(entry.labels, labels) if entry.labels else labels
                entry.is_due = False
                if mark_of(entry.ref) not in header.learnt_from:
                    shortlist.offer(place, entry.ref.identity, outputs[stage])
            place += entry.labels is not None
        suggested = shortlist.choose(seed) if is_whole else ()
    except KeyboardInterrupt:
        if not place:
            raise KeyboardInterrupt from None  # without a clique as its result
        is_whole = False

    # 4. Gather the result.
    root, labelled, skipped = worklist.listing()
    if not labelled:
        raise InputError("found no usable image. Give photos or a video that can be read")
    settings |= worklist.kept_settings
    result = Discovery(root, names, settings, labelled, skipped, _cache=extractor.cache)
    result.suggested = suggested
    return runs.finished(result, kept, extras, extractor, callback, is_whole=is_whole)


def _merged_names(kept: list[str], own: list[str]) -> tuple[list[str], list[int]]:
    """All the names, and the number among them of each of the detector's."""
    names = kept + [name for name in own if class_key(name) not in map(class_key, kept)]
    keys = [*map(class_key, names)]
    return names, [keys.index(class_key(name)) for name in own]


def boxes_of(
    found: Arrays, image: LabelledImage, cuts: list[float], numbers: Sequence[int]
) -> list[Box]:
    """From the network's output. `numbers` gives each of its classes a place in the result."""
    scores, classes = found["scores"].astype(float).round(4), found["classes"]  # as they are stored
    is_present = scores >= np.array(cuts)[classes]
    boxes = Detections(found["xyxy"], scores, np.array(numbers)[classes], present=is_present)
    return sorted(to_boxes(boxes[boxes.argsort()], image), key=lambda box: box.object)


def relabelled(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """The `checked` boxes stay, and the new ones fill in around them."""
    checked = [box for box in kept.boxes if box.checked]
    boxes = sorted(checked + _apart_from(checked, new), key=lambda b: (b.object, not b.present))
    return replace(kept, boxes=boxes, alternatives=new.alternatives, cuts=new.cuts)


def _beside(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    if any(box.checked for box in kept.boxes):
        return relabelled(kept, new)
    if not kept.reviewed:
        return new
    # Among boxes that carry no marks, the detector's would pass for checked. So they are offered.
    offered = [box for box in _apart_from(checked_boxes(kept), new) if box.present]
    return replace(kept, alternatives=[replace(box, present=False) for box in offered])


def _apart_from(decided: list[Box], image: LabelledImage) -> list[Box]:
    ious = to_detections(image.boxes, image).iou(to_detections(decided, image))
    return [*compress(image.boxes, ious.max(axis=1, initial=0) <= SAME_IOU)]
