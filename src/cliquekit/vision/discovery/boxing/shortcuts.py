"""Box the images beyond the sample with fewer networks, if the sample shows that this works.

An image keeps the shortcut's boxes if they are certain enough. The others get every network.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects.finder import ObjectFinder, Objects
from cliquekit.vision.discovery.objects.guidance import Guidance
from cliquekit.vision.discovery.objects.localiser import Localiser
from cliquekit.vision.discovery.objects.prototype import Exemplar
from cliquekit.vision.discovery.recipes import Recipe

_NO_BOXES = Detections([])


class Shortcut(NamedTuple):
    """A recipe with fewer networks, its localisers, and the certainty from which it is trusted."""

    recipe: Recipe
    objects: Objects
    all_instances: bool
    min_certainty: float = np.inf
    sure_share: float = 0  # the share of the sample that reaches `min_certainty`

    @property
    def cost(self) -> float:
        """The expected time for an image, as a share of the time that all the networks take."""
        return 1 - self.sure_share * (1 - self.recipe.cost)

    def is_sure_of(self, image: ImageFeatures) -> bool:
        """Return whether the shortcut's boxes for this image are certain enough to keep."""
        return self.measure_certainty(image) >= self.min_certainty

    def measure_certainty(self, image: ImageFeatures) -> float:
        """Return the least margin by which a box outscores the alternatives that overlap it.

        It is minus infinity if an object seems absent, which only all the networks may decide.
        """
        leads = []
        for localiser, _ in self.objects.values():
            instances, alternatives = localiser.localise(
                image, _NO_BOXES, all_instances=self.all_instances
            )
            if not (instances := instances[instances.present]):
                return -np.inf
            is_overlapping = instances.ios(alternatives) > boxes.NEAR_IOU
            leads += [
                *instances.scores - (is_overlapping * alternatives.scores).max(axis=1, initial=0)
            ]
        return float(min(leads))


def choose_shortcut(
    recipe: Recipe, sample: Sequence[ImageFeatures], objects: Objects, *, all_instances: bool
) -> Shortcut | None:
    """Try the recipe's shortcuts on the sample, and return the cheapest.

    Return None if none saves enough time.
    """
    reference_boxes = {
        image: {n: _find_instances(localiser, image) for n, (localiser, _) in objects.items()}
        for image in sample
    }
    usable_recipes = (
        cheaper for cheaper in recipe.shortcuts if recipe.text_stage in (None, *cheaper.stages)
    )
    shortcuts = [
        _calibrate_shortcut(cheaper, reference_boxes, objects, all_instances=all_instances)
        for cheaper in usable_recipes
    ]
    best = min(shortcuts, key=lambda shortcut: shortcut.cost, default=None)
    return best if best and best.cost < recipe.params.shortcuts.max_cost else None


def _calibrate_shortcut(
    recipe: Recipe,
    reference_boxes: Mapping[ImageFeatures, Mapping[int, Detections]],
    objects: Objects,
    *,
    all_instances: bool,
) -> Shortcut:
    """Teach a cheaper recipe the same exemplars, and find the certainty from which to trust it.

    From that certainty on, its boxes on the sample agree with `reference_boxes`, which the full
    recipe gave.
    """

    @cache
    def recompute_features(image: ImageFeatures) -> ImageFeatures:
        return ImageFeatures(recipe, image.outputs)

    def convert_exemplars(exemplars: Sequence[Exemplar]) -> list[Exemplar]:
        return [
            Exemplar(recompute_features(image), recompute_features(image).embed(box))
            for image, box in exemplars
        ]

    def convert_guidance(full_guidance: Guidance) -> Guidance:
        return full_guidance._replace(
            examples=convert_exemplars(full_guidance.examples),
            kept=convert_exemplars(full_guidance.kept),
            rejected=convert_exemplars(full_guidance.rejected),
        )

    params = recipe.params.shortcuts
    finder = ObjectFinder([*map(recompute_features, reference_boxes)], recipe, seed=0)
    guidance = {number: convert_guidance(g) for number, (_, g) in objects.items()}
    shortcut, ious = Shortcut(recipe, {}, all_instances), np.ones(len(reference_boxes))
    for number, (full_localiser, _) in objects.items():
        object_guidance, others = guidance[number], [g for n, g in guidance.items() if n != number]
        localiser = finder.build_localiser(
            convert_exemplars(full_localiser.prototype.exemplars), object_guidance, others
        )
        # Rescale its scores to the full recipe's, so that they compare across the whole result.
        localiser.top_score *= (
            localiser.measure_typical_score() / full_localiser.measure_typical_score()
        )
        shortcut.objects[number] = localiser, object_guidance
        for index, (image, reference) in enumerate(reference_boxes.items()):
            instances = _find_instances(
                localiser, recompute_features(image), all_instances=all_instances
            )
            ious[index] = min(
                ious[index], _measure_worst_iou(instances, reference[number], all_instances)
            )
    certainties = np.array(
        [shortcut.measure_certainty(recompute_features(image)) for image in reference_boxes]
    )
    order = np.argsort(-certainties, kind="stable")
    certainties, ious, counts = certainties[order], ious[order], np.arange(len(order)) + 1
    is_miss = ious <= boxes.SAME_IOU
    is_safe = ~is_miss & np.isfinite(certainties) & (is_miss.cumsum() <= params.max_misses * counts)
    is_safe &= ious.cumsum() >= params.min_mean_iou * counts
    if (n_sure := int((is_safe * counts).max())) == 0:
        return shortcut
    return shortcut._replace(min_certainty=certainties[n_sure - 1], sure_share=n_sure / len(order))


def _measure_worst_iou(detections: Detections, reference: Detections, all_instances: bool) -> float:
    """Return the lowest IoU that any of `detections` has with its best match in `reference`.

    With `all_instances`, each reference box must be matched too. Otherwise one box may be on any
    instance.
    """
    ious = detections.iou(reference)
    axes = (1, 0) if all_instances else (1,)
    return min(float(ious.max(axis=axis, initial=0).min(initial=1)) for axis in axes)


def _find_instances(
    localiser: Localiser, image: ImageFeatures, *, all_instances: bool = True
) -> Detections:
    """Return the object's present boxes in the image."""
    detections, _ = localiser.localise(image, _NO_BOXES, all_instances=all_instances)
    return detections[detections.present]
