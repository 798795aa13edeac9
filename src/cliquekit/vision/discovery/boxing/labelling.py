"""Box the objects in one image, and keep the boxes that it has already."""

from dataclasses import replace
from itertools import compress

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects.finder import Objects
from cliquekit.vision.discovery.params import DiscoveryParams
from cliquekit.vision.labels.ownership import has_human_work, mark_checked
from cliquekit.vision.labels.records import LabelledImage, to_boxes, to_detections
from cliquekit.vision.runs import Entry, Run


def list_settled(image: LabelledImage | None) -> set[int]:
    """Return the objects that need no search in this image: searched for already, or done.

    They may have no box, since a person may have deleted it.
    """
    return {*image.searched_for, *(image.done_for or ())} if image else set()


def label_image(
    run: Run,
    entry: Entry,
    features: ImageFeatures,
    objects: Objects,
    params: DiscoveryParams,
    *,
    all_instances: bool,
) -> None:
    """Box the objects in one image, and store the boxes in its entry.

    The user's examples in this image are added as they are. An object that was searched for before
    is skipped, unless it has an example here and no person has worked on the image.
    """
    kept_image, new_image = entry.image, run.make_image(entry.ref, features.size)
    settled_objects = list_settled(kept_image)
    is_reviewed = kept_image is not None and has_human_work(kept_image)
    for number, (localiser, guidance) in objects.items():
        examples = Detections.concatenate(e.box for e in guidance.examples if e.image is features)
        if examples := features.to_image(examples):
            kept_image = _add_examples(
                kept_image or run.make_image(entry.ref, features.size),
                examples.replace(classes=number),
            )
        if number in settled_objects and (is_reviewed or not examples):
            continue
        staying_boxes = (
            [b for b in kept_image.boxes if b.checked or b.object not in new_image.searched_for]
            if kept_image
            else []
        )
        other_objects_boxes = [
            box for box in staying_boxes + new_image.boxes if box.object != number and box.present
        ]
        in_picture = features.to_picture(to_detections(other_objects_boxes, new_image))
        boxes, alternatives = (
            features.to_image(detections).replace(classes=number)
            for detections in localiser.localise(features, in_picture, all_instances=all_instances)
        )
        if examples:
            is_other = boxes.ios(examples).max(axis=1) < params.instances.max_ios_with_example
            boxes = boxes[is_other & all_instances]
        new_image.boxes += to_boxes(boxes, new_image)
        new_image.alternatives += to_boxes(alternatives, new_image)
        new_image.searched_for += (number,)
    run.add_boxes(entry, new_image, kept_image)


def _add_examples(image: LabelledImage, examples: Detections) -> LabelledImage:
    """Return the image with one object's examples added as checked boxes.

    An example replaces the boxes that it overlaps, but is dropped if a present, checked box is
    there already.
    """
    # Do this first, or the examples would seem to be the image's only checked boxes.
    image = mark_checked(image)
    object_boxes = image.boxes_of(int(examples.classes[0]))
    checked_boxes = to_detections(
        [box for box in object_boxes if box.checked and box.present], image
    )
    examples = examples[examples.iou(checked_boxes).max(axis=1, initial=0) <= SAME_IOU]
    overlaps = to_detections(object_boxes, image).iou(examples).max(axis=1, initial=0)
    replaced_boxes = [*compress(object_boxes, overlaps > SAME_IOU)]
    example_boxes = [replace(box, checked=True) for box in to_boxes(examples, image, "person")]
    boxes = example_boxes + [box for box in image.boxes if box not in replaced_boxes]
    return replace(image, boxes=sorted(boxes, key=lambda box: box.object), reviewed=True)
