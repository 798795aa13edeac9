"""The one rule by which a model's boxes join those that an image has."""

from collections.abc import Collection
from dataclasses import replace

from cliquekit.vision.boxes import SAME_IOU, find_overlaps
from cliquekit.vision.labels.ownership import is_in_done_region, is_reviewed_as_whole, mark_checked
from cliquekit.vision.labels.records import Box, LabelledImage, to_detections


def merge_boxes(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """Replace the unchecked boxes of the classes that `new` was searched for, and nothing else.

    A new box gives way to a checked one in its place. A class gets none in an image, or a region,
    that is done for it. An image that was reviewed as a whole gets the new boxes of a class that it
    was searched for before as alternatives, since the person may have deleted just those. A done
    image that gets a box, of a class that was added later, is done no longer.

    `kept` must have been through `settle_marks`, and both must number their classes alike.
    """
    marked = mark_checked(kept)
    checked = [box for box in marked.boxes if box.checked]
    classes = {*new.searched_for} - {*(kept.done_for or ())}
    boxes = [b for b in new.boxes if b.object in classes and not is_in_done_region(b, kept)]
    boxes = _drop_covered(boxes, checked, kept)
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
    rows, columns, ious = find_overlaps(new.xyxy, decided.xyxy)
    is_barred = decided.present[columns] | (new.classes[rows] == decided.classes[columns])
    covered = {*rows[(ious > SAME_IOU) & is_barred].tolist()}
    return [box for row, box in enumerate(boxes) if row not in covered]


def _merge_cuts(
    kept: LabelledImage, new: LabelledImage, classes: Collection[int]
) -> tuple[float | None, ...]:
    old_cuts, new_cuts = dict(enumerate(kept.cuts)), dict(enumerate(new.cuts))
    return tuple((new_cuts if n in classes else old_cuts).get(n) for n in old_cuts | new_cuts)
