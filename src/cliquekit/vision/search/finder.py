"""Deciding what each object is, from a sample of the collection and the user's guidance."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.search.background import Background
from cliquekit.vision.search.locating import Locator
from cliquekit.vision.search.matching import Matcher, salience
from cliquekit.vision.search.object_map import PatchStatistics
from cliquekit.vision.search.prototype import Exemplar, Prototype

# These weigh against a box's mean cosine to the other boxes of the clique.
_EXAMPLE_WEIGHT = 1.5
_STILLNESS_PENALTY = 0.8
_TAKEN_PENALTY = 1.0

# This many of the user's boxes describe an object better than a clique would.
_ENOUGH_EXAMPLES = 8


class Guide(NamedTuple):
    """What the user said about one object; by default, nothing."""

    examples: Sequence[Exemplar] = ()
    hint: Callable[[Scene], Floats] | None = None  # rates each candidate against the user's words


class Finder:
    def __init__(self, sample: Sequence[Scene], solver: str, seed: int) -> None:
        self._sample = sample
        self._matcher = Matcher(sample, solver, seed)
        self._background = Background(sample)
        patch_maps = [scene.patches for scene in sample if scene.patches is not None]
        self._statistics = PatchStatistics(patch_maps) if patch_maps else None
        self._found: list[Locator] = []

    def next_object(self, guide: Guide) -> Locator:
        """Find an object that fits the guide or, unguided, one unlike those found before."""
        bias = self._bias(guide)
        exemplars = list(guide.examples)
        if len(exemplars) < _ENOUGH_EXAMPLES:
            # The clique is rough, and includes images that lack the object. Learn from the boxes
            # that its prototype is sure of.
            rough = Locator(self._prototype(self._clique(guide, bias) + exemplars), bias)
            exemplars += rough.confident_exemplars(self._sample)
        self._found.append(Locator(self._prototype(exemplars), bias))
        return self._found[-1]

    def commonness(self, locator: Locator) -> float:
        """The median likeness of an object's best boxes: low unless most images share it."""
        return float(np.median([locator.likeness(locator.best(scene)) for scene in self._sample]))

    def _clique(self, guide: Guide, bias: Callable[[Scene], Floats]) -> list[Exemplar]:
        if guide.examples or guide.hint:
            priors = [scene.objectness + bias(scene) for scene in self._sample]
            return self._matcher.exemplars(self._matcher.clique(priors))
        priors = [salience(s) + bias(s) - _TAKEN_PENALTY * self._taken(s) for s in self._sample]
        if self._statistics is None:
            return self._matcher.exemplars(self._matcher.clique(priors))
        return self._matcher.exemplars(self._matcher.most_object_like(priors, self._statistics))

    def _bias(self, guide: Guide) -> Callable[[Scene], Floats]:
        """Rate candidates by what is known apart from the collection's own likenesses."""
        shown = self._prototype(guide.examples) if guide.examples else None

        @lru_cache(maxsize=len(self._sample))
        def bias(scene: Scene) -> Floats:
            if shown is None and guide.hint is None:
                return -_STILLNESS_PENALTY * self._background.stillness(scene)
            ratings = [guide.hint(scene)] if guide.hint else []
            if shown:
                ratings.append(_EXAMPLE_WEIGHT * shown.match(scene, scene.xyxy, scene.features))
            return np.asarray(np.sum(ratings, axis=0))

        return bias

    def _taken(self, scene: Scene) -> Floats:
        """From 0 to 1, how much each candidate is an earlier object, a part or a group of it."""
        taken = np.zeros(len(scene.xyxy))
        for earlier in self._found:
            prototype, box = earlier.prototype, earlier.best(scene).xyxy
            heat = boxes.box_means(prototype.heat(scene), scene.xyxy)
            likeness = prototype.likeness(scene, scene.features) / earlier.typical_likeness
            overlap = boxes.iou(scene.xyxy, box[None])[:, 0]
            taken = np.max([taken, heat, likeness, 1.5 * overlap], axis=0)
        return np.clip(2 * taken - 0.8, 0, 1)

    def _prototype(self, exemplars: Sequence[Exemplar]) -> Prototype:
        return Prototype(exemplars, self._statistics)
