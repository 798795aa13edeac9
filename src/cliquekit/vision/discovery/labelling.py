"""Giving an image its boxes, around those that the user has already settled."""

import warnings
from collections.abc import Container, Sequence
from dataclasses import replace

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.guidance import Guidance
from cliquekit.vision.discovery.localiser import Localiser
from cliquekit.vision.labels import Box, LabelledImage, to_boxes, to_detections
from cliquekit.vision.worklist import Entry


class Labeller:
    def __init__(
        self,
        objects: Sequence[tuple[Localiser, Guidance]],
        collection: Collection,
        *,
        all_instances: bool,
    ) -> None:
        self._objects, self._collection, self._all_instances = objects, collection, all_instances

    def label(self, entry: Entry, settled: Container[int]) -> LabelledImage:
        """The entry's labels, with boxes for each object that is not `settled` there."""
        image, kept = self._collection.get(entry.ref), entry.labels
        width, height = image.size
        labels = LabelledImage(None, entry.ref.frame, width, height, [])
        if kept:
            labels = replace(kept, width=width, height=height, boxes=list(kept.boxes))
        for number, (localiser, guidance) in enumerate(self._objects):
            examples = Detections.concatenate(e.box for e in guidance.examples if e.image is image)
            if kept and (kept.reviewed or kept.done) and labels.boxes_of(number):
                _add_examples(labels, number, examples)
            elif examples or number not in settled:
                taken = [box for box in labels.boxes if box.object != number and box.present]
                found, alternatives = localiser.localise(
                    image, to_detections(taken, labels), all_instances=self._all_instances
                )
                if examples:
                    found, labels.reviewed = self._around(examples, found), True
                _replace_boxes(labels, number, found, alternatives)
                if labels.done:
                    message = "images that were done are no longer, since an object is new"
                    warnings.warn(message, stacklevel=2)
                    labels.done, labels.reviewed = False, True
        labels.boxes.sort(key=lambda box: box.object)
        return labels

    def _around(self, examples: Detections, found: Detections) -> Detections:
        """The user's boxes stand as drawn, ahead of any other instances."""
        if not self._all_instances:
            return examples
        max_ios = self._collection.recipe.params.instances.max_ios_with_example
        return Detections.concatenate([examples, found[found.ios(examples).max(axis=1) < max_ios]])


def _add_examples(labels: LabelledImage, number: int, examples: Detections) -> None:
    """Corrections stand, so an example is added only where there is no box yet."""
    is_new = examples.iou(to_detections(labels.boxes_of(number), labels)).max(axis=1) <= SAME_IOU
    labels.boxes += to_boxes(examples[is_new].replace(classes=number), labels)


def _replace_boxes(
    labels: LabelledImage, number: int, found: Detections, alternatives: Detections
) -> None:
    def replaced(boxes: list[Box], new: Detections) -> list[Box]:
        others = [box for box in boxes if box.object != number]
        return others + to_boxes(new.replace(classes=number), labels)

    labels.boxes = replaced(labels.boxes, found)
    labels.alternatives = replaced(labels.alternatives, alternatives)
