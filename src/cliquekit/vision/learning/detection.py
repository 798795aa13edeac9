"""`detect`, step by step: images, network, boxes, and what to label next."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError
from cliquekit.vision import runs
from cliquekit.vision.datasets.records import class_key
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.stages import PREVIEW, Stage
from cliquekit.vision.labels import (
    Box,
    LabelledImage,
    has_unmarked_edits,
    to_boxes,
)
from cliquekit.vision.learning.merging import beside_kept
from cliquekit.vision.learning.model import Header, fingerprint_of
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
        entry.is_due = not is_settled and worklist.is_available(entry.ref)

    # 2. Run the network.
    is_finished = True
    try:
        extractor.extract([entry.ref for entry in worklist.entries if entry.is_due], callback)
    except KeyboardInterrupt:
        if not extractor.done:
            raise
        logger.info("Interrupted. Keeping the images that were done; a rerun resumes.")
        is_finished = False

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
                entry.labels = beside_kept(entry.labels, labels) if entry.labels else labels
                entry.is_due = False
                if fingerprint_of(entry.ref) not in header.learnt_from:
                    shortlist.offer(place, entry.ref.identity, outputs[stage])
            place += entry.labels is not None
        suggested = shortlist.choose(seed) if is_finished else ()
    except KeyboardInterrupt:
        if not place:
            raise KeyboardInterrupt from None  # without a clique as its result
        is_finished = False

    # 4. Gather the result.
    root, labelled, skipped = worklist.listing()
    if not labelled:
        raise InputError("found no usable image. Give photos or a video that can be read")
    settings |= worklist.kept_settings
    result = Discovery(root, names, settings, labelled, skipped, _cache=extractor.cache)
    result.suggested = suggested
    return runs.finished(result, kept, extras, extractor, callback, is_finished=is_finished)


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
