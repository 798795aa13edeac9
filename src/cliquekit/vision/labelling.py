"""Giving every image its boxes, around those that the user has already settled."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.collection import Identity, Scenes, identity, pixel_scale
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.media import Picture
from cliquekit.vision.result import Box, LabelledImage
from cliquekit.vision.search.finder import Finder, Guide
from cliquekit.vision.search.locating import Locator, Sighting
from cliquekit.vision.search.prototype import Exemplar

# Below this mean cosine, the best boxes are no more alike than unrelated things are.
_MIN_COMMON_LIKENESS = 0.28


@dataclass
class Subject:
    """One object to box, and what the user said about it. Boxes run from 0 to 1."""

    name: str
    drawn: list[tuple[Picture, Floats]] = field(default_factory=list)
    kept: list[tuple[Picture, Floats]] = field(default_factory=list)
    hint: Callable[[Scene], Floats] | None = None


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
                self._drawn.setdefault((identity(picture), number), []).append(box)
            if not (shown or subject.hint) and finder.commonness(locator) < _MIN_COMMON_LIKENESS:
                self._warn_of_nothing_common(subject.name, is_first=number == 0)

    def label(self, picture: Picture, image: LabelledImage) -> None:
        """Fill in `image` with a box for each object for which it has none yet."""
        scene = self._scenes.get(picture)
        scale = pixel_scale(scene)
        image.width, image.height = scale[:2].tolist()
        image.thumbnail = scene.outputs[PREVIEW]["thumbnail"].tobytes()
        for number, locator in enumerate(self._locators):
            drawn = self._drawn.get((identity(picture), number), [])
            if image.boxes_of(number) and not drawn:
                continue
            others = [box for box in image.boxes if box.object != number]
            taken = np.array([box.xyxy for box in others if box.present]).reshape(-1, 4) / scale
            found, alternatives = locator.locate(scene, taken, all_instances=self._all_instances)
            if drawn:
                found = self._around_drawn(drawn, found)
                image.reviewed = True
            image.boxes = sorted(others + _in_pixels(found, number, scale), key=lambda b: b.object)
            image.alternatives = [box for box in image.alternatives if box.object != number]
            image.alternatives += _in_pixels(alternatives, number, scale)

    def _around_drawn(self, drawn: list[Floats], found: list[Sighting]) -> list[Sighting]:
        """The user's boxes stand as drawn, ahead of any other instances."""
        apart = [s for s in found if boxes.nesting(s.xyxy[None], np.array(drawn)).max() < 0.5]
        return [Sighting(box, 1.0, True) for box in drawn] + (apart if self._all_instances else [])

    def _warn_of_nothing_common(self, name: str, *, is_first: bool) -> None:
        message = (
            f"the images seem to have nothing {'' if is_first else 'more '}in common: the boxes "
            f"for {name!r} are hardly alike. Check the report, or show the object with an example box"
        )
        self.warnings.append(message)
        warnings.warn(message, stacklevel=2)


def _in_pixels(sightings: list[Sighting], number: int, scale: boxes.Indices) -> list[Box]:
    def corners(xyxy: Floats) -> tuple[float, ...]:
        x1, y1, x2, y2 = (round(value, 1) for value in (xyxy * scale).tolist())
        return min(x1, max(x2 - 1, 0.0)), min(y1, max(y2 - 1, 0.0)), max(x2, 1.0), max(y2, 1.0)

    return [Box(number, corners(s.xyxy), round(s.score, 4), s.present) for s in sightings]
