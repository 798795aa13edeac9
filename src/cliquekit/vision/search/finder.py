"""Deciding what each object is, from a sample of the collection and the user's guidance."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.search.background import Background
from cliquekit.vision.search.bursts import without_repeats
from cliquekit.vision.search.hint import Hint
from cliquekit.vision.search.locating import Locator
from cliquekit.vision.search.matching import Matcher
from cliquekit.vision.search.object_map import PatchStatistics
from cliquekit.vision.search.prototype import Exemplar, Prototype
from cliquekit.vision.search.rivals import Contest, salience

Bias = Callable[[Scene], Floats]
"""Rates each candidate by what is known apart from the collection's own likenesses."""

# These weigh against a box's mean cosine to the other boxes of the clique.
_EXAMPLE_WEIGHT = 1.5
_STILLNESS_PENALTY = 0.8
_TAKEN_PENALTY = 1.0

# This many of the user's boxes describe an object better than a clique would.
_ENOUGH_EXAMPLES = 8
# Boxes less like the examples are not learnt from, or a commoner thing would take their place.
_LEAST_LIKENESS_TO_EXAMPLES = 0.42

# A candidate belongs to an earlier object if it overlaps an instance by this IoU, or has this share
# of that object's typical likeness, or is nested with one instance and has this much of its heat.
_TAKEN_IOU, _TAKEN_LIKENESS, _TAKEN_HEAT = 0.45, 0.85, 0.4
_NESTED_SHARE = 0.85


class Guide(NamedTuple):
    """What the user said about one object; by default, nothing."""

    examples: Sequence[Exemplar] = ()
    hint: Hint | None = None


class Finder:
    def __init__(self, sample: Sequence[Scene], solver: str, seed: int) -> None:
        self._sample, self._solver, self._seed = without_repeats(sample), solver, seed
        self._background = Background(sample)
        eventful = [scene for scene in self._background.eventful if scene in self._sample]
        self._eventful = eventful if len(eventful) > 1 else self._sample
        patch_maps = [scene.patches for scene in self._sample if scene.patches is not None]
        self._statistics = PatchStatistics(patch_maps) if patch_maps else None
        self._found: list[Locator] = []

    def next_object(self, guide: Guide) -> Locator:
        """Find an object that fits the guide or, unguided, one unlike those found before."""
        bias, exemplars = self._bias(guide), list(guide.examples)
        hint = None if exemplars else guide.hint
        if len(exemplars) < _ENOUGH_EXAMPLES:
            # A clique is rough, and includes images that lack the object. Learn from the boxes
            # that its prototype is sure of.
            first = exemplars + self._clique(guide, bias)
            rough = Locator(self._prototype(first), bias, hint)
            exemplars = (exemplars + rough.confident_exemplars(self._sample)) or first
        self._found.append(Locator(self._prototype(exemplars), bias, hint))
        return self._found[-1]

    def is_seen(self, locator: Locator) -> bool:
        return bool(locator.confident_exemplars(self._sample))

    def commonness(self, locator: Locator) -> float:
        """The median likeness of an object's best boxes: low unless most images share it."""
        best_boxes = map(locator.best, self._eventful)
        return float(np.median([locator.likeness(each) for each in best_boxes]))

    def _clique(self, guide: Guide, bias: Bias) -> list[Exemplar]:
        if guide.examples:
            matcher = Matcher(self._sample, self._solver, self._seed)
            rows = matcher.clique([scene.objectness + bias(scene) for scene in self._sample])
            likeness = Prototype(guide.examples, None).likeness
            return [
                e
                for e in matcher.exemplars(rows)
                if likeness(e.scene, e.features) >= _LEAST_LIKENESS_TO_EXAMPLES
            ]
        scenes = guide.hint.clearest(self._sample) if guide.hint else self._eventful
        matcher = Matcher(scenes, self._solver, self._seed)
        priors = [salience(s) + bias(s) - _TAKEN_PENALTY * self._taken(s) for s in scenes]
        if self._statistics is None:
            return matcher.exemplars(matcher.clique(priors))
        return matcher.exemplars(Contest(matcher, priors, self._statistics).winner())

    def _bias(self, guide: Guide) -> Bias:
        shown = self._prototype(guide.examples) if guide.examples else None

        @lru_cache(maxsize=len(self._sample))
        def bias(scene: Scene) -> Floats:
            if shown is None and guide.hint is None:
                return -_STILLNESS_PENALTY * self._background.stillness(scene)
            ratings = [guide.hint.rate(scene)] if guide.hint else []
            if shown:
                ratings.append(_EXAMPLE_WEIGHT * shown.match(scene, scene.xyxy, scene.features))
            return np.asarray(np.sum(ratings, axis=0))

        return bias

    def _taken(self, scene: Scene) -> Floats:
        """1 for a candidate that is an earlier object: an instance, a part or a group of it."""
        taken = np.zeros(len(scene.xyxy), bool)
        for earlier in self._found:
            sightings, _ = earlier.locate(scene, np.zeros((0, 4)), all_instances=True)
            instances = np.array([each.xyxy for each in sightings if each.present]).reshape(-1, 4)
            n_nested = (boxes.nesting(scene.xyxy, instances) > _NESTED_SHARE).sum(axis=1)
            heat = boxes.box_means(earlier.prototype.heat(scene), scene.xyxy)
            likeness = earlier.prototype.likeness(scene, scene.features)
            taken |= n_nested > 1
            # A cup on a table is nested in it too, but does not look like table.
            taken |= (n_nested > 0) & (heat > _TAKEN_HEAT)
            taken |= (boxes.iou(scene.xyxy, instances) > _TAKEN_IOU).any(axis=1)
            taken |= likeness > _TAKEN_LIKENESS * earlier.typical_likeness
        return taken.astype(np.float32)

    def _prototype(self, exemplars: Sequence[Exemplar]) -> Prototype:
        return Prototype(exemplars, self._statistics)
