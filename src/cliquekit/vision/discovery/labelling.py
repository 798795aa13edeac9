"""Giving an image its boxes, around those that the user has already settled."""

from collections.abc import Container, Sequence
from dataclasses import replace

from cliquekit.vision.boxes import SAME_IOU
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.guidance import Guidance
from cliquekit.vision.discovery.localiser import Localiser
from cliquekit.vision.discovery.worklist import Entry
from cliquekit.vision.labels import LabelledImage, to_boxes, to_detections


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
            drawn = Detections.concatenate(e.box for e in guidance.drawn if e.image is image)
            own = labels.boxes_of(number)
            if own and kept and kept.reviewed:  # corrections stand, and an example only adds
                is_new = drawn.iou(to_detections(own, labels)).max(axis=1) <= SAME_IOU
                labels.boxes += to_boxes(drawn[is_new].replace(classes=number), labels)
            elif drawn or number not in settled:
                others = [box for box in labels.boxes if box.object != number]
                taken = to_detections([box for box in others if box.present], labels)
                found, offered = localiser.localise(image, taken, all_instances=self._all_instances)
                if drawn:
                    found, labels.reviewed = self._around(drawn, found), True
                labels.boxes = others + to_boxes(found.replace(classes=number), labels)
                labels.alternatives = [box for box in labels.alternatives if box.object != number]
                labels.alternatives += to_boxes(offered.replace(classes=number), labels)
        labels.boxes.sort(key=lambda box: box.object)
        return labels

    def _around(self, drawn: Detections, found: Detections) -> Detections:
        """The user's boxes stand as drawn, ahead of any other instances."""
        if not self._all_instances:
            return drawn
        max_ios = self._collection.recipe.params.instances.max_ios_with_example
        return Detections.concatenate([drawn, found[found.ios(drawn).max(axis=1) < max_ios]])
