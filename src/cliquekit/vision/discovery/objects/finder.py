"""Decide what each object is, from a sample of the collection and the user's guidance."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import ImageFeatures
from cliquekit.vision.discovery.objects.background import Background
from cliquekit.vision.discovery.objects.bursts import thin_bursts
from cliquekit.vision.discovery.objects.clique import SimilarityGraph, score_saliency
from cliquekit.vision.discovery.objects.foreground import FisherDiscriminant
from cliquekit.vision.discovery.objects.guidance import Guidance
from cliquekit.vision.discovery.objects.hypotheses import HypothesisSearch
from cliquekit.vision.discovery.objects.localiser import Localiser, Prior
from cliquekit.vision.discovery.objects.overlays import Overlays
from cliquekit.vision.discovery.objects.prototype import Exemplar, Prototype
from cliquekit.vision.discovery.objects.ranking import Ranker
from cliquekit.vision.discovery.objects.rivals import Rivals
from cliquekit.vision.discovery.recipes import Recipe

Objects = dict[int, tuple[Localiser, Guidance]]
"""Each object's localiser and guidance, by its class number."""


class ObjectFinder:
    """Learns a run's objects from the sample, one after another, each unlike those before."""

    def __init__(self, sample: Sequence[ImageFeatures], recipe: Recipe, seed: int) -> None:
        self._params, self._method, self._seed = recipe.params, recipe.solver, seed
        self._sample = thin_bursts(sample, self._params.bursts)
        self._background = Background(sample, self._params.background)
        self._overlays = Overlays(self._sample, self._params.overlays)
        non_empty = [
            frame for frame in self._background.drop_empty_frames() if frame in self._sample
        ]
        self._non_empty = non_empty if len(non_empty) > 1 else self._sample
        patch_maps = [image.patches for image in self._sample if image.patches is not None]
        self._discriminant = (
            FisherDiscriminant(patch_maps, self._params.foreground) if patch_maps else None
        )
        self._localisers: list[Localiser] = []

    def find_hypotheses(self, guidance: Guidance) -> list[list[Exemplar]]:
        """Find candidates for an object that has no exemplars: the best, and then runners-up.

        Each is a list of exemplars. Proposals that belong to objects learnt earlier are penalised.
        """
        hint, params = guidance.hint, self._params
        prior = self._build_prior(guidance, Rivals([], [], params.examples))
        graph = self._build_graph(hint.pick_best_images(self._sample) if hint else self._non_empty)
        weights = [
            score_saliency(image, params) + prior(image) - self._penalise_earlier_objects(image)
            for image in graph.images
        ]
        if self._discriminant is None:
            return [graph.list_exemplars(graph.find_heaviest_clique(weights))]
        search = HypothesisSearch(graph, weights, self._discriminant, params.hypotheses)
        return [
            graph.list_exemplars(hypothesis.clique)
            for hypothesis in Ranker(search, params).rank_hypotheses()
        ]

    def learn_next_object(
        self,
        guidance: Guidance,
        others: Sequence[Guidance] = (),
        hypothesis: Sequence[Exemplar] = (),
    ) -> Localiser:
        """Learn one more object, and return its localiser.

        Start from the exemplars in `guidance`, or else from `hypothesis`, or else from the best one
        that a search finds. `others` is the guidance for the other objects.
        """
        exemplars = user_exemplars = guidance.exemplars
        if len(user_exemplars) < self._params.examples.n_enough:
            if user_exemplars:
                rough_exemplars = user_exemplars + self._find_similar_exemplars(guidance, others)
            else:
                rough_exemplars = [*hypothesis] or self.find_hypotheses(guidance)[0]
            # A clique includes images that lack the object. Learn from the boxes that its
            # prototype is sure of.
            confident_exemplars = self.build_localiser(
                rough_exemplars, guidance, others
            ).find_confident_exemplars(self._sample)
            exemplars = (user_exemplars + confident_exemplars) or rough_exemplars
        self._localisers.append(self.build_localiser(exemplars, guidance, others))
        return self._localisers[-1]

    def build_localiser(
        self, exemplars: Sequence[Exemplar], guidance: Guidance, others: Sequence[Guidance]
    ) -> Localiser:
        """Build an object's localiser from its exemplars. `others` supplies the rival objects."""
        rivals = self._collect_rivals(guidance, others)
        prototype = Prototype(exemplars, self._discriminant)
        hint = None if guidance.exemplars else guidance.hint  # boxes are the surer test of presence
        return Localiser(prototype, self._build_prior(guidance, rivals), hint, rivals, self._params)

    def make_warning(self, localiser: Localiser, guidance: Guidance) -> str | None:
        """Return a warning if the object is unlikely to be what the user wanted, or else None."""
        if guidance.exemplars or guidance.hint:
            if localiser.find_confident_exemplars(self._sample):
                return None
            return f"no image seems to show {guidance.name!r}. Check the report"
        similarities = [
            *map(localiser.prototype.compare_box, map(localiser.find_best_box, self._non_empty))
        ]
        if np.median(similarities) >= self._params.presence.min_common_similarity:
            return None
        more = "" if localiser is self._localisers[0] else "more "
        return (
            f"the images seem to have nothing {more}in common: the boxes for {guidance.name!r} "
            "are hardly alike. Check the report, or give an example"
        )

    def _find_similar_exemplars(
        self, guidance: Guidance, others: Sequence[Guidance]
    ) -> list[Exemplar]:
        """Find more exemplars like the user's, from a clique that is steered towards them."""
        graph, prototype = self._build_graph(self._sample), Prototype(guidance.exemplars)
        prior = self._build_prior(guidance, self._collect_rivals(guidance, others))
        clique = graph.find_heaviest_clique(
            [image.objectness + prior(image) for image in self._sample]
        )
        min_similarity = self._params.examples.min_similarity
        return [
            exemplar
            for exemplar in graph.list_exemplars(clique)
            if prototype.compare_box(exemplar) >= min_similarity
        ]

    def _collect_rivals(self, guidance: Guidance, others: Sequence[Guidance]) -> Rivals:
        """Collect what this object is not: the other objects' exemplars, and its rejected boxes."""
        other_exemplars = [exemplar for other in others for exemplar in other.exemplars]
        return Rivals(
            guidance.exemplars, other_exemplars + guidance.rejected, self._params.examples
        )

    def _build_graph(self, images: Sequence[ImageFeatures]) -> SimilarityGraph:
        """Build the similarity graph of these images' proposals."""
        return SimilarityGraph(images, self._params.clique, self._method, self._seed)

    def _build_prior(self, guidance: Guidance, rivals: Rivals) -> Prior:
        """Return a function that scores an image's proposals by the user's examples and hint.

        With no such guidance, it penalises fixed background and overlays instead.
        """
        params, hint = self._params, guidance.hint
        prototype = (
            Prototype(guidance.exemplars, self._discriminant) if guidance.exemplars else None
        )

        @lru_cache(maxsize=len(self._sample))
        def prior(image: ImageFeatures) -> Floats:
            if prototype is None and hint is None:
                shares = (
                    scorer.score_proposals(image) for scorer in (self._background, self._overlays)
                )
                return np.asarray(-params.background.penalty * np.maximum(*shares))
            terms = [hint.score_proposals(image)] if hint else []
            if prototype:
                terms.append(
                    params.examples.weight * prototype.score_proposals(image, params.foreground)
                )
                terms.append(-params.examples.rival_penalty * rivals.measure_lead(image))
            return np.asarray(np.sum(terms, axis=0))

        return prior

    def _penalise_earlier_objects(self, image: ImageFeatures) -> Floats:
        """Return a penalty for each proposal that belongs to an object learnt earlier.

        That is any instance of the object, a part of one, or a group of them.
        """
        proposals, params = image.proposals, self._params.further_objects
        is_taken = np.zeros(len(proposals), bool)
        for earlier in self._localisers:
            detections, _ = earlier.localise(image, Detections([]), all_instances=True)
            instances = detections[detections.present]
            n_nested = (proposals.ios(instances) > params.ios).sum(axis=1)
            foreground = boxes.average_in_boxes(
                earlier.prototype.map_foreground(image), proposals.xyxy
            )
            similarity = earlier.prototype.compare_proposals(image)
            is_taken |= n_nested > 1
            # A cup on a table is nested in it too, but does not look like table.
            is_taken |= (n_nested > 0) & (foreground > params.foreground)
            is_taken |= (proposals.iou(instances) > params.iou).any(axis=1)
            is_taken |= similarity > params.similarity_share * earlier.typical_similarity
        return params.penalty * is_taken.astype(np.float32)
