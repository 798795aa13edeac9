"""Deciding what each object is, from a sample of the collection and the user's guidance."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.background import Background
from cliquekit.vision.discovery.bursts import thin_bursts
from cliquekit.vision.discovery.clique import SimilarityGraph, saliency
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.foreground import FisherDiscriminant
from cliquekit.vision.discovery.guidance import Guidance
from cliquekit.vision.discovery.hypotheses import HypothesisSearch
from cliquekit.vision.discovery.localiser import Localiser, Prior
from cliquekit.vision.discovery.overlays import Overlays
from cliquekit.vision.discovery.prototype import Exemplar, Prototype
from cliquekit.vision.discovery.ranking import Ranker
from cliquekit.vision.discovery.recipes import Recipe
from cliquekit.vision.discovery.rivals import Rivals

Objects = dict[int, tuple[Localiser, Guidance]]
"""By their numbers."""


class ObjectFinder:
    def __init__(self, sample: Sequence[ImageFeatures], recipe: Recipe, seed: int) -> None:
        self._params, self._method, self._seed = recipe.params, recipe.solver, seed
        self._sample = thin_bursts(sample, self._params.bursts)
        self._background = Background(sample, self._params.background)
        self._overlays = Overlays(self._sample, self._params.overlays)
        filled = [each for each in self._background.without_empty_frames() if each in self._sample]
        self._non_empty = filled if len(filled) > 1 else self._sample
        maps = [image.patches for image in self._sample if image.patches is not None]
        self._discriminant = FisherDiscriminant(maps, self._params.foreground) if maps else None
        self._found: list[Localiser] = []

    def hypotheses(self, guidance: Guidance) -> list[list[Exemplar]]:
        """For an object with no exemplars: the best, unlike those found before, and runners-up."""
        hint, params = guidance.hint, self._params
        prior = self._prior(guidance, Rivals([], [], params.examples))
        graph = self._graph_of(hint.best_fitting(self._sample) if hint else self._non_empty)
        weights = [
            saliency(image, params) + prior(image) - self._penalty_for_earlier_objects(image)
            for image in graph.images
        ]
        if self._discriminant is None:
            return [graph.exemplars(graph.heaviest_clique(weights))]
        search = HypothesisSearch(graph, weights, self._discriminant, params.hypotheses)
        return [graph.exemplars(each.clique) for each in Ranker(search, params).ranked()]

    def next_object(
        self, guidance: Guidance, others: Sequence[Guidance] = (), chosen: Sequence[Exemplar] = ()
    ) -> Localiser:
        """Learn the object of the exemplars, else of a `chosen` hypothesis, else of the best."""
        exemplars = given = guidance.exemplars
        if len(given) < self._params.examples.n_enough:
            if given:
                rough = given + self._clique_like(guidance, others)
            else:
                rough = [*chosen] or self.hypotheses(guidance)[0]
            # A clique includes images that lack the object. Learn from the boxes that its
            # prototype is sure of.
            confident = self.localiser_of(rough, guidance, others).confident_exemplars(self._sample)
            exemplars = (given + confident) or rough
        self._found.append(self.localiser_of(exemplars, guidance, others))
        return self._found[-1]

    def localiser_of(
        self, exemplars: Sequence[Exemplar], guidance: Guidance, others: Sequence[Guidance]
    ) -> Localiser:
        rivals, prototype = self._rivals(guidance, others), Prototype(exemplars, self._discriminant)
        hint = None if guidance.exemplars else guidance.hint  # boxes are the surer test of presence
        return Localiser(prototype, self._prior(guidance, rivals), hint, rivals, self._params)

    def warning_about(self, localiser: Localiser, guidance: Guidance) -> str | None:
        """Say so if what was found is unlikely to be what was wanted."""
        if guidance.exemplars or guidance.hint:
            if localiser.confident_exemplars(self._sample):
                return None
            return f"no image seems to show {guidance.name!r}. Check the report"
        similarities = [*map(localiser.prototype.similarity, map(localiser.best, self._non_empty))]
        if np.median(similarities) >= self._params.presence.min_common_similarity:
            return None
        more = "" if localiser is self._found[0] else "more "
        return (
            f"the images seem to have nothing {more}in common: the boxes for {guidance.name!r} "
            "are hardly alike. Check the report, or give an example"
        )

    def _clique_like(self, guidance: Guidance, others: Sequence[Guidance]) -> list[Exemplar]:
        graph, prototype = self._graph_of(self._sample), Prototype(guidance.exemplars)
        prior = self._prior(guidance, self._rivals(guidance, others))
        clique = graph.heaviest_clique([image.objectness + prior(image) for image in self._sample])
        least = self._params.examples.min_similarity
        return [each for each in graph.exemplars(clique) if prototype.similarity(each) >= least]

    def _rivals(self, guidance: Guidance, others: Sequence[Guidance]) -> Rivals:
        against = [exemplar for other in others for exemplar in other.exemplars]
        return Rivals(guidance.exemplars, against + guidance.rejected, self._params.examples)

    def _graph_of(self, images: Sequence[ImageFeatures]) -> SimilarityGraph:
        return SimilarityGraph(images, self._params.clique, self._method, self._seed)

    def _prior(self, guidance: Guidance, rivals: Rivals) -> Prior:
        params, hint = self._params, guidance.hint
        prototype = (
            Prototype(guidance.exemplars, self._discriminant) if guidance.exemplars else None
        )

        @lru_cache(maxsize=len(self._sample))
        def prior(image: ImageFeatures) -> Floats:
            if prototype is None and hint is None:
                shares = (
                    each.share_in_proposals(image) for each in (self._background, self._overlays)
                )
                return np.asarray(-params.background.penalty * np.maximum(*shares))
            terms = [hint.scores(image)] if hint else []
            if prototype:
                terms.append(params.examples.weight * prototype.match(image, params.foreground))
                terms.append(-params.examples.rival_penalty * rivals.lead(image))
            return np.asarray(np.sum(terms, axis=0))

        return prior

    def _penalty_for_earlier_objects(self, image: ImageFeatures) -> Floats:
        """It falls on each proposal that is an instance, a part or a group of one."""
        proposals, params = image.proposals, self._params.further_objects
        is_taken = np.zeros(len(proposals), bool)
        for earlier in self._found:
            listed, _ = earlier.localise(image, Detections([]), all_instances=True)
            instances = listed[listed.present]
            n_nested = (proposals.ios(instances) > params.ios).sum(axis=1)
            foreground = boxes.box_means(earlier.prototype.foreground(image), proposals.xyxy)
            similarity = earlier.prototype.similarities(image)
            is_taken |= n_nested > 1
            # A cup on a table is nested in it too, but does not look like table.
            is_taken |= (n_nested > 0) & (foreground > params.foreground)
            is_taken |= (proposals.iou(instances) > params.iou).any(axis=1)
            is_taken |= similarity > params.similarity_share * earlier.typical_similarity
        return params.penalty * is_taken.astype(np.float32)
