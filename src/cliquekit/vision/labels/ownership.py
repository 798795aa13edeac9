"""Which boxes are a person's. No other module works that out.

The page marks each box that a person touches as `checked`. Programs may mark only the image, or
nothing. `settle_marks` and `mark_checked` turn those cases into marks too.
"""

from dataclasses import replace

from cliquekit._io.hashing import value_hash
from cliquekit.vision.boxes import SAME_IOU, find_overlaps
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, to_detections

PRESENT_SHARE = 0.82  # of an image's best score, from which discovery marks an instance present


def settle_marks(labels: Labels) -> Labels:
    """Return a copy in which each image's marks agree with its boxes, and with each other.

    An image whose boxes no longer fit its checksum was edited from outside, and becomes `reviewed`.
    """
    return replace(labels, images=[_settle(image, len(labels.names)) for image in labels.images])


def _settle(image: LabelledImage, n_classes: int) -> LabelledImage:
    was_edited = not image.done and image.checksum not in (None, "", hash_boxes(image))
    searched = {*image.searched_for, *(box.object for box in image.boxes)}
    return replace(
        image,
        reviewed=image.reviewed or was_edited or any(box.checked for box in image.boxes),
        done_for=list_done_classes(image, n_classes),
        searched_for=tuple(number for number in range(n_classes) if number in searched),
        needs_check=image.needs_check and not image.done,
    )


def list_done_classes(image: LabelledImage, n_classes: int) -> tuple[int, ...] | None:
    """List the classes of which a person has boxed every instance, or return None if there is none.

    A class that was added after the image was marked done is not among them, until a person boxes
    it there. If a model finds it there first, the image is no longer `done`, but keeps this list.
    """
    every_class = tuple(range(n_classes))
    if image.done_for is None:
        return every_class if image.done else None
    if not image.done:  # if it was done for all, someone has taken the mark back
        return None if {*every_class} <= {*image.done_for} else image.done_for
    boxed = {box.object for box in image.boxes if box.present or box.checked}
    return tuple(number for number in every_class if number in boxed or number in image.done_for)


def is_complete(image: LabelledImage, n_classes: int) -> bool:
    """Whether a person has boxed every instance of every class."""
    return image.done and len(list_done_classes(image, n_classes) or ()) == n_classes


def has_human_work(image: LabelledImage) -> bool:
    is_marked = image.done or image.reviewed or image.needs_check or bool(image.done_regions)
    return is_marked or any(box.checked for box in image.boxes)


def is_in_done_region(box: Box, image: LabelledImage) -> bool:
    """Whether a person has boxed every instance of this box's class where it lies."""
    return any(box.object in each.done_for and each.holds(box) for each in image.done_regions)


def is_reviewed_as_whole(image: LabelledImage) -> bool:
    """Whether the image is marked but none of its boxes is, so that the mark goes for them all."""
    return (image.done or image.reviewed) and not any(box.checked for box in image.boxes)


def mark_checked(image: LabelledImage) -> LabelledImage:
    """Return the image with `checked` set on every box that a person has decided on."""
    is_whole = is_reviewed_as_whole(image)
    if not (is_whole or image.done or image.done_regions):
        return image

    def is_decided(box: Box) -> bool:
        if box.present:
            return is_whole or image.done or is_in_done_region(box, image)
        return is_whole and _was_switched_off(box, image)

    boxes = [replace(box, checked=True) if is_decided(box) else box for box in image.boxes]
    return replace(image, boxes=boxes, reviewed=image.reviewed or any(b.checked for b in boxes))


def _was_switched_off(box: Box, image: LabelledImage) -> bool:
    """Whether an absent box scores so high that it must have begun as present."""
    cut = image.cuts[box.object] if box.object < len(image.cuts) else None
    if cut is None:
        cut = PRESENT_SHARE * max(each.score for each in image.boxes_of(box.object))
    return box.score >= cut


def list_rejected(image: LabelledImage) -> list[Box]:
    """List the boxes that a person rejected, except those that gave way to a better box."""
    if not (absent := [b for b in mark_checked(image).boxes if b.checked and not b.present]):
        return []
    present = to_detections([box for box in image.boxes if box.present], image)
    rows, _, ious = find_overlaps(to_detections(absent, image).xyxy, present.xyxy)
    replaced = {*rows[ious > SAME_IOU].tolist()}
    return [box for row, box in enumerate(absent) if row not in replaced]


def seal_image(image: LabelledImage) -> LabelledImage:
    """Return the image with a checksum of its boxes, so that a later edit will be noticed."""
    return replace(image, checksum=hash_boxes(image))


def hash_boxes(image: LabelledImage) -> str:
    rows = [(int(box.object), *map(float, box.xyxy), bool(box.present)) for box in image.boxes]
    return value_hash(sorted(rows))[:12]


def hash_labels(labels: Labels) -> str:
    """Hash the names, boxes and marks. Stored results hold this hash, so it must not change."""
    images = labels.images
    boxes = [
        (image.path, image.frame, box.object, *map(float, box.xyxy), box.present)
        for image in images
        for box in image.boxes
    ]
    done = [(image.path, image.frame) for image in images if image.done]
    checked = [(*map(float, box.xyxy),) for image in images for box in image.boxes if box.checked]
    judged = [(i.path, f["kind"], f["state"]) for i in images for f in i.findings if "state" in f]
    refined = [each for image in images for box in image.boxes for each in list_refinements(box)]
    regions = [(i.path, *map(float, each.xyxy)) for i in images for each in i.done_regions]
    return value_hash(labels.names, [*boxes, *done, *checked, *judged, *refined, *regions])


def list_refinements(box: Box) -> list[object]:
    """List the mask and the track of a box, as far as they are a person's work."""
    mask = [box.mask["counts"]] if box.mask and box.mask_checked else []
    return [*mask, *[box.track] * box.track_checked]


def has_untraced_edits(labels: Labels) -> bool:
    """Whether someone has changed boxes, and neither a mark nor a checksum tells in which image."""
    is_traced = all(image.checksum != "" for image in labels.images)
    return not (is_traced or any(map(has_human_work, labels.images))) and is_edited(labels)


def is_edited(labels: Labels) -> bool:
    return labels.checksum != hash_labels(labels)
