"""A detector's new boxes in an image that already has some."""

from dataclasses import replace
from itertools import compress

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.labels import (
    Box,
    LabelledImage,
    checked_boxes,
    to_detections,
)


def relabelled(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """The `checked` boxes stay, and the new ones fill in around them."""
    checked = [box for box in kept.boxes if box.checked]
    boxes = sorted(checked + _apart_from(checked, new), key=lambda b: (b.object, not b.present))
    return replace(kept, boxes=boxes, alternatives=new.alternatives, cuts=new.cuts)


def beside_kept(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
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
