"""Of the hypotheses, choosing what a person would call the object, and what else they may mean."""

from collections.abc import Iterator

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.discovery.clique import surround_contrast
from cliquekit.vision.discovery.foreground import amount_in
from cliquekit.vision.discovery.hypotheses import Hypothesis, HypothesisSearch
from cliquekit.vision.discovery.params import DiscoveryParams


class Ranker:
    def __init__(self, search: HypothesisSearch, params: DiscoveryParams) -> None:
        self._search, self._params, self._embedding = search, params.choice, params.embedding
        self._min_similarity = params.presence.min_common_similarity

    def ranked(self) -> list[Hypothesis]:
        """The object, and then the runners-up."""
        search, params = self._search, self._params
        first, *others = search.of_any_size()
        best = first
        for each in others:
            is_close = each.rating > first.rating - params.whole_bonus
            # Any large patch of the ground holds a lone thing, as its whole would.
            if is_close and self._is_part_of(best, each) and not self._is_texture(each):
                best = each
        usual, inside = best, search.inside(best)
        outside, small = search.outside(best), search.small()
        if len(search.images) >= params.min_images:
            best = self._overruled(usual, inside, outside, small)
        rest = sorted([first, *others, *outside, *small], key=lambda h: -h.weight)
        # What was passed over, and the best part, are the likeliest to be meant.
        return [*self._distinct(best, [usual, inside[0], *rest, *inside])][
            : 1 + params.n_runners_up
        ]

    def _overruled(
        self,
        best: Hypothesis,
        inside: list[Hypothesis],
        outside: list[Hypothesis],
        small: list[Hypothesis],
    ) -> Hypothesis:
        if best.similarity < self._min_similarity:
            # Each photo's own subject outweighs a small thing that is in all of them.
            return max([best, *self._common(small)], key=lambda each: each.similarity)
        if contents := [each for each in self._common(inside) if self._outdoes(each, best)]:
            return max(contents, key=lambda each: each.node_weight)
        if self._is_texture(best):
            return max([best, *outside], key=lambda each: each.weight)
        return best

    def _common(self, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        return [each for each in hypotheses if each.similarity >= self._min_similarity]

    def _distinct(self, best: Hypothesis, others: list[Hypothesis]) -> Iterator[Hypothesis]:
        kept = [best]
        yield best
        for each in self._common(others):
            # A negative node weight is that of the whole frame, an overlay or a background.
            if each.node_weight > 0 and not any(self._are_alike(each, other) for other in kept):
                kept.append(each)
                yield each

    def _are_alike(self, one: Hypothesis, other: Hypothesis) -> bool:
        """Whether they box the same kind of thing, if not the same instances."""
        these, those = map(self._search.boxes_of, (one, other))
        means = [np.mean([box.features[0] for box in each], axis=0) for each in (these, those)]
        cosine = means[0] @ means[1] / np.linalg.norm(means, axis=1).prod()
        ratios = [
            boxes.areas(a.xyxy) / boxes.areas(b.xyxy) for a, b in zip(these, those, strict=True)
        ]
        is_as_large = abs(np.median(np.log(ratios))) < np.log(self._params.same_area)
        return bool(is_as_large and cosine > self._params.same_kind)

    def _is_part_of(self, small: Hypothesis, large: Hypothesis) -> bool:
        """Whether most large boxes hold the small one, and no more of its kind as a group would."""
        search, votes = self._search, []
        prototype = search.prototype_of(small.clique)
        for image, *rows in zip(search.images, small.clique, large.clique, strict=True):
            pair = image.proposals[rows]
            in_part, in_whole = amount_in(prototype.foreground(image), pair.xyxy)
            is_alone = in_part > self._params.part_foreground * in_whole
            votes.append(is_alone and search.holds(pair[1], pair[0])[0])
        return bool(np.mean(votes) >= 0.5)

    def _outdoes(self, contents: Hypothesis, whole: Hypothesis) -> bool:
        """Whether the whole is only their carrier, or a heap of them. A part never does."""
        search, params = self._search, self._params
        pairs = [*zip(search.boxes_of(contents), search.boxes_of(whole), strict=True)]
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
        """Of their instances, in the median image."""
        search, params, counts = self._search, self._params, []
        prototype = search.prototype_of(contents.clique)
        for image, row, box in zip(
            search.images, contents.clique, search.boxes_of(whole), strict=True
        ):
            areas = boxes.areas(image.proposals.xyxy)
            is_one = prototype.similarities(image) > params.member_similarity * contents.similarity
            is_one &= np.abs(np.log(areas / areas[row])) < np.log(params.member_area)
            members = image.proposals[is_one & search.are_inside(image.proposals, box)]
            counts.append(len(members.nms(params.member_iou, params.heap_size)))
        return float(np.median(counts))

    def _is_texture(self, hypothesis: Hypothesis) -> bool:
        """A plain region is selective too, but any box in it would do as well."""
        pairs = zip(self._search.images, self._search.boxes_of(hypothesis), strict=True)
        contrasts = [surround_contrast(image, box.xyxy, self._embedding) for image, box in pairs]
        return bool(np.mean(contrasts) < self._params.texture_contrast)
