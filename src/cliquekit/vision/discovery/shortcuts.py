"""Boxing the images beyond the sample with fewer networks, as far as the sample shows that to work.

An image keeps the shortcut's boxes if they are certain enough. The others get every network.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.guidance import Guidance
from cliquekit.vision.discovery.localiser import Localiser
from cliquekit.vision.discovery.objects import ObjectFinder, Objects
from cliquekit.vision.discovery.prototype import Exemplar
from cliquekit.vision.discovery.recipes import Recipe

_NONE = Detections([])


class Shortcut(NamedTuple):
    recipe: Recipe
    objects: Objects
    all_instances: bool
    min_certainty: float = np.inf
    sure_share: float = 0  # of the sample

    @property
    def cost(self) -> float:
        """For an image, as a share of what all the networks take."""
        return 1 - self.sure_share * (1 - self.recipe.cost)

    def is_sure_of(self, image: ImageFeatures) -> bool:
        return self.certainty(image) >= self.min_certainty

    def certainty(self, image: ImageFeatures) -> float:
        """The least lead of a box over another way to box its instance. Absence is never sure."""
        leads = []
        for localiser, _ in self.objects.values():
            found, others = localiser.localise(image, _NONE, all_instances=self.all_instances)
            if not (found := found[found.present]):
                return -np.inf
            is_overlapping = found.ios(others) > boxes.NEAR_IOU
            leads += [*found.scores - (is_overlapping * others.scores).max(axis=1, initial=0)]
        return float(min(leads))


def best_shortcut(
    recipe: Recipe, sample: Sequence[ImageFeatures], objects: Objects, *, all_instances: bool
) -> Shortcut | None:
    wanted = {
        image: {number: _instances(each, image) for number, (each, _) in objects.items()}
        for image in sample
    }
    usable = (each for each in recipe.shortcuts if recipe.text_stage in (None, *each.stages))
    tried = [_tried(each, wanted, objects, all_instances=all_instances) for each in usable]
    best = min(tried, key=lambda each: each.cost, default=None)
    return best if best and best.cost < recipe.params.shortcuts.max_cost else None


def _tried(
    recipe: Recipe,
    wanted: Mapping[ImageFeatures, Mapping[int, Detections]],
    objects: Objects,
    *,
    all_instances: bool,
) -> Shortcut:
    """Teach it the same exemplars, and find from what certainty it agrees with all the networks."""

    @cache
    def lean(image: ImageFeatures) -> ImageFeatures:
        return ImageFeatures(recipe, image.outputs)

    def again(exemplars: Sequence[Exemplar]) -> list[Exemplar]:
        return [Exemplar(lean(image), lean(image).embed(box)) for image, box in exemplars]

    def guided(each: Guidance) -> Guidance:
        return each._replace(
            examples=again(each.examples), kept=again(each.kept), rejected=again(each.rejected)
        )

    params, finder = recipe.params.shortcuts, ObjectFinder([*map(lean, wanted)], recipe, seed=0)
    guidance = {number: guided(each) for number, (_, each) in objects.items()}
    shortcut, ious = Shortcut(recipe, {}, all_instances), np.ones(len(wanted))
    for number, (full, _) in objects.items():
        own, others = guidance[number], [each for n, each in guidance.items() if n != number]
        localiser = finder.localiser_of(again(full.prototype.exemplars), own, others)
        # So that scores can be compared across the whole result.
        localiser.top_score *= localiser.typical_score() / full.typical_score()
        shortcut.objects[number] = localiser, own
        for place, (image, true) in enumerate(wanted.items()):
            found = _instances(localiser, lean(image), every=all_instances)
            ious[place] = min(ious[place], _least_match(found, true[number], all_instances))
    certainties = np.array([shortcut.certainty(lean(image)) for image in wanted])
    order = np.argsort(-certainties, kind="stable")
    certainties, ious, counts = certainties[order], ious[order], np.arange(len(order)) + 1
    is_miss = ious <= boxes.SAME_IOU
    is_safe = ~is_miss & np.isfinite(certainties) & (is_miss.cumsum() <= params.max_misses * counts)
    is_safe &= ious.cumsum() >= params.min_mean_iou * counts
    if (n_sure := int((is_safe * counts).max())) == 0:
        return shortcut
    return shortcut._replace(min_certainty=certainties[n_sure - 1], sure_share=n_sure / len(order))


def _least_match(found: Detections, wanted: Detections, is_each_wanted: bool) -> float:
    """The IoU of the box that has the worst partner. One box may be on any instance."""
    ious = found.iou(wanted)
    axes = (1, 0) if is_each_wanted else (1,)
    return min(float(ious.max(axis=axis, initial=0).min(initial=1)) for axis in axes)


def _instances(localiser: Localiser, image: ImageFeatures, *, every: bool = True) -> Detections:
    found, _ = localiser.localise(image, _NONE, all_instances=every)
    return found[found.present]
