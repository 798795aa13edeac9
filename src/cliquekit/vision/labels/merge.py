"""Merge a model's new boxes into an image without losing a person's. No other module does so."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cliquekit.vision.arrays import Bools
from cliquekit.vision.boxes import COPY_IOU, SAME_IOU, find_overlaps
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.ownership import is_in_done_region, is_reviewed_as_whole, mark_checked
from cliquekit.vision.labels.records import LabelledImage, to_detections


def merge_boxes(old: LabelledImage, new: LabelledImage) -> LabelledImage:
    """Return the image `old` with a model's boxes from `new` merged in.

    Only the unchecked boxes of the classes that `new` was searched for are replaced. A new box is
    dropped if a checked one covers it, or if its image or region is done for its class.

    In an image that was reviewed as a whole, the new boxes of a class that was searched for before
    become alternatives, since the person may have deleted exactly those. A done image that gets a
    box, of a class that was added later, is no longer done.

    `old` must have been through `reconcile_marks`, and both images must number their classes alike.
    """
    marked_image = mark_checked(old)
    checked_boxes = [box for box in marked_image.boxes if box.checked]
    classes = {*new.searched_for} - {*(old.done_for or ())}
    are_covered = find_covered(to_detections(new.boxes, old), to_detections(checked_boxes, old))
    boxes = [
        box
        for box, is_covered in zip(new.boxes, are_covered, strict=True)
        if box.object in classes and not (box.checked or is_covered or is_in_done_region(box, old))
    ]
    alternatives = [box for box in old.alternatives if box.object not in classes]
    alternatives += [box for box in new.alternatives if box.object in classes]
    searched_for = tuple(sorted({*old.searched_for, *new.searched_for}))
    if is_reviewed_as_whole(old):
        classes -= {*old.searched_for}
        suggestions = [box for box in boxes if box.present and box.object not in classes]
        alternatives += [replace(box, present=False) for box in suggestions]
        boxes = [box for box in boxes if box.object in classes]
    if (old.done or is_reviewed_as_whole(old)) and not any(box.present for box in boxes):
        return replace(old, alternatives=alternatives, searched_for=searched_for)
    remaining_boxes = [
        box for box in marked_image.boxes if box.checked or box.object not in classes
    ]
    return replace(
        marked_image,
        boxes=sorted(remaining_boxes + boxes, key=lambda box: (box.object, not box.present)),
        alternatives=alternatives,
        searched_for=searched_for,
        cuts=_merge_cuts(old, new, classes),
        done=False,
    )


def find_covered(found: Detections, labels: Detections) -> Bools:
    """Return whether each of a model's boxes overlaps a label by more than `SAME_IOU`.

    A rejected label covers only the boxes of its own class. So does one for which the model has a
    closer box of the right class: it has then seen two objects, such as a rider and a horse.
    """
    rows, columns, ious = find_overlaps(found.xyxy, labels.xyxy)
    is_same_class = found.classes[rows] == labels.classes[columns]
    is_match, match_ious = is_same_class & found.present[rows], np.zeros(len(labels))
    np.maximum.at(match_ious, columns[is_match], ious[is_match])
    is_other_object = (ious < match_ious[columns]) & (ious < COPY_IOU)
    is_barred = is_same_class | (labels.present[columns] & ~is_other_object)
    return np.isin(np.arange(len(found)), rows[(ious > SAME_IOU) & is_barred])


def _merge_cuts(
    old: LabelledImage, new: LabelledImage, classes: Collection[int]
) -> tuple[float | None, ...]:
    """Return each class's score threshold: from `new` for `classes`, and otherwise from `old`."""
    old_cuts, new_cuts = dict(enumerate(old.cuts)), dict(enumerate(new.cuts))
    return tuple((new_cuts if n in classes else old_cuts).get(n) for n in old_cuts | new_cuts)
