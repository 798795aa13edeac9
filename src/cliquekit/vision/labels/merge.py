"""The one rule by which a model's boxes join those that an image has."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.labels.ownership import is_reviewed_as_whole, mark_checked
from cliquekit.vision.labels.records import Box, LabelledImage, to_detections


def merge_boxes(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """Replace the unchecked boxes of the classes that `new` was searched for, and nothing else.

    A new box gives way to a checked one in its place, and a class that the image is done for gets
    none. An image that was reviewed as a whole gets the new boxes of a class that it was searched
    for before as alternatives, since the person may have deleted just those. A done image that
    gets a box, of a class that was added later, is done no longer.

    `kept` must have been through `settle_marks`, and both must number their classes alike.
    """
    marked = mark_checked(kept)
    checked = [box for box in marked.boxes if box.checked]
    classes = {*new.searched_for} - {*(kept.done_for or ())}
    boxes = _drop_covered([b for b in new.boxes if b.object in classes], checked, kept)
    alternatives = [box for box in kept.alternatives if box.object not in classes]
    alternatives += [box for box in new.alternatives if box.object in classes]
    searched_for = tuple(sorted({*kept.searched_for, *new.searched_for}))
    if is_reviewed_as_whole(kept):
        classes -= {*kept.searched_for}
        offered = [box for box in boxes if box.present and box.object not in classes]
        alternatives += [replace(box, present=False) for box in offered]
        boxes = [box for box in boxes if box.object in classes]
    if (kept.done or is_reviewed_as_whole(kept)) and not any(box.present for box in boxes):
        return replace(kept, alternatives=alternatives, searched_for=searched_for)
    others = [box for box in marked.boxes if box.checked or box.object not in classes]
    return replace(
        marked,
        boxes=sorted(others + boxes, key=lambda box: (box.object, not box.present)),
        alternatives=alternatives,
        searched_for=searched_for,
        cuts=_merge_cuts(kept, new, classes),
        done=False,
    )


def _drop_covered(boxes: list[Box], checked: list[Box], image: LabelledImage) -> list[Box]:
    """Drop the boxes that lie on a checked one. A rejected box bars only its own class."""
    new, decided = to_detections(boxes, image), to_detections(checked, image)
    is_barred = decided.present | (new.classes[:, None] == decided.classes)
    is_covered = ((new.iou(decided) > SAME_IOU) & is_barred).any(axis=1)
    return [boxes[row] for row in np.flatnonzero(~is_covered)]


def _merge_cuts(
    kept: LabelledImage, new: LabelledImage, classes: Collection[int]
) -> tuple[float | None, ...]:
    old_cuts, new_cuts = dict(enumerate(kept.cuts)), dict(enumerate(new.cuts))
    return tuple((new_cuts if n in classes else old_cuts).get(n) for n in old_cuts | new_cuts)
