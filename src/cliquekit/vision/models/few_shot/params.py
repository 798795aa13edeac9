"""Hold the head's tuned constants. benchmarks/learning.py measures a change on the tuning split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class HeadParams:
    # Principal components of each feature map: for a box's bins, and for its mean.
    n_components: tuple[int, ...] = (48, 12, 24, 24)
    n_mean_components: tuple[int, ...] = (320, 16, 48, 64)
    map_weights: tuple[float, ...] = (1, 0.6, 0.6, 0.6)
    # More labels support more components, and more of the ResNet's detail. These hold from a
    # growth of 3, which is 80 images.
    most_components: tuple[int, ...] = (96, 32, 64, 48)
    most_mean_components: tuple[int, ...] = (320, 32, 64, 96)
    most_map_weights: tuple[float, ...] = (1, 0.9, 0.9, 0.9)
    full_growth: float = 3
    whitening: float = 0.25  # 0.5 would give all components one variance

    n_anchors: int = 24
    anchor_step: float = 0.45  # the step between the logarithms of the anchors' sides
    anchor_prior: float = 0.03  # the weight of a shape's log frequency in a proposal's score

    n_boxes: int = 6000  # the training boxes that are drawn from five images
    jittered_share: float = 0.4
    mined_share: float = 0.35  # proposals of a first filter; the rest lie at random
    mining_step: int = 3  # one window in this many is mined for proposals
    max_jitter: float = 0.6
    edge_share: float = 0.4  # this share of `n_boxes` is drawn in addition, to fit the edges
    edge_jitter: float = 0.17
    # Objectness rises from 0 to 1 between these IoUs. Boxes above the first learn to move.
    iou_range: tuple[float, float] = (0.25, 0.75)
    class_iou: float = 0.6
    # Where labels are partial, a box that scores more may be an object, so it is no negative.
    max_unknown_score: float = 0.3
    max_open_class_score: float = 0.25  # the same, for a class that nobody has labelled there

    # In an unlabelled image, a box is an object above the first objectness, and background under
    # the second.
    sure_objectness: float = 0.55
    doubtful_objectness: float = 0.3
    unlabelled_share: float = 0.05  # each such image adds this share of `n_boxes`

    # The kernels' centres, for five images. Detecting takes time in proportion to them.
    n_centres: int = 1200
    near_share: float = 0.55  # this share of those centres lies near an object
    n_edge_centres: int = 500
    n_class_centres: int = 500
    max_centre_growth: float = 2.5

    proposal_ridge: float = 2.0
    ridge: float = 0.3
    edge_ridge: float = 0.2
    class_ridge: float = 0.05
    gamma: float = 1.0  # it is divided by the mean squared distance between boxes' features
    edge_gamma: float = 0.8
    class_gamma: float = 0.6
    mean_weight: float = 0.4
    size_weight: float = 0.08
    class_size_weights: tuple[float, ...] = (0.3, 0.05, 0.8)  # cross-validation picks one

    n_folds: int = 5

    def widen_features(self, growth: float) -> "HeadParams":
        """Return these parameters with more components, to suit a larger training set.

        `growth` is how many times as many training boxes it gets as five images do.
        """
        share = min(math.log(growth, self.full_growth), 1)

        def mix(few: Sequence[float], many: Sequence[float]) -> list[float]:
            """Interpolate between the values for few labels and those for many."""
            return [a + share * (b - a) for a, b in zip(few, many, strict=True)]

        return replace(
            self,
            n_components=tuple(map(round, mix(self.n_components, self.most_components))),
            n_mean_components=tuple(
                map(round, mix(self.n_mean_components, self.most_mean_components))
            ),
            map_weights=tuple(mix(self.map_weights, self.most_map_weights)),
        )


@dataclass(frozen=True)
class SimilarParams:
    """The constants of the search, within one image, for objects like some examples."""

    long_side: int = 768
    n_patches: int = 44  # along the long side
    head: HeadParams = HeadParams(
        n_components=(20, 8, 12, 12),
        n_mean_components=(96, 16, 24, 32),
        map_weights=(1, 1.2, 1.2, 1),
        whitening=0.2,
        max_jitter=0.4,
        proposal_ridge=3.0,
        ridge=1.0,
        size_weight=0.25,
    )
    anchor_step: float = 0.25
    max_anchors: int = 16
    max_iou: float = 0.3  # boxes on different objects overlap by less
    max_ios: float = 0.7

    # With few examples, their mean is the template to match.
    symmetry: float = 0.7  # the share of its turned and mirrored copies in the template
    mean_weight: float = 0.35
    size_penalty: float = 0.1
    n_expansions: int = 2  # rounds in which the best matches join the template
    max_expansion: int = 10
    match_share: float = 0.8  # a box joins from this share of the best match's similarity

    # With more examples, a regression tells them from the rest of the image.
    min_examples_to_fit: int = 5
    n_jittered: int = 400
    n_random: int = 300

    # A box is offered from this score, and from this share of the best one's.
    template_cut: tuple[float, float] = (0.4, 0.7)
    regression_cut: tuple[float, float] = (0.5, 0.78)
    min_listed_score: float = 0.25  # boxes from here up to the cut are for the editor's slider
