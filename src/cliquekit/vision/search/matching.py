"""The graph of a collection's candidates, and the clique that is its common object."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Graph
from cliquekit.solvers import Interrupted, solve
from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features.parts import contrast
from cliquekit.vision.features.scene import Scene
from cliquekit.vision.search.object_map import PatchStatistics
from cliquekit.vision.search.prototype import Exemplar, Prototype

# These weigh against a box's mean cosine to the other boxes of the clique.
_CONTRAST_WEIGHT = 0.1
_AREA_PENALTY = 0.12  # a large box averages more patches, which raises all its cosines
_BORDER_PENALTY = 0.05  # for each side of the frame that a box touches
_SELECTIVITY_WEIGHT = 0.19
_WHOLE_BONUS = 0.03

_SHORTLIST = 60
# Uniqueness within an image stands in for selectivity while there is no clique yet.
_UNIQUENESS_WEIGHTS = (0.0, 0.4)
_RIVALS_PER_WEIGHT = 3
_N_GROWN = 3
_POLISH_ROUNDS = 6
_STEPS_PER_IMAGE = 120


def salience(scene: Scene) -> Floats:
    """How much each candidate looks like a thing, before any other image is considered.

    Without this the best clique is the soil, the sky or the whole frame, which vary least.
    """
    if scene.patches is None:
        return scene.objectness
    inside = boxes.box_means(scene.patches, scene.xyxy)
    standing_out = np.linalg.norm(contrast(scene.patches, scene.xyxy, inside), axis=1)
    n_borders = (np.abs(scene.xyxy - [0, 0, 1, 1]) < 0.02).sum(axis=1)
    penalty = _BORDER_PENALTY * n_borders + _AREA_PENALTY * boxes.areas(scene.xyxy)
    return np.asarray(scene.objectness + _CONTRAST_WEIGHT * standing_out - penalty)


class Matcher:
    def __init__(self, scenes: Sequence[Scene], solver: str, seed: int) -> None:
        self._scenes, self._solver, self._seed = scenes, solver, seed

    def clique(self, priors: Sequence[Floats]) -> list[int]:
        """Pick a row of each scene, for the best sum of priors and mean cosines."""
        shortlists = [np.argsort(-prior, kind="stable")[:_SHORTLIST] for prior in priors]
        blocks = [s.features[rows] for s, rows in zip(self._scenes, shortlists, strict=True)]
        # A box has an edge to every other image, so its own weight must grow in step. Only
        # differences within an image count, and a negative weight would leave the image out.
        scale = max(len(priors) - 1, 1)
        weights = [
            scale * (p[rows] - p[rows].min()) for p, rows in zip(priors, shortlists, strict=True)
        ]
        features = np.concatenate(blocks)
        image_of = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        members = self._solve(Graph.from_features(features, image_of, np.concatenate(weights)))
        rows = []
        for image, (block, weight) in enumerate(zip(blocks, weights, strict=True)):
            # This repeats the clique's own choice, and serves an image that it left out.
            others = features[members[image_of[members] != image]].sum(axis=0)
            rows.append(int(shortlists[image][np.argmax(block @ others + weight)]))
        return rows

    def exemplars(self, rows: Sequence[int]) -> list[Exemplar]:
        return [Exemplar.candidate(s, row) for s, row in zip(self._scenes, rows, strict=True)]

    def most_object_like(self, priors: Sequence[Floats], statistics: PatchStatistics) -> list[int]:
        """Find several unlike cliques, and prefer one that sets its boxes apart from the rest.

        That is a property of the whole clique, which no node weight can express. It favours the
        one white blood cell over the many red ones, and a plant over its leaves.
        """
        rivals = {tuple(rows) for rows in self._rivals(priors, statistics)}
        rated = sorted(self._polish(list(rows), priors, statistics) for rows in rivals)
        # A part, such as a head, often recurs more faithfully than the whole, and hides it.
        wholes = [self._enclosing(rows, priors) for _, rows in rated[-_N_GROWN:]]
        rated += [self._polish(rows, priors, statistics) for rows in wholes]
        (top_rating, best), *others = sorted(rated, reverse=True)
        for rating, rows in others:
            if rating > top_rating - _WHOLE_BONUS and self._is_part_of(best, rows, statistics):
                best = rows
        return best

    def _is_part_of(self, small: list[int], large: list[int], statistics: PatchStatistics) -> bool:
        """Whether most large boxes hold the small one, and no more of its kind as a group would."""
        prototype = Prototype(self.exemplars(small), statistics)
        votes = []
        for scene, *rows in zip(self._scenes, small, large, strict=True):
            pair = scene.xyxy[rows]
            area = boxes.areas(pair)
            heat = boxes.box_means(prototype.heat(scene), pair) * area
            votes.append(_holding(pair, pair[0])[1] and heat[0] > 0.6 * heat[1])
        return bool(np.mean(votes) >= 0.5)

    def _enclosing(self, rows: list[int], priors: Sequence[Floats]) -> list[int]:
        """The best clique of boxes that hold the given ones."""
        choices = zip(self._scenes, rows, priors, strict=True)
        return self.clique([prior + _holding(s.xyxy, s.xyxy[row]) for s, row, prior in choices])

    def _rivals(self, priors: Sequence[Floats], statistics: PatchStatistics) -> Iterator[list[int]]:
        """Solve again and again, each time with a handicap on what resembles the last clique."""
        uniqueness = [
            statistics.uniqueness(s.patches, s.xyxy) for s in self._scenes if s.patches is not None
        ]
        for weight in _UNIQUENESS_WEIGHTS:
            shifted = [
                prior + weight * each for prior, each in zip(priors, uniqueness, strict=True)
            ]
            for _ in range(_RIVALS_PER_WEIGHT):
                yield (rows := self.clique(shifted))
                prototype = Prototype(self.exemplars(rows), None)
                likeness = [prototype.likeness(scene, scene.features) for scene in self._scenes]
                harmless = _mean_at(rows, likeness) / 2
                for prior, each in zip(shifted, likeness, strict=True):
                    prior -= np.maximum(each - harmless, 0) / 2

    def _polish(
        self, rows: list[int], priors: Sequence[Floats], statistics: PatchStatistics
    ) -> tuple[float, list[int]]:
        """Climb on the full rating, which lets a head grow into the body. Return the best step."""
        rated: list[tuple[float, list[int]]] = []
        while len(rated) < _POLISH_ROUNDS and all(rows != seen for _, seen in rated):
            prototype = Prototype(self.exemplars(rows), statistics)
            likeness = [prototype.likeness(scene, scene.features) for scene in self._scenes]
            own_worth = [
                prior + _SELECTIVITY_WEIGHT * prototype.selectivity(scene)
                for prior, scene in zip(priors, self._scenes, strict=True)
            ]
            # Each edge is shared by two boxes.
            rated.append((_mean_at(rows, likeness) / 2 + _mean_at(rows, own_worth), rows))
            rows = [int(np.argmax(sum(terms))) for terms in zip(likeness, own_worth, strict=True)]
        return max(rated)

    def _solve(self, graph: Graph) -> boxes.Indices:
        # A step limit, unlike a time limit, gives the same boxes on every machine.
        max_steps = _STEPS_PER_IMAGE * len(self._scenes) * (1 if self._solver == "auto" else 60)
        try:
            result = solve(
                graph, method=self._solver, time_limit=None, max_steps=max_steps, seed=self._seed
            )
        except Interrupted as interruption:
            raise KeyboardInterrupt from interruption  # its result is rows, of no use to the caller
        return np.array(result.nodes, np.int64)


def _holding(xyxy: Floats, inner: Floats) -> NDArray[np.bool_]:
    """Which boxes hold `inner`, with room to spare."""
    is_larger = boxes.areas(xyxy) > 1.4 * boxes.areas(inner[None])
    return is_larger & (boxes.nesting(xyxy, inner[None])[:, 0] > 0.8)


def _mean_at(rows: Sequence[int], values: Sequence[Floats]) -> float:
    return float(np.mean([each[row] for each, row in zip(values, rows, strict=True)]))
