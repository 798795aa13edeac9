"""From feature maps to boxes: a linear filter proposes them, and kernel machines judge them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import nms

from cliquekit.vision.models.few_shot import edges, regions
from cliquekit.vision.models.few_shot.regions import N_BINS, N_INNER_BINS

Weights = Mapping[str, Tensor]

_BIN_LINES = [(line - 1) / N_INNER_BINS for line in range(N_BINS + 1)]
_CORE_LINES = [0.1, 0.9]
PROPOSAL_IOU = 0.6
# Every proposal above this score is judged, and at least so many.
_PROMISING, _MIN_PROPOSALS = 0.2, 80
N_MOVES = 2
_N_EDGE_MOVES = 2
_WORTH_TIGHTENING = 0.12  # objectness. A box under it is seldom listed.
_NEVER = -1e4  # as a score


class IntegralMaps(NamedTuple):
    """An image or a view, ready for pooling."""

    fine: list[Tensor]  # the integrals of each map's first few components
    deep: list[Tensor]  # of more components, which are only averaged over a whole box
    extent: Tensor  # its width and height, as shares of the long side that whole images get


class Features(NamedTuple):
    """Of some boxes."""

    bins: Tensor
    means: Tensor
    log_sides: Tensor


class Predictions(NamedTuple):
    xyxy: Tensor
    objectness: Tensor  # about 0 for background, and 1 for a perfect box
    class_scores: Tensor  # (boxes, classes), likewise
    means: Tensor


def integral_maps(weights: Weights, maps: Sequence[Tensor], extent: Tensor) -> IntegralMaps:
    fine, deep = [], []
    for n, values in enumerate(maps):
        components = values @ weights[f"basis{n}"] - weights[f"centre{n}"]
        deep.append(regions.integral_of(components))
        fine.append(deep[-1][:, : weights[f"filter{n}"].shape[0]])
    return IntegralMaps(fine, deep, extent)


def describe_scene(integrals: IntegralMaps) -> Tensor:
    """Return the mean features of the whole image."""
    return torch.cat([each[0, :, -1, -1] for each in integrals.deep])


def features_of(integrals: IntegralMaps, xyxy: Tensor) -> Features:
    return Features(
        regions.pooled(integrals.fine, xyxy, _BIN_LINES) / N_BINS,
        regions.pooled(integrals.deep, xyxy, _CORE_LINES),
        (regions.sides_of(xyxy) * integrals.extent).log(),
    )


def joined(parts: Sequence[Tensor], scales: Tensor) -> Tensor:
    widths = [scales[n].expand(part.shape[1]) for n, part in enumerate(parts)]
    return torch.cat([*parts], dim=1).mul_(torch.cat(widths))


def rbf(products: Tensor, row_norms: Tensor, column_norms: Tensor) -> Tensor:
    """The kernel, from inner products and squared norms. The features carry its gamma."""
    return (2 * products).sub_(row_norms[:, None]).sub_(column_norms).exp_()


def propose(
    weights: Weights, integrals: IntegralMaps, anchors: list[list[float]], span: Sequence[float]
) -> tuple[Tensor, Tensor]:
    """Return the filter's promising peaks and their scores, best first."""
    xyxy, scores = _promising(*find_peaks(weights, integrals, anchors, span), 4 * _MIN_PROPOSALS)
    kept = nms(xyxy, scores, PROPOSAL_IOU)
    return xyxy[kept], scores[kept]


def find_peaks(
    weights: Weights, integrals: IntegralMaps, anchors: list[list[float]], span: Sequence[float]
) -> tuple[Tensor, Tensor]:
    """Slide the filter over the image in each anchor's shape. All but its peaks score far below 0.

    `span` is at least the integrals' extent. As plain numbers, it fixes the sizes of the grids.
    """
    size = integrals.fine[1].shape[2:]
    # Not a convolution, which a GPU rounds too coarsely for differences of an integral.
    votes = [
        torch.einsum("bchw,ck->bkhw", integral, weights[f"filter{n}"])
        for n, integral in enumerate(integrals.fine)
    ]
    # One integral of each bin's vote, on the finest map.
    merged = votes.pop(1)
    for each in votes:
        merged = merged + functional.interpolate(each, size, mode="bilinear", align_corners=True)
    merged = merged.contiguous()
    peaks = []
    for n, anchor in enumerate(anchors):
        n_steps = [
            math.ceil(1.5 * max(s / a - 1, 0)) + 1 for s, a in zip(span, anchor, strict=True)
        ]
        sides = (weights["anchors"][n] / integrals.extent).clamp(max=1.0)
        found, scores = _slide(merged, sides, n_steps)
        peaks.append((found, scores / N_BINS + weights["anchor_bias"][n]))
    xyxy, scores = (torch.cat(each) for each in zip(*peaks, strict=True))
    return xyxy, scores


def _slide(votes: Tensor, sides: Tensor, n_steps: list[int]) -> tuple[Tensor, Tensor]:
    """Try the boxes up to `n_steps` bins from the centre. Only local maxima keep their score."""
    bin_sides = sides / N_INNER_BINS
    steps = [torch.arange(-n, n + N_BINS + 1, device=sides.device) - N_BINS / 2 for n in n_steps]
    xs, ys = (0.5 + each * bin_sides[axis] for axis, each in enumerate(steps))
    by_column = _sum_bins(votes.reshape(N_BINS, N_BINS, *votes.shape[2:]), ys)
    scores = (
        _sum_bins(by_column.transpose(1, 2)[:, None], xs).transpose(1, 2)
        / bin_sides[0]
        / bin_sides[1]
    )
    across, down = ((lines[2:-3] + lines[3:-2]) / 2 for lines in (xs, ys))
    centres = regions.grid_of(across[None], down[None])[0]
    is_inside = ((centres - 0.5).abs() <= (1 - sides) / 2 + 0.6 * bin_sides).all(dim=2)
    scores = torch.where(is_inside, scores, _NEVER)
    scores = torch.where(scores == functional.max_pool2d(scores, 3, 1, 1), scores, _NEVER)
    return regions.boxes_at(centres.flatten(0, 1), sides), scores.flatten()


def _sum_bins(votes: Tensor, lines: Tensor) -> Tensor:
    """Add up the votes of each run of `N_BINS` cells, the nth cell voting as the nth bin.

    `votes` is (bins, any, rows, any), and an integral along its rows. `lines` border the cells.
    """
    n_runs, last = lines.shape[0] - N_BINS, votes.shape[2] - 1
    places = lines.clamp(0, 1) * last
    below = places.floor().clamp(max=last - 1)
    rows, shares = below.long(), (places - below)[:, None]
    total = votes.new_zeros(())
    for n in range(N_BINS):
        own, run = votes[n].contiguous(), slice(n, n + n_runs + 1)
        low, high = own.index_select(1, rows[run]), own.index_select(1, rows[run] + 1)
        total = total + torch.lerp(low, high, shares[run])
    return total.diff(dim=1)


def _promising(
    xyxy: Tensor, scores: Tensor, at_least: int, least_score: float = _PROMISING
) -> tuple[Tensor, Tensor]:
    padded = functional.pad(scores, (0, at_least), value=_NEVER / 100)
    is_kept = scores >= padded.topk(at_least).values[-1].clamp(_NEVER / 100, least_score)
    return xyxy[is_kept], scores[is_kept]


class Head(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self._anchors = weights["anchors"].tolist()
        self._nms_iou = float(weights["nms_iou"])
        # Only the vectors near an object move boxes. They come first, so a move skips the rest.
        is_near = weights["box_duals"][:, 1:].any(dim=1)
        self._n_near, order = max(int(is_near.sum()), 1), (~is_near).argsort(stable=True)
        weights = {**weights, **{key: weights[key][order] for key in ("box_vectors", "box_duals")}}
        for name, values in weights.items():
            self.register_buffer(name, values.float())
        for name in (key.removesuffix("_vectors") for key in weights if key.endswith("_vectors")):
            norms = weights[f"{name}_vectors"].float().square().sum(1)
            self.register_buffer(f"{name}_norms", norms)

    def forward(self, integrals: IntegralMaps, span: Sequence[float]) -> Predictions:
        weights = dict(self.named_buffers())
        xyxy, _ = _promising(*propose(weights, integrals, self._anchors, span), _MIN_PROPOSALS)
        xyxy = self.refine(integrals, xyxy)
        features, objectness = self.score(integrals, xyxy)
        if "edge0_duals" in weights:  # a model of format 1 has none
            kept = nms(xyxy, objectness, self._nms_iou)
            xyxy, before = _promising(xyxy[kept], objectness[kept], 1, _WORTH_TIGHTENING)
            xyxy = self.tighten(integrals, xyxy)
            features, after = self.score(integrals, xyxy)
            objectness = (before + after) / 2
        # Whatever their classes, so that these compete for each object.
        kept = nms(xyxy, objectness, self._nms_iou)
        class_scores = _predict(weights, "class", features[1:])
        return Predictions(xyxy[kept], objectness[kept], class_scores[kept], features.means[kept])

    def refine(self, integrals: IntegralMaps, xyxy: Tensor) -> Tensor:
        """Move each box towards the object that it is near."""
        weights = dict(self.named_buffers())
        for _ in range(N_MOVES):
            deltas = _predict(weights, "box", features_of(integrals, xyxy), self._n_near)[:, 1:]
            xyxy = regions.moved(xyxy, deltas)
        return xyxy

    def tighten(self, integrals: IntegralMaps, xyxy: Tensor) -> Tensor:
        """Move each edge of each box onto the object's."""
        weights = dict(self.named_buffers())
        for _ in range(_N_EDGE_MOVES):
            strips = edges.describe_edges(integrals.fine, xyxy)
            moves = [_predict(weights, f"edge{n}", [strips[n]]) for n in range(4)]
            xyxy = edges.move_edges(xyxy, torch.cat(moves, dim=1))
        return xyxy

    def score(self, integrals: IntegralMaps, xyxy: Tensor) -> tuple[Features, Tensor]:
        """Return the boxes' features and their objectness."""
        features = features_of(integrals, xyxy)
        return features, _predict(dict(self.named_buffers()), "box", features)[:, 0]


def _predict(
    weights: Weights, name: str, features: Sequence[Tensor], n_vectors: int | None = None
) -> Tensor:
    rows = joined(features, weights[f"{name}_scales"]) - weights[f"{name}_centre"]
    vectors, norms, duals = (
        weights[f"{name}_{part}"][:n_vectors] for part in ("vectors", "norms", "duals")
    )
    return rbf(rows @ vectors.T, rows.square().sum(1), norms) @ duals
