"""Boxing the objects in one image, around the boxes that it has already."""

from dataclasses import replace
from itertools import compress

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects import Objects
from cliquekit.vision.discovery.params import DiscoveryParams
from cliquekit.vision.labels.ownership import has_human_work, mark_checked
from cliquekit.vision.labels.records import LabelledImage, to_boxes, to_detections
from cliquekit.vision.runs import Entry, Run


def list_settled(image: LabelledImage | None) -> set[int]:
    """Return the objects that need no search here. A person may have deleted their boxes."""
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
    """Add the user's examples in this image, and search it for each object that is not settled."""
    kept, new = entry.image, run.make_image(entry.ref, features.size)
    settled, is_reviewed = list_settled(kept), kept is not None and has_human_work(kept)
    for number, (localiser, guidance) in objects.items():
        examples = Detections.concatenate(e.box for e in guidance.examples if e.image is features)
        if examples := features.to_image(examples):
            kept = _add_examples(
                kept or run.make_image(entry.ref, features.size), examples.replace(classes=number)
            )
        if number in settled and (is_reviewed or not examples):
            continue
        staying = (
            [b for b in kept.boxes if b.checked or b.object not in new.searched_for] if kept else []
        )
        taken = [box for box in staying + new.boxes if box.object != number and box.present]
        in_picture = features.to_picture(to_detections(taken, new))
        boxes, alternatives = (
            features.to_image(each).replace(classes=number)
            for each in localiser.localise(features, in_picture, all_instances=all_instances)
        )
        if examples:
            is_other = boxes.ios(examples).max(axis=1) < params.instances.max_ios_with_example
            boxes = boxes[is_other & all_instances]
        new.boxes += to_boxes(boxes, new)
        new.alternatives += to_boxes(alternatives, new)
        new.searched_for += (number,)
    run.add_boxes(entry, new, kept)


def _add_examples(image: LabelledImage, examples: Detections) -> LabelledImage:
    """Add one object's examples as a person's boxes. Only a corrected box overrules one."""
    image = mark_checked(image)  # or the examples would pass for its only checked boxes
    own = image.boxes_of(int(examples.classes[0]))
    corrected = to_detections([box for box in own if box.checked and box.present], image)
    examples = examples[examples.iou(corrected).max(axis=1, initial=0) <= SAME_IOU]
    overlaps = to_detections(own, image).iou(examples).max(axis=1, initial=0)
    covered = [*compress(own, overlaps > SAME_IOU)]
    drawn = [replace(box, checked=True) for box in to_boxes(examples, image, "person")]
    boxes = drawn + [box for box in image.boxes if box not in covered]
    return replace(image, boxes=sorted(boxes, key=lambda box: box.object), reviewed=True)
