"""Choose the hypothesis that a person would call the object, and list the runners-up."""

from collections.abc import Iterator

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.discovery.objects.clique import measure_surround_contrast
from cliquekit.vision.discovery.objects.foreground import measure_foreground
from cliquekit.vision.discovery.objects.hypotheses import Hypothesis, HypothesisSearch
from cliquekit.vision.discovery.params import DiscoveryParams


class Ranker:
    """Orders hypotheses by their rating, and by rules for parts, carriers, heaps and textures."""

    def __init__(self, search: HypothesisSearch, params: DiscoveryParams) -> None:
        self._search, self._params, self._embedding = search, params.choice, params.embedding
        self._min_similarity = params.presence.min_common_similarity

    def rank_hypotheses(self) -> list[Hypothesis]:
        """Search for hypotheses, and return the one chosen as the object, then the runners-up."""
        search, params = self._search, self._params
        first, *others = search.find_any_size()
        best = first
        for candidate in others:
            is_close = candidate.rating > first.rating - params.whole_bonus
            # Prefer a whole to its part, unless it is a texture: any large patch of ground contains
            # a lone object too.
            if is_close and self._is_part_of(best, candidate) and not self._is_texture(candidate):
                best = candidate
        best_by_rating, inside = best, search.find_inside(best)
        outside, small = search.find_outside(best), search.find_small()
        if len(search.images) >= params.min_images:
            best = self._overrule(best_by_rating, inside, outside, small)
        rest = sorted([first, *others, *outside, *small], key=lambda h: -h.weight)
        # The overruled hypothesis and the best part are the likeliest to be meant instead.
        return [*self._drop_duplicates(best, [best_by_rating, inside[0], *rest, *inside])][
            : 1 + params.n_runners_up
        ]

    def _overrule(
        self,
        best: Hypothesis,
        inside: list[Hypothesis],
        outside: list[Hypothesis],
        small: list[Hypothesis],
    ) -> Hypothesis:
        """Return a hypothesis that should replace `best` as the object, or else `best` itself.

        A small one may win if `best`'s boxes are hardly alike, one inside it if `best` only carries
        or heaps those, and one outside it if `best` is a texture.
        """
        if best.similarity < self._min_similarity:
            # Each photo's own subject outweighs a small thing that is in all of them.
            return max(
                [best, *self._keep_common(small)], key=lambda candidate: candidate.similarity
            )
        if contents := [
            candidate
            for candidate in self._keep_common(inside)
            if self._should_prefer_contents(candidate, best)
        ]:
            return max(contents, key=lambda candidate: candidate.node_weight)
        if self._is_texture(best):
            return max([best, *outside], key=lambda candidate: candidate.weight)
        return best

    def _keep_common(self, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        """Return the hypotheses whose boxes are alike enough to be one object."""
        return [
            candidate for candidate in hypotheses if candidate.similarity >= self._min_similarity
        ]

    def _drop_duplicates(self, best: Hypothesis, others: list[Hypothesis]) -> Iterator[Hypothesis]:
        """Yield `best`, and then each of `others` that is plausible and unlike those before it."""
        distinct = [best]
        yield best
        for candidate in self._keep_common(others):
            # A negative node weight is that of the whole frame, an overlay or a background.
            if candidate.node_weight > 0 and not any(
                self._are_alike(candidate, other) for other in distinct
            ):
                distinct.append(candidate)
                yield candidate

    def _are_alike(self, one: Hypothesis, other: Hypothesis) -> bool:
        """Return whether two hypotheses box the same kind of thing at a similar size."""
        these, those = map(self._search.list_boxes, (one, other))
        means = [
            np.mean([box.features[0] for box in box_list], axis=0) for box_list in (these, those)
        ]
        cosine = means[0] @ means[1] / np.linalg.norm(means, axis=1).prod()
        ratios = [
            boxes.measure_areas(a.xyxy) / boxes.measure_areas(b.xyxy)
            for a, b in zip(these, those, strict=True)
        ]
        is_as_large = abs(np.median(np.log(ratios))) < np.log(self._params.same_area)
        return bool(is_as_large and cosine > self._params.same_kind)

    def _is_part_of(self, small: Hypothesis, large: Hypothesis) -> bool:
        """Return whether `small` is a part of `large`, as a head is of an animal.

        In at least half the images, the large box must contain the small one and little else that
        looks like it. Otherwise it could be a group.
        """
        search, votes = self._search, []
        prototype = search.learn_prototype(small.clique)
        for image, *rows in zip(search.images, small.clique, large.clique, strict=True):
            pair = image.proposals[rows]
            in_part, in_whole = measure_foreground(prototype.map_foreground(image), pair.xyxy)
            is_alone = in_part > self._params.part_foreground * in_whole
            votes.append(is_alone and search.are_around(pair[1], pair[0])[0])
        return bool(np.mean(votes) >= 0.5)

    def _should_prefer_contents(self, contents: Hypothesis, whole: Hypothesis) -> bool:
        """Return whether `whole` is only a carrier of the `contents`, or a heap of them.

        A carrier is something unlike them that they lie on. A mere part of the whole never wins.
        """
        search, params = self._search, self._params
        pairs = [*zip(search.list_boxes(contents), search.list_boxes(whole), strict=True)]
        if (
            np.mean([search.are_inside(*pair) for pair in pairs]) < params.min_share_inside
            or contents.weight < whole.weight - params.contents_bonus
            or contents.node_weight < whole.node_weight - params.saliency_slack
        ):
            return False
        # A part takes after its whole, as a wheel does after a car.
        similarity = np.mean([part.features @ box.features.T for part, box in pairs])
        is_foreign = similarity < params.max_carrier_similarity * contents.similarity
        return bool(is_foreign or self._count_inside(contents, whole) >= params.heap_size)

    def _count_inside(self, contents: Hypothesis, whole: Hypothesis) -> float:
        """Count the instances of `contents` inside `whole`'s box: the median over the images.

        Counting stops at the size of a heap.
        """
        search, params, counts = self._search, self._params, []
        prototype = search.learn_prototype(contents.clique)
        for image, row, box in zip(
            search.images, contents.clique, search.list_boxes(whole), strict=True
        ):
            areas = boxes.measure_areas(image.proposals.xyxy)
            is_instance = (
                prototype.compare_proposals(image) > params.member_similarity * contents.similarity
            )
            is_instance &= np.abs(np.log(areas / areas[row])) < np.log(params.member_area)
            members = image.proposals[is_instance & search.are_inside(image.proposals, box)]
            counts.append(len(members.nms(params.member_iou, params.heap_size)))
        return float(np.median(counts))

    def _is_texture(self, hypothesis: Hypothesis) -> bool:
        """Return whether the boxes hardly differ from their surround, as in a plain region.

        Such a region is selective too, but any box in it would do as well.
        """
        pairs = zip(self._search.images, self._search.list_boxes(hypothesis), strict=True)
        contrasts = [
            measure_surround_contrast(image, box.xyxy, self._embedding) for image, box in pairs
        ]
        return bool(np.mean(contrasts) < self._params.texture_contrast)
