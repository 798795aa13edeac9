"""Giving an image its boxes, around those that the user has already settled."""

import warnings
from collections.abc import Container
from dataclasses import replace
from itertools import compress

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects import Objects
from cliquekit.vision.discovery.params import DiscoveryParams
from cliquekit.vision.labels import Box, LabelledImage, to_boxes, to_detections, with_marks
from cliquekit.vision.worklist import Entry


class Labeller:
    def __init__(
        self,
        objects: Objects,
        params: DiscoveryParams,
        *,
        all_instances: bool,
    ) -> None:
        self._objects, self._params, self._all_instances = objects, params, all_instances

    def label(self, entry: Entry, image: ImageFeatures, settled: Container[int]) -> LabelledImage:
        """The entry's labels, with boxes for each object that is not `settled` there."""
        kept, (width, height) = entry.labels, image.size
        labels = LabelledImage(None, entry.ref.frame, width, height, [])
        if kept and any(e.image is image for _, g in self._objects.values() for e in g.examples):
            kept = with_marks(kept)  # or the example would pass for its only checked box
        if kept:
            labels = replace(kept, width=width, height=height, boxes=list(kept.boxes))
        for number, (localiser, guidance) in self._objects.items():
            examples = Detections.concatenate(e.box for e in guidance.examples if e.image is image)
            examples = image.to_image(examples)
            if kept and (kept.reviewed or kept.done) and labels.boxes_of(number):
                _add_examples(labels, number, examples)
            elif examples or number not in settled:
                taken = [box for box in labels.boxes if box.object != number and box.present]
                in_picture = localiser.localise(
                    image,
                    image.to_picture(to_detections(taken, labels)),
                    all_instances=self._all_instances,
                )
                found, alternatives = map(image.to_image, in_picture)
                if examples:
                    found, labels.reviewed = self._others_than(examples, found), True
                _replace_boxes(labels, number, found, alternatives)
                _add_examples(labels, number, examples)
                if labels.done:
                    message = "images that were done are no longer, since an object is new"
                    warnings.warn(message, stacklevel=2)
                    labels.done, labels.reviewed = False, True
        labels.boxes.sort(key=lambda box: box.object)
        return labels

    def _others_than(self, examples: Detections, found: Detections) -> Detections:
        if not self._all_instances:
            return Detections([])
        max_ios = self._params.instances.max_ios_with_example
        return found[found.ios(examples).max(axis=1) < max_ios]


def _add_examples(labels: LabelledImage, number: int, examples: Detections) -> None:
    """They come first, as drawn. A corrected box stands, but a rejected one gives way."""
    if not examples:
        return
    own = labels.boxes_of(number)
    boxes = to_detections(own, labels)
    new = examples[examples.iou(boxes[boxes.present]).max(axis=1, initial=0) <= SAME_IOU]
    drawn = to_boxes(new.replace(classes=number), labels)
    covered = [*compress(own, boxes.iou(new).max(axis=1, initial=0) > SAME_IOU)]
    rest = [box for box in labels.boxes if box not in covered]
    labels.boxes = [replace(box, checked=True) for box in drawn] + rest


def _replace_boxes(
    labels: LabelledImage, number: int, found: Detections, alternatives: Detections
) -> None:
    def replaced(boxes: list[Box], new: Detections) -> list[Box]:
        others = [box for box in boxes if box.object != number]
        return others + to_boxes(new.replace(classes=number), labels)

    labels.boxes = replaced(labels.boxes, found)
    labels.alternatives = replaced(labels.alternatives, alternatives)
