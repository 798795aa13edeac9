"""Of all that the images have in common, choosing what a person would call the object.

The heaviest clique is often a part, a group or a texture. So several unlike cliques compete, and
one that sets its boxes apart from the rest of their images is preferred. That is a property of the
whole clique, which no node weight can express.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.parts import contrast
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.search.matching import Matcher, Rows
from cliquekit.vision.search.object_map import PatchStatistics
from cliquekit.vision.search.prototype import Prototype

# These weigh against a box's mean cosine to the other boxes of the clique.
_CONTRAST_WEIGHT = 0.1
_AREA_PENALTY = 0.12  # a large box averages more patches, which raises all its cosines
_BORDER_PENALTY = 0.05  # for each side of the frame that a box touches
_SELECTIVITY_WEIGHT = 0.19
_WHOLE_BONUS = 0.03

# Uniqueness within an image stands in for selectivity while there is no clique yet.
_UNIQUENESS_WEIGHTS = (0.0, 0.4)
_RIVALS_PER_WEIGHT = 3
_N_GROWN = 3
_POLISH_ROUNDS = 6

_BORDER_WIDTH = 0.02  # of the frame
# A whole has this many times its part's area, and holds this share of the part.
_WHOLE_AREA, _WHOLE_NESTING = 1.4, 0.8
_PART_HEAT = 0.6  # the part's share of the heat in the whole; in a group it would be less


def salience(scene: Scene) -> Floats:
    """How much each candidate looks like a thing, before any other image is considered.

    Without this the best clique is the soil, the sky or the whole frame, which vary least.
    """
    if scene.patches is None:
        return scene.objectness
    inside = boxes.box_means(scene.patches, scene.xyxy)
    standing_out = np.linalg.norm(contrast(scene.patches, scene.xyxy, inside), axis=1)
    n_borders = (np.abs(scene.xyxy - [0, 0, 1, 1]) < _BORDER_WIDTH).sum(axis=1)
    penalty = _BORDER_PENALTY * n_borders + _AREA_PENALTY * boxes.areas(scene.xyxy)
    return np.asarray(scene.objectness + _CONTRAST_WEIGHT * standing_out - penalty)


class Contest:
    def __init__(
        self, matcher: Matcher, priors: Sequence[Floats], statistics: PatchStatistics
    ) -> None:
        self._matcher, self._priors, self._statistics = matcher, priors, statistics
        self._scenes = matcher.scenes

    def winner(self) -> Rows:
        rated = sorted(self._polish(list(rows)) for rows in set(map(tuple, self._rivals())))
        # A part, such as a head, often recurs more faithfully than the whole, and hides it.
        rated += [self._polish(self._enclosing(rows)) for _, rows in rated[-_N_GROWN:]]
        (top_rating, best), *others = sorted(rated, reverse=True)
        for rating, rows in others:
            if rating > top_rating - _WHOLE_BONUS and self._is_part_of(best, rows):
                best = rows
        return best

    def _rivals(self) -> Iterator[Rows]:
        """Solve again and again, each time with a handicap on what resembles the last clique."""
        uniqueness = [
            self._statistics.uniqueness(s.patches, s.xyxy)
            for s in self._scenes
            if s.patches is not None
        ]
        for weight in _UNIQUENESS_WEIGHTS:
            priors = [p + weight * each for p, each in zip(self._priors, uniqueness, strict=True)]
            for _ in range(_RIVALS_PER_WEIGHT):
                yield (rows := self._matcher.clique(priors))
                likeness = self._likeness(Prototype(self._matcher.exemplars(rows), None))
                harmless = _mean_at(rows, likeness) / 2
                for prior, each in zip(priors, likeness, strict=True):
                    prior -= np.maximum(each - harmless, 0) / 2

    def _polish(self, rows: Rows) -> tuple[float, Rows]:
        """Climb on the full rating, selectivity included, and return the best step."""
        rated: list[tuple[float, Rows]] = []
        while len(rated) < _POLISH_ROUNDS and all(rows != seen for _, seen in rated):
            prototype = Prototype(self._matcher.exemplars(rows), self._statistics)
            likeness = self._likeness(prototype)
            own_worth = [
                prior + _SELECTIVITY_WEIGHT * prototype.selectivity(scene)
                for prior, scene in zip(self._priors, self._scenes, strict=True)
            ]
            # Each edge is shared by two boxes.
            rated.append((_mean_at(rows, likeness) / 2 + _mean_at(rows, own_worth), rows))
            rows = [int(np.argmax(sum(terms))) for terms in zip(likeness, own_worth, strict=True)]
        return max(rated)

    def _enclosing(self, rows: Rows) -> Rows:
        """The best clique of boxes that hold the given ones."""
        choices = zip(self._scenes, rows, self._priors, strict=True)
        return self._matcher.clique([p + _holding(s.xyxy, s.xyxy[row]) for s, row, p in choices])

    def _is_part_of(self, small: Rows, large: Rows) -> bool:
        """Whether most large boxes hold the small one, and no more of its kind as a group would."""
        prototype = Prototype(self._matcher.exemplars(small), self._statistics)
        votes = []
        for scene, *rows in zip(self._scenes, small, large, strict=True):
            pair = scene.xyxy[rows]
            heat = boxes.box_means(prototype.heat(scene), pair) * boxes.areas(pair)
            votes.append(_holding(pair, pair[0])[1] and heat[0] > _PART_HEAT * heat[1])
        return bool(np.mean(votes) >= 0.5)

    def _likeness(self, prototype: Prototype) -> list[Floats]:
        return [prototype.likeness(scene, scene.features) for scene in self._scenes]


def _holding(xyxy: Floats, inner: Floats) -> NDArray[np.bool_]:
    """Which boxes hold `inner`, with room to spare."""
    is_larger = boxes.areas(xyxy) > _WHOLE_AREA * boxes.areas(inner[None])
    return is_larger & (boxes.nesting(xyxy, inner[None])[:, 0] > _WHOLE_NESTING)


def _mean_at(rows: Rows, values: Sequence[Floats]) -> float:
    return float(np.mean([each[row] for each, row in zip(values, rows, strict=True)]))
