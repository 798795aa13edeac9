"""Giving every image its boxes, around those that the user has already settled."""

import warnings
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import SAME_IOU, Floats
from cliquekit.vision.collection import Scenes, pixel_scale
from cliquekit.vision.media import Identity, Picture
from cliquekit.vision.result import Box, LabelledImage
from cliquekit.vision.search.finder import Finder, Guide
from cliquekit.vision.search.locating import Locator, Sighting
from cliquekit.vision.search.prototype import Exemplar
from cliquekit.vision.subjects import Subject

# Below this mean cosine, the best boxes are no more alike than unrelated things are.
_MIN_COMMON_LIKENESS = 0.28
_MAX_NESTED_IN_DRAWN = 0.5


class Labeller:
    def __init__(
        self, subjects: Sequence[Subject], scenes: Scenes, finder: Finder, *, all_instances: bool
    ) -> None:
        self.warnings: list[str] = []
        self._scenes, self._all_instances = scenes, all_instances
        self._drawn: dict[tuple[Identity, int], list[Floats]] = {}
        self._locators: list[Locator] = []
        for number, subject in enumerate(subjects):
            shown = [Exemplar.drawn(scenes.hold(p), box) for p, box in subject.drawn + subject.kept]
            locator = finder.next_object(Guide(shown, subject.hint))
            self._locators.append(locator)
            for picture, box in subject.drawn:
                self._drawn.setdefault((picture.identity, number), []).append(box)
            if shown or subject.hint:
                if not finder.is_seen(locator):
                    self._warn(f"no image seems to show {subject.name!r}. Check the report")
            elif finder.commonness(locator) < _MIN_COMMON_LIKENESS:
                self._warn(
                    f"the images seem to have nothing {'more ' * (number > 0)}in common: the boxes "
                    f"for {subject.name!r} are hardly alike. Check the report, or give an example"
                )

    def label(
        self, picture: Picture, kept: LabelledImage | None, settled: Container[int]
    ) -> LabelledImage:
        """Give the picture a box for each object, apart from those that `kept` has `settled`."""
        scene = self._scenes.get(picture)
        scale = pixel_scale(scene)
        width, height = scale[:2].tolist()
        image = LabelledImage(None, picture.frame, width, height, [])
        if kept:
            image = replace(kept, width=width, height=height, boxes=list(kept.boxes))
        for number, locator in enumerate(self._locators):
            drawn = self._drawn.get((picture.identity, number), [])
            own = image.boxes_of(number)
            if own and kept and kept.reviewed:  # corrections stand, and an example only adds
                corrected = np.array([box.xyxy for box in own]) / scale
                new = [box for box in drawn if boxes.iou(box[None], corrected).max() <= SAME_IOU]
                image.boxes += _in_pixels([Sighting(box, 1.0, True) for box in new], number, scale)
            elif drawn or number not in settled:
                others = [box for box in image.boxes if box.object != number]
                taken = np.array([box.xyxy for box in others if box.present]).reshape(-1, 4) / scale
                found, offered = locator.locate(scene, taken, all_instances=self._all_instances)
                if drawn:
                    found, image.reviewed = self._around_drawn(drawn, found), True
                image.boxes = others + _in_pixels(found, number, scale)
                image.alternatives = [box for box in image.alternatives if box.object != number]
                image.alternatives += _in_pixels(offered, number, scale)
        image.boxes.sort(key=lambda box: box.object)
        return image

    def _around_drawn(self, drawn: list[Floats], found: list[Sighting]) -> list[Sighting]:
        """The user's boxes stand as drawn, ahead of any other instances."""
        nested = boxes.nesting(np.array([s.xyxy for s in found]), np.array(drawn)).max(axis=1)
        apart = list(compress(found, nested < _MAX_NESTED_IN_DRAWN))
        return [Sighting(box, 1.0, True) for box in drawn] + (apart if self._all_instances else [])

    def _warn(self, message: str) -> None:
        self.warnings.append(message)
        warnings.warn(message, stacklevel=2)


def _in_pixels(sightings: list[Sighting], number: int, scale: boxes.Indices) -> list[Box]:
    def corners(xyxy: Floats) -> tuple[float, ...]:
        x1, y1, x2, y2 = (round(value, 1) for value in (xyxy * scale).tolist())
        return min(x1, max(x2 - 1, 0.0)), min(y1, max(y2 - 1, 0.0)), max(x2, 1.0), max(y2, 1.0)

    return [Box(number, corners(s.xyxy), round(s.score, 4), s.present) for s in sightings]
