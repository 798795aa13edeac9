"""Unlike cliques, each a hypothesis of what the object is.

The heaviest clique is often a part, a group or a texture. So several compete, and one that sets
its boxes apart from the rest of their images rates higher. That is a property of the whole clique,
which no node weight can express.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.clique import Clique, SimilarityGraph
from cliquekit.vision.discovery.foreground import FisherDiscriminant
from cliquekit.vision.discovery.params import HypothesisParams
from cliquekit.vision.discovery.prototype import Prototype


class Hypothesis(NamedTuple):
    """Its figures are means over its boxes."""

    rating: float
    clique: Clique
    similarity: float
    node_weight: float

    @property
    def weight(self) -> float:
        """The rating without selectivity, which small and numerous things have little of."""
        return self.similarity / 2 + self.node_weight  # each edge is shared by two boxes


class HypothesisSearch:
    def __init__(
        self,
        graph: SimilarityGraph,
        node_weights: Sequence[Floats],
        discriminant: FisherDiscriminant,
        params: HypothesisParams,
    ) -> None:
        self.images, self._graph, self._node_weights = graph.images, graph, node_weights
        self._discriminant, self._params = discriminant, params

    def of_any_size(self) -> list[Hypothesis]:
        """Best first."""
        params, weights = self._params, self._node_weights
        # Uniqueness within an image stands in for selectivity while there is no clique yet.
        with_uniqueness = [
            weight + params.uniqueness_weight * self._discriminant.uniqueness(patches, i.proposals)
            for weight, i in zip(weights, self.images, strict=True)
            if (patches := i.patches) is not None
        ]
        distinct = {
            tuple(clique)
            for each in (weights, with_uniqueness)
            for clique in self._series(each, params.n_per_series)
        }
        ranked = sorted((self._refined(list(clique)) for clique in distinct), reverse=True)
        # A part, such as a head, often recurs more faithfully than the whole, and hides it.
        ranked += [self._refined(self._enclosing(h)) for h in ranked[: params.n_enclosed]]
        return sorted(ranked, reverse=True)

    def small(self) -> list[Hypothesis]:
        most = self._params.small_side**2
        return self._among([boxes.areas(image.proposals.xyxy) < most for image in self.images])

    def inside(self, whole: Hypothesis) -> list[Hypothesis]:
        pairs = zip(self.images, self.boxes_of(whole), strict=True)
        return self._among([self.are_inside(image.proposals, box) for image, box in pairs])

    def outside(self, other: Hypothesis) -> list[Hypothesis]:
        pairs = zip(self.images, self.boxes_of(other), strict=True)
        return self._among([i.proposals.ios(box)[:, 0] < boxes.NEAR_IOU for i, box in pairs])

    def boxes_of(self, hypothesis: Hypothesis) -> list[Detections]:
        return [box for _, box in self._graph.exemplars(hypothesis.clique)]

    def prototype_of(self, clique: Clique) -> Prototype:
        return Prototype(self._graph.exemplars(clique), self._discriminant)

    def holds(self, wholes: Detections, part: Detections) -> Bools:
        """Which boxes hold `part`, with room to spare."""
        is_larger = boxes.areas(wholes.xyxy) > self._params.whole_area * boxes.areas(part.xyxy)
        return is_larger & (wholes.ios(part)[:, 0] > self._params.whole_ios)

    def are_inside(self, parts: Detections, whole: Detections) -> Bools:
        """Which boxes lie in `whole`, and are far smaller."""
        is_small = self._params.carrier_area * boxes.areas(parts.xyxy) < boxes.areas(whole.xyxy)
        return is_small & (parts.ios(whole)[:, 0] > self._params.whole_ios)

    def _among(self, allowed: Sequence[Bools]) -> list[Hypothesis]:
        """They are not refined, which would lead back to the large and selective boxes."""
        # Small boxes are many, and mostly texture, so looking like a thing counts for more.
        each = zip(self._node_weights, allowed, self.images, strict=True)
        weights = [
            weight + is_allowed + self._params.small_objectness * image.objectness
            for weight, is_allowed, image in each
        ]
        return [self._rated(clique)[0] for clique in self._series(weights, self._params.n_small)]

    def _series(self, node_weights: Sequence[Floats], length: int) -> Iterator[Clique]:
        """Solve again and again, each time with a penalty on what resembles the last clique."""
        weights = [weight.copy() for weight in node_weights]
        for _ in range(length):
            yield (clique := self._graph.heaviest_clique(weights))
            prototype = Prototype(self._graph.exemplars(clique))
            similarities = [*map(prototype.similarities, self.images)]
            harmless = _mean_over(clique, similarities) / 2
            for weight, similarity in zip(weights, similarities, strict=True):
                weight -= np.maximum(similarity - harmless, 0) / 2

    def _refined(self, clique: Clique) -> Hypothesis:
        """Climb on the full rating, selectivity included, and return the best step."""
        steps: list[Hypothesis] = []
        while len(steps) < self._params.max_refinements and all(clique != s.clique for s in steps):
            step, clique = self._rated(clique)
            steps.append(step)
        return max(steps)

    def _rated(self, clique: Clique) -> tuple[Hypothesis, Clique]:
        """With it, the boxes that suit its prototype best."""
        prototype = self.prototype_of(clique)
        similarities = [*map(prototype.similarities, self.images)]
        weights = [
            weight + self._params.selectivity_weight * prototype.selectivity(image)
            for weight, image in zip(self._node_weights, self.images, strict=True)
        ]
        similarity = _mean_over(clique, similarities)
        node_weight = _mean_over(clique, self._node_weights)
        rating = similarity / 2 + _mean_over(clique, weights)
        better = [int(np.argmax(s + w)) for s, w in zip(similarities, weights, strict=True)]
        return Hypothesis(rating, clique, similarity, node_weight), better

    def _enclosing(self, part: Hypothesis) -> Clique:
        """The heaviest clique of boxes that hold the given ones."""
        each = zip(self.images, self.boxes_of(part), self._node_weights, strict=True)
        return self._graph.heaviest_clique(
            [weight + self.holds(image.proposals, box) for image, box, weight in each]
        )


def _mean_over(clique: Clique, values: Sequence[Floats]) -> float:
    return float(np.mean([each[row] for each, row in zip(values, clique, strict=True)]))
