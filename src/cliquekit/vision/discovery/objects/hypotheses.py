"""Find several different cliques, each a hypothesis of what the object is.

The heaviest clique is often a part, a group or a texture. So several compete, and one rates higher
if its boxes stand out from the rest of their images. This *selectivity* is a property of the whole
clique, which no node weight can express.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.objects.clique import Clique, SimilarityGraph
from cliquekit.vision.discovery.objects.foreground import FisherDiscriminant
from cliquekit.vision.discovery.objects.prototype import Prototype
from cliquekit.vision.discovery.params import HypothesisParams


class Hypothesis(NamedTuple):
    """A clique that may be the object. Its scores are means over its boxes."""

    rating: float  # `weight` plus selectivity; it comes first, so that hypotheses sort by it
    clique: Clique
    similarity: float
    node_weight: float

    @property
    def weight(self) -> float:
        """The rating without selectivity, which is fairer to small and numerous objects."""
        return self.similarity / 2 + self.node_weight  # each edge is shared by two boxes


class HypothesisSearch:
    """Finds and rates hypotheses in one similarity graph."""

    def __init__(
        self,
        graph: SimilarityGraph,
        node_weights: Sequence[Floats],
        discriminant: FisherDiscriminant,
        params: HypothesisParams,
    ) -> None:
        self.images, self._graph, self._node_weights = graph.images, graph, node_weights
        self._discriminant, self._params = discriminant, params

    def find_any_size(self) -> list[Hypothesis]:
        """Find and refine hypotheses with boxes of any size, and return them best first."""
        params, weights = self._params, self._node_weights
        # Uniqueness within an image stands in for selectivity while there is no clique yet.
        with_uniqueness = [
            weight
            + params.uniqueness_weight * self._discriminant.score_uniqueness(patches, i.proposals)
            for weight, i in zip(weights, self.images, strict=True)
            if (patches := i.patches) is not None
        ]
        cliques = {
            tuple(clique)
            for series_weights in (weights, with_uniqueness)
            for clique in self._find_varied_cliques(series_weights, params.n_per_series)
        }
        hypotheses = sorted((self._refine(list(clique)) for clique in cliques), reverse=True)
        # A part, such as a head, often recurs more faithfully than the whole, and hides it.
        hypotheses += [
            self._refine(self._find_enclosing(h)) for h in hypotheses[: params.n_enclosed]
        ]
        return sorted(hypotheses, reverse=True)

    def find_small(self) -> list[Hypothesis]:
        """Find hypotheses among the small proposals."""
        max_area = self._params.small_side**2
        return self._find_among(
            [boxes.measure_areas(image.proposals.xyxy) < max_area for image in self.images]
        )

    def find_inside(self, whole: Hypothesis) -> list[Hypothesis]:
        """Find hypotheses among the proposals that lie in `whole`'s boxes and are far smaller."""
        pairs = zip(self.images, self.list_boxes(whole), strict=True)
        return self._find_among([self.are_inside(image.proposals, box) for image, box in pairs])

    def find_outside(self, other: Hypothesis) -> list[Hypothesis]:
        """Find hypotheses among the proposals that hardly overlap `other`'s boxes."""
        pairs = zip(self.images, self.list_boxes(other), strict=True)
        return self._find_among([i.proposals.ios(box)[:, 0] < boxes.NEAR_IOU for i, box in pairs])

    def list_boxes(self, hypothesis: Hypothesis) -> list[Detections]:
        """Return the hypothesis's box in each image."""
        return [box for _, box in self._graph.list_exemplars(hypothesis.clique)]

    def learn_prototype(self, clique: Clique) -> Prototype:
        """Learn a prototype, with a foreground classifier, from the clique's boxes."""
        return Prototype(self._graph.list_exemplars(clique), self._discriminant)

    def are_around(self, wholes: Detections, part: Detections) -> Bools:
        """Return which of `wholes` contain the box `part`, and are clearly larger."""
        is_larger = boxes.measure_areas(
            wholes.xyxy
        ) > self._params.whole_area * boxes.measure_areas(part.xyxy)
        return is_larger & (wholes.ios(part)[:, 0] > self._params.whole_ios)

    def are_inside(self, parts: Detections, whole: Detections) -> Bools:
        """Return which of `parts` lie inside the box `whole`, and are far smaller."""
        is_small = self._params.carrier_area * boxes.measure_areas(
            parts.xyxy
        ) < boxes.measure_areas(whole.xyxy)
        return is_small & (parts.ios(whole)[:, 0] > self._params.whole_ios)

    def _find_among(self, allowed_masks: Sequence[Bools]) -> list[Hypothesis]:
        """Find hypotheses that strongly prefer the proposals marked in each image's mask.

        They are not refined, since that would lead back to the large and selective boxes.
        """
        # Small boxes are many, and mostly texture, so looking like a thing counts for more.
        triples = zip(self._node_weights, allowed_masks, self.images, strict=True)
        weights = [
            weight + is_allowed + self._params.small_objectness * image.objectness
            for weight, is_allowed, image in triples
        ]
        return [
            self._rate(clique)[0]
            for clique in self._find_varied_cliques(weights, self._params.n_small)
        ]

    def _find_varied_cliques(
        self, node_weights: Sequence[Floats], n_cliques: int
    ) -> Iterator[Clique]:
        """Yield `n_cliques` heaviest cliques, and after each penalise the proposals like it."""
        weights = [weight.copy() for weight in node_weights]
        for _ in range(n_cliques):
            yield (clique := self._graph.find_heaviest_clique(weights))
            prototype = Prototype(self._graph.list_exemplars(clique))
            similarities = [*map(prototype.compare_proposals, self.images)]
            tolerance = _average_over_clique(clique, similarities) / 2
            for weight, similarity in zip(weights, similarities, strict=True):
                weight -= np.maximum(similarity - tolerance, 0) / 2

    def _refine(self, clique: Clique) -> Hypothesis:
        """Improve a clique by repeatedly taking the boxes that best suit its prototype.

        Return the best rated of the cliques on the way. The rating includes selectivity.
        """
        steps: list[Hypothesis] = []
        while len(steps) < self._params.max_refinements and all(clique != s.clique for s in steps):
            step, clique = self._rate(clique)
            steps.append(step)
        return max(steps)

    def _rate(self, clique: Clique) -> tuple[Hypothesis, Clique]:
        """Rate a clique. Return it as a hypothesis, and the boxes that best suit its prototype."""
        prototype = self.learn_prototype(clique)
        similarities = [*map(prototype.compare_proposals, self.images)]
        weights = [
            weight + self._params.selectivity_weight * prototype.score_selectivity(image)
            for weight, image in zip(self._node_weights, self.images, strict=True)
        ]
        similarity = _average_over_clique(clique, similarities)
        node_weight = _average_over_clique(clique, self._node_weights)
        rating = similarity / 2 + _average_over_clique(clique, weights)
        next_clique = [int(np.argmax(s + w)) for s, w in zip(similarities, weights, strict=True)]
        return Hypothesis(rating, clique, similarity, node_weight), next_clique

    def _find_enclosing(self, part: Hypothesis) -> Clique:
        """Find the heaviest clique, with a strong preference for boxes that contain `part`'s."""
        triples = zip(self.images, self.list_boxes(part), self._node_weights, strict=True)
        return self._graph.find_heaviest_clique(
            [weight + self.are_around(image.proposals, box) for image, box, weight in triples]
        )


def _average_over_clique(clique: Clique, values: Sequence[Floats]) -> float:
    """Average the values of the clique's members. `values` has an array for each image."""
    return float(
        np.mean([image_values[row] for image_values, row in zip(values, clique, strict=True)])
    )
