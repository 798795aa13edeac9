"""Decide which boxes are a person's work. No other module works that out.

The page marks each box that a person touches as `checked`. Other programs may mark only the image,
or nothing. `reconcile_marks` and `mark_checked` turn those cases into marks too.
"""

from dataclasses import replace

from cliquekit._io.hashing import hash_values
from cliquekit.vision.boxes import SAME_IOU, find_overlaps
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, to_detections

# Discovery marks an instance present if it has at least this share of its image's best score.
PRESENT_SHARE = 0.82


def reconcile_marks(labels: Labels) -> Labels:
    """Return a copy in which each image's flags agree with its boxes and with each other.

    The flags are `reviewed`, `done_for`, `searched_for` and `needs_check`. An image whose boxes no
    longer match its checksum was edited by another program, and becomes `reviewed`.
    """
    return replace(
        labels, images=[_reconcile_image_marks(image, len(labels.names)) for image in labels.images]
    )


def _reconcile_image_marks(image: LabelledImage, n_classes: int) -> LabelledImage:
    """Return a copy of one image whose flags, such as `reviewed`, agree with its boxes."""
    was_edited = not image.done and image.checksum not in (None, "", hash_boxes(image))
    searched_classes = {*image.searched_for, *(box.object for box in image.boxes)}
    return replace(
        image,
        reviewed=image.reviewed or was_edited or any(box.checked for box in image.boxes),
        done_for=list_done_classes(image, n_classes),
        searched_for=tuple(number for number in range(n_classes) if number in searched_classes),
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
    if not image.done:  # a list of all classes then means that the mark was taken back
        return None if {*every_class} <= {*image.done_for} else image.done_for
    boxed_classes = {box.object for box in image.boxes if box.present or box.checked}
    return tuple(
        number for number in every_class if number in boxed_classes or number in image.done_for
    )


def is_complete(image: LabelledImage, n_classes: int) -> bool:
    """Return whether a person has boxed every instance of every class in the image."""
    return image.done and len(list_done_classes(image, n_classes) or ()) == n_classes


def has_human_work(image: LabelledImage) -> bool:
    """Return whether a person has checked a box, or marked the image or a region of it."""
    is_marked = image.done or image.reviewed or image.needs_check or bool(image.done_regions)
    return is_marked or any(box.checked for box in image.boxes)


def is_in_done_region(box: Box, image: LabelledImage) -> bool:
    """Return whether the box's centre lies in a region that is marked done for its class."""
    return any(
        box.object in region.done_for and region.has_centre_of(box) for region in image.done_regions
    )


def is_reviewed_as_whole(image: LabelledImage) -> bool:
    """Return whether the image is done or reviewed although none of its boxes is checked.

    The image's mark then counts for all of its boxes.
    """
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
    """Return whether an absent box scores so high that a model must have marked it present.

    It is then a person who made it absent.
    """
    cut = image.cuts[box.object] if box.object < len(image.cuts) else None
    if cut is None:
        cut = PRESENT_SHARE * max(other.score for other in image.boxes_of(box.object))
    return box.score >= cut


def list_rejected(image: LabelledImage) -> list[Box]:
    """List the boxes that a person rejected, except those that a present box has replaced."""
    if not (
        rejected_boxes := [b for b in mark_checked(image).boxes if b.checked and not b.present]
    ):
        return []
    present_detections = to_detections([box for box in image.boxes if box.present], image)
    rows, _, ious = find_overlaps(
        to_detections(rejected_boxes, image).xyxy, present_detections.xyxy
    )
    replaced_rows = {*rows[ious > SAME_IOU].tolist()}
    return [box for row, box in enumerate(rejected_boxes) if row not in replaced_rows]


def stamp_checksum(image: LabelledImage) -> LabelledImage:
    """Return a copy of the image with a checksum of its boxes, so that a later edit is noticed."""
    return replace(image, checksum=hash_boxes(image))


def hash_boxes(image: LabelledImage) -> str:
    """Hash the classes, corners and presence of an image's boxes, in any order."""
    rows = [(int(box.object), *map(float, box.xyxy), bool(box.present)) for box in image.boxes]
    return hash_values(sorted(rows))[:12]


def hash_labels(labels: Labels) -> str:
    """Hash the class names, boxes and marks, so that an edit of a result can be detected.

    Stored results hold this hash, so the way it is computed must not change.
    """
    images = labels.images
    boxes = [
        (image.path, image.frame, box.object, *map(float, box.xyxy), box.present)
        for image in images
        for box in image.boxes
    ]
    done_images = [(image.path, image.frame) for image in images if image.done]
    checked_corners = [
        (*map(float, box.xyxy),) for image in images for box in image.boxes if box.checked
    ]
    decided_findings = [
        (i.path, f["kind"], f["state"]) for i in images for f in i.findings if "state" in f
    ]
    refinements = [
        item for image in images for box in image.boxes for item in list_checked_mask_and_track(box)
    ]
    regions = [(i.path, *map(float, region.xyxy)) for i in images for region in i.done_regions]
    return hash_values(
        labels.names,
        [*boxes, *done_images, *checked_corners, *decided_findings, *refinements, *regions],
    )


def list_checked_mask_and_track(box: Box) -> list[object]:
    """List a box's mask (as run lengths) and its track number, each only if a person set it."""
    mask = [box.mask["counts"]] if box.mask and box.mask_checked else []
    return [*mask, *[box.track] * box.track_checked]


def has_untraced_edits(labels: Labels) -> bool:
    """Return whether the labels were edited, but no mark or checksum says in which image."""
    has_image_checksums = all(image.checksum != "" for image in labels.images)
    return not (has_image_checksums or any(map(has_human_work, labels.images))) and is_edited(
        labels
    )


def is_edited(labels: Labels) -> bool:
    """Return whether the labels no longer match their stored checksum, or have none."""
    return labels.checksum != hash_labels(labels)
