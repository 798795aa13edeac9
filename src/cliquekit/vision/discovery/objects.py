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
from cliquekit.vision.discovery.hint import Hint
from cliquekit.vision.discovery.hypotheses import HypothesisSearch
from cliquekit.vision.discovery.localiser import Localiser, Prior
from cliquekit.vision.discovery.prototype import Exemplar, Prototype
from cliquekit.vision.discovery.recipes import Recipe
from cliquekit.vision.discovery.rivals import Rivals


class ObjectFinder:
    def __init__(self, sample: Sequence[ImageFeatures], recipe: Recipe, seed: int) -> None:
        self._params, self._method, self._seed = recipe.params, recipe.solver, seed
        self._sample = thin_bursts(sample, self._params.bursts)
        self._background = Background(sample, self._params.background)
        filled = [each for each in self._background.without_empty_frames() if each in self._sample]
        self._non_empty = filled if len(filled) > 1 else self._sample
        maps = [image.patches for image in self._sample if image.patches is not None]
        self._discriminant = FisherDiscriminant(maps, self._params.foreground) if maps else None
        self._found: list[Localiser] = []

    def next_object(self, guidance: Guidance, others: Sequence[Guidance] = ()) -> Localiser:
        """Find an object that fits the guidance or, with none, one unlike those found before."""
        given, against = guidance.exemplars, [e for other in others for e in other.exemplars]
        rivals = Rivals(given, against + guidance.rejected, self._params.examples)
        prior = self._prior(guidance, rivals)
        hint = None if given else guidance.hint  # boxes are the surer test of what is present

        def localiser_for(exemplars: Sequence[Exemplar]) -> Localiser:
            prototype = Prototype(exemplars, self._discriminant)
            return Localiser(prototype, prior, hint, rivals, self._params)

        exemplars = given
        if len(given) < self._params.examples.n_enough:
            if given:
                rough = given + self._clique_like(given, prior)
            else:
                rough = self._common_clique(hint, prior)
            # A clique includes images that lack the object. Learn from the boxes that its
            # prototype is sure of.
            exemplars = (given + localiser_for(rough).confident_exemplars(self._sample)) or rough
        self._found.append(localiser_for(exemplars))
        return self._found[-1]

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

    def _clique_like(self, given: Sequence[Exemplar], prior: Prior) -> list[Exemplar]:
        graph, prototype = self._graph_of(self._sample), Prototype(given)
        clique = graph.heaviest_clique([image.objectness + prior(image) for image in self._sample])
        least = self._params.examples.min_similarity
        return [each for each in graph.exemplars(clique) if prototype.similarity(each) >= least]

    def _common_clique(self, hint: Hint | None, prior: Prior) -> list[Exemplar]:
        graph = self._graph_of(hint.best_fitting(self._sample) if hint else self._non_empty)
        params = self._params
        weights = [
            saliency(image, params) + prior(image) - self._penalty_for_earlier_objects(image)
            for image in graph.images
        ]
        if self._discriminant is None:
            return graph.exemplars(graph.heaviest_clique(weights))
        search = HypothesisSearch(graph, weights, self._discriminant, params.hypotheses)
        return graph.exemplars(search.best_clique())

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
                return -params.background.penalty * self._background.share_in_proposals(image)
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
