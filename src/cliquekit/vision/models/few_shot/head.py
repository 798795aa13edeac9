"""Turn feature maps into boxes: a linear filter proposes them, and kernel machines score them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import nms

from cliquekit.vision.models.few_shot import edges, regions
from cliquekit.vision.models.few_shot.regions import N_BINS, N_INNER_BINS
from cliquekit.vision.models.suppression import suppress_boxes

Weights = Mapping[str, Tensor]

_BIN_LINES = [(line - 1) / N_INNER_BINS for line in range(N_BINS + 1)]
_CORE_LINES = [0.1, 0.9]
PROPOSAL_IOU = 0.6
# Every proposal above this score is scored by the kernel machine, and at least this many are.
_PROMISING_SCORE, _MIN_PROPOSALS = 0.2, 80
N_MOVES = 2
_N_EDGE_MOVES = 2
_MIN_OBJECTNESS_TO_TIGHTEN = 0.12  # a box under it is seldom listed
_EXCLUDED_SCORE = -1e4  # the score of a box that is ruled out


class IntegralMaps(NamedTuple):
    """The summed-area tables of an image's feature maps, for quick means over any box."""

    fine: list[Tensor]  # the integrals of each map's first few components
    deep: list[Tensor]  # the same for more components, which are only averaged over a box's core
    extent: Tensor  # the image's width and height, as shares of the model's long side


class Features(NamedTuple):
    """The features of some boxes, one box in each row."""

    bins: Tensor  # the means in a grid of bins over the box and its surround
    means: Tensor  # the means over the box's core
    log_sides: Tensor  # the logarithms of its width and height


class Predictions(NamedTuple):
    """The boxes that the head finds in an image, best first."""

    xyxy: Tensor
    objectness: Tensor  # about 0 for background, and 1 for a perfect box
    class_scores: Tensor  # (boxes, classes), also from about 0 to 1
    means: Tensor


def build_integral_maps(weights: Weights, maps: Sequence[Tensor], extent: Tensor) -> IntegralMaps:
    """Project feature maps onto their principal components, and return the summed-area tables."""
    fine, deep = [], []
    for n, values in enumerate(maps):
        components = values @ weights[f"basis{n}"] - weights[f"centre{n}"]
        deep.append(regions.compute_integral(components))
        fine.append(deep[-1][:, : weights[f"filter{n}"].shape[0]])
    return IntegralMaps(fine, deep, extent)


def compute_scene(integrals: IntegralMaps) -> Tensor:
    """Return the scene: the mean features of the whole image."""
    return torch.cat([integral[0, :, -1, -1] for integral in integrals.deep])


def pool_features(integrals: IntegralMaps, xyxy: Tensor) -> Features:
    """Return each box's features: the maps' means in its bins and in its core, and its log size."""
    return Features(
        regions.pool_bins(integrals.fine, xyxy, _BIN_LINES) / N_BINS,
        regions.pool_bins(integrals.deep, xyxy, _CORE_LINES),
        (regions.compute_sides(xyxy) * integrals.extent).log(),
    )


def join_features(parts: Sequence[Tensor], scales: Tensor) -> Tensor:
    """Concatenate groups of features side by side, each multiplied by its scale."""
    column_scales = [scales[n].expand(part.shape[1]) for n, part in enumerate(parts)]
    return torch.cat([*parts], dim=1).mul_(torch.cat(column_scales))


def compute_rbf_kernel(products: Tensor, row_norms: Tensor, column_norms: Tensor) -> Tensor:
    """Return the RBF kernel matrix, from inner products and squared norms.

    The features must already be scaled by the root of gamma.
    """
    return (2 * products).sub_(row_norms[:, None]).sub_(column_norms).exp_()


def propose_boxes(
    weights: Weights, integrals: IntegralMaps, anchors: list[list[float]], span: Sequence[float]
) -> tuple[Tensor, Tensor]:
    """Return the linear filter's best boxes after NMS, and their scores, best first."""
    xyxy, scores = _keep_promising(
        *find_peaks(weights, integrals, anchors, span), 4 * _MIN_PROPOSALS
    )
    kept_rows = nms(xyxy, scores, PROPOSAL_IOU)
    return xyxy[kept_rows], scores[kept_rows]


def find_peaks(
    weights: Weights, integrals: IntegralMaps, anchors: list[list[float]], span: Sequence[float]
) -> tuple[Tensor, Tensor]:
    """Slide the linear filter over the image in each anchor's shape, and return boxes and scores.

    Boxes that are not a local maximum get a score far below 0.

    `span` is a width and a height of at least the integrals' extent. Being plain numbers, it fixes
    the sizes of the grids.
    """
    size = integrals.fine[1].shape[2:]
    # Not a convolution, which a GPU rounds too coarsely for differences of an integral.
    votes = [
        torch.einsum("bchw,ck->bkhw", integral, weights[f"filter{n}"])
        for n, integral in enumerate(integrals.fine)
    ]
    # Add the maps' votes at the finest map's size, which gives one integral for each bin.
    merged = votes.pop(1)
    for map_votes in votes:
        merged = merged + functional.interpolate(
            map_votes, size, mode="bilinear", align_corners=True
        )
    merged = merged.contiguous()
    peaks = []
    for n, anchor in enumerate(anchors):
        n_steps = [
            math.ceil(1.5 * max(s / a - 1, 0)) + 1 for s, a in zip(span, anchor, strict=True)
        ]
        sides = (weights["anchors"][n] / integrals.extent).clamp(max=1.0)
        anchor_xyxy, scores = _slide_anchor(merged, sides, n_steps)
        peaks.append((anchor_xyxy, scores / N_BINS + weights["anchor_bias"][n]))
    xyxy, scores = (torch.cat(column) for column in zip(*peaks, strict=True))
    return xyxy, scores


def _slide_anchor(votes: Tensor, sides: Tensor, n_steps: list[int]) -> tuple[Tensor, Tensor]:
    """Score a grid of boxes with these sides, and return the boxes and their scores.

    The grid reaches `n_steps` bins from the image's centre along each axis. Only local maxima that
    lie inside the image keep their score.
    """
    bin_sides = sides / N_INNER_BINS
    steps = [torch.arange(-n, n + N_BINS + 1, device=sides.device) - N_BINS / 2 for n in n_steps]
    xs, ys = (0.5 + axis_steps * bin_sides[axis] for axis, axis_steps in enumerate(steps))
    by_column = _sum_bins(votes.reshape(N_BINS, N_BINS, *votes.shape[2:]), ys)
    scores = (
        _sum_bins(by_column.transpose(1, 2)[:, None], xs).transpose(1, 2)
        / bin_sides[0]
        / bin_sides[1]
    )
    across, down = ((lines[2:-3] + lines[3:-2]) / 2 for lines in (xs, ys))
    centres = regions.make_grids(across[None], down[None])[0]
    is_inside = ((centres - 0.5).abs() <= (1 - sides) / 2 + 0.6 * bin_sides).all(dim=2)
    scores = torch.where(is_inside, scores, _EXCLUDED_SCORE)
    scores = torch.where(scores == functional.max_pool2d(scores, 3, 1, 1), scores, _EXCLUDED_SCORE)
    return regions.make_boxes(centres.flatten(0, 1), sides), scores.flatten()


def _sum_bins(votes: Tensor, lines: Tensor) -> Tensor:
    """Sum the filter's votes along one axis, for each position of a sliding box.

    A position is a run of `N_BINS` cells, of which the nth votes as the nth bin. `votes` is (bins,
    any, rows, any), and an integral along its rows. `lines` are the cells' borders.
    """
    n_runs, last = lines.shape[0] - N_BINS, votes.shape[2] - 1
    positions = lines.clamp(0, 1) * last
    below = positions.floor().clamp(max=last - 1)
    rows, shares = below.long(), (positions - below)[:, None]
    total = votes.new_zeros(())
    for n in range(N_BINS):
        bin_votes, run = votes[n].contiguous(), slice(n, n + n_runs + 1)
        low, high = bin_votes.index_select(1, rows[run]), bin_votes.index_select(1, rows[run] + 1)
        total = total + torch.lerp(low, high, shares[run])
    return total.diff(dim=1)


def _keep_promising(
    xyxy: Tensor, scores: Tensor, at_least: int, least_score: float = _PROMISING_SCORE
) -> tuple[Tensor, Tensor]:
    """Keep the boxes that reach `least_score`, and in any case the best `at_least` of them.

    Boxes with the excluded score are never kept.
    """
    padded = functional.pad(scores, (0, at_least), value=_EXCLUDED_SCORE / 100)
    is_kept = scores >= padded.topk(at_least).values[-1].clamp(_EXCLUDED_SCORE / 100, least_score)
    return xyxy[is_kept], scores[is_kept]


class Head(nn.Module):
    """The fitted part of the frozen detector, which finds and classifies boxes in feature maps."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self._anchors = weights["anchors"].tolist()
        self._nms_iou = float(weights["nms_iou"])
        # Only the centres near an object predict moves. They go first, so that `refine` can skip
        # the rest.
        is_near = weights["box_duals"][:, 1:].any(dim=1)
        self._n_near, order = max(int(is_near.sum()), 1), (~is_near).argsort(stable=True)
        weights = {**weights, **{key: weights[key][order] for key in ("box_vectors", "box_duals")}}
        for name, values in weights.items():
            self.register_buffer(name, values.float())
        for name in (key.removesuffix("_vectors") for key in weights if key.endswith("_vectors")):
            norms = weights[f"{name}_vectors"].float().square().sum(1)
            self.register_buffer(f"{name}_norms", norms)

    def forward(self, integrals: IntegralMaps, span: Sequence[float]) -> Predictions:
        """Propose, refine, score and classify boxes, and return those that survive NMS.

        `span` is as in `find_peaks`.
        """
        weights = dict(self.named_buffers())
        xyxy, _ = _keep_promising(
            *propose_boxes(weights, integrals, self._anchors, span), _MIN_PROPOSALS
        )
        xyxy = self.refine(integrals, xyxy)
        features, objectness = self.score(integrals, xyxy)
        if "edge0_duals" in weights:  # a model of format 1 has none
            kept_rows, _ = self._suppress(xyxy, objectness, features)
            xyxy, objectness_before = _keep_promising(
                xyxy[kept_rows], objectness[kept_rows], 1, _MIN_OBJECTNESS_TO_TIGHTEN
            )
            xyxy = self.tighten(integrals, xyxy)
            features, objectness_after = self.score(integrals, xyxy)
            objectness = (objectness_before + objectness_after) / 2
        kept_rows, class_scores = self._suppress(xyxy, objectness, features)
        return Predictions(
            xyxy[kept_rows],
            objectness[kept_rows],
            class_scores[kept_rows],
            features.means[kept_rows],
        )

    def _suppress(
        self, xyxy: Tensor, objectness: Tensor, features: Features
    ) -> tuple[Tensor, Tensor]:
        """Return the rows that survive NMS, best first, and the class scores of all the boxes."""
        weights = dict(self.named_buffers())
        class_scores = _predict_with_kernel(weights, "class", features[1:])
        overlaps = weights.get("overlaps")
        return suppress_boxes(xyxy, objectness, class_scores, self._nms_iou, overlaps), class_scores

    def refine(self, integrals: IntegralMaps, xyxy: Tensor) -> Tensor:
        """Shift and resize each box towards the object that it is near."""
        weights = dict(self.named_buffers())
        for _ in range(N_MOVES):
            features = pool_features(integrals, xyxy)
            deltas = _predict_with_kernel(weights, "box", features, self._n_near)[:, 1:]
            xyxy = regions.apply_deltas(xyxy, deltas)
        return xyxy

    def tighten(self, integrals: IntegralMaps, xyxy: Tensor) -> Tensor:
        """Move each edge of each box onto the object's edge."""
        weights = dict(self.named_buffers())
        for _ in range(_N_EDGE_MOVES):
            strips = edges.pool_edge_features(integrals.fine, xyxy)
            moves = [_predict_with_kernel(weights, f"edge{n}", [strips[n]]) for n in range(4)]
            xyxy = edges.move_edges(xyxy, torch.cat(moves, dim=1))
        return xyxy

    def score(self, integrals: IntegralMaps, xyxy: Tensor) -> tuple[Features, Tensor]:
        """Return the boxes' features and their objectness."""
        features = pool_features(integrals, xyxy)
        return features, _predict_with_kernel(dict(self.named_buffers()), "box", features)[:, 0]


def _predict_with_kernel(
    weights: Weights, name: str, features: Sequence[Tensor], n_vectors: int | None = None
) -> Tensor:
    """Return the outputs of the kernel regression `name`, such as "box", for these features.

    With `n_vectors`, only that many of its centres are used.
    """
    rows = join_features(features, weights[f"{name}_scales"]) - weights[f"{name}_centre"]
    vectors, norms, duals = (
        weights[f"{name}_{part}"][:n_vectors] for part in ("vectors", "norms", "duals")
    )
    return compute_rbf_kernel(rows @ vectors.T, rows.square().sum(1), norms) @ duals
