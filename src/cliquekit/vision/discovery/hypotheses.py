"""Of all that the images have in common, choosing what a person would call the object.

The heaviest clique is often a part, a group or a texture. So several unlike cliques compete as
hypotheses, and one that sets its boxes apart from the rest of their images is preferred. That is
a property of the whole clique, which no node weight can express.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Mask
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.clique import Clique, SimilarityGraph
from cliquekit.vision.discovery.foreground import FisherDiscriminant, amount_in
from cliquekit.vision.discovery.params import HypothesisParams
from cliquekit.vision.discovery.prototype import Prototype


class Hypothesis(NamedTuple):
    rating: float
    clique: Clique


class HypothesisSearch:
    def __init__(
        self,
        graph: SimilarityGraph,
        node_weights: Sequence[Floats],
        discriminant: FisherDiscriminant,
        params: HypothesisParams,
    ) -> None:
        self._graph, self._images, self._node_weights = graph, graph.images, node_weights
        self._discriminant, self._params = discriminant, params

    def best_clique(self) -> Clique:
        params, distinct = self._params, set(map(tuple, self._diverse_cliques()))
        ranked = sorted((self._refined(list(clique)) for clique in distinct), reverse=True)
        # A part, such as a head, often recurs more faithfully than the whole, and hides it.
        ranked += [self._refined(self._enclosing(h.clique)) for h in ranked[: params.n_enclosed]]
        (top_rating, best), *others = sorted(ranked, reverse=True)
        for rating, clique in others:
            if rating > top_rating - params.whole_bonus and self._is_part_of(best, clique):
                best = clique
        return best

    def _diverse_cliques(self) -> Iterator[Clique]:
        """Solve again and again, each time with a penalty on what resembles the last clique."""
        # Uniqueness within an image stands in for selectivity while there is no clique yet.
        uniqueness = [
            self._discriminant.uniqueness(image.patches, image.proposals)
            for image in self._images
            if image.patches is not None
        ]
        for share in (0.0, self._params.uniqueness_weight):
            weights = [w + share * u for w, u in zip(self._node_weights, uniqueness, strict=True)]
            for _ in range(self._params.n_per_series):
                yield (clique := self._graph.heaviest_clique(weights))
                similarities = self._similarities(Prototype(self._graph.exemplars(clique)))
                harmless = _mean_over(clique, similarities) / 2
                for weight, similarity in zip(weights, similarities, strict=True):
                    weight -= np.maximum(similarity - harmless, 0) / 2

    def _refined(self, clique: Clique) -> Hypothesis:
        """Climb on the full rating, selectivity included, and return the best step."""
        params, steps = self._params, list[Hypothesis]()
        while len(steps) < params.max_refinements and all(clique != s.clique for s in steps):
            prototype = Prototype(self._graph.exemplars(clique), self._discriminant)
            similarities = self._similarities(prototype)
            weights = [
                weight + params.selectivity_weight * prototype.selectivity(image)
                for weight, image in zip(self._node_weights, self._images, strict=True)
            ]
            # Each edge is shared by two boxes.
            rating = _mean_over(clique, similarities) / 2 + _mean_over(clique, weights)
            steps.append(Hypothesis(rating, clique))
            clique = [int(np.argmax(s + w)) for s, w in zip(similarities, weights, strict=True)]
        return max(steps)

    def _enclosing(self, clique: Clique) -> Clique:
        """The heaviest clique of boxes that hold the given ones."""
        pairs = zip(self._graph.exemplars(clique), self._node_weights, strict=True)
        return self._graph.heaviest_clique(
            [weight + self._holds(image.proposals, part) for (image, part), weight in pairs]
        )

    def _is_part_of(self, small: Clique, large: Clique) -> bool:
        """Whether most large boxes hold the small one, and no more of its kind as a group would."""
        prototype, votes = Prototype(self._graph.exemplars(small), self._discriminant), []
        for image, *rows in zip(self._images, small, large, strict=True):
            pair = image.proposals[rows]
            in_part, in_whole = amount_in(prototype.foreground(image), pair.xyxy)
            is_alone = in_part > self._params.part_foreground * in_whole
            votes.append(is_alone and self._holds(pair[1], pair[0])[0])
        return bool(np.mean(votes) >= 0.5)

    def _holds(self, wholes: Detections, part: Detections) -> Mask:
        """Which boxes hold `part`, with room to spare."""
        is_larger = boxes.areas(wholes.xyxy) > self._params.whole_area * boxes.areas(part.xyxy)
        return is_larger & (wholes.ios(part)[:, 0] > self._params.whole_ios)

    def _similarities(self, prototype: Prototype) -> list[Floats]:
        return [*map(prototype.similarities, self._images)]


def _mean_over(clique: Clique, values: Sequence[Floats]) -> float:
    return float(np.mean([each[row] for each, row in zip(values, clique, strict=True)]))
