"""Fitting the head by ridge regression: once to all images, and once without each fold."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats
from cliquekit.vision.models import tensors
from cliquekit.vision.models.few_shot import head, sampling, statistics
from cliquekit.vision.models.few_shot.backbone import unpacked_maps
from cliquekit.vision.models.few_shot.head import Head, Weights
from cliquekit.vision.models.few_shot.params import HeadParams
from cliquekit.vision.models.few_shot.sampling import LabelledView, Sampler, Samples, as_tensor

# Another way to fit the classes must beat the first by this share of the held-out boxes.
_MARGIN = 0.03


class HeldOut(NamedTuple):
    """What a head that never saw this image finds in it, best first."""

    view: LabelledView
    xyxy: Floats
    objectness: Floats
    class_scores: Floats


def fit_head(
    views: Sequence[LabelledView],
    n_classes: int,
    n_boxes: int,
    long_side: int,
    params: HeadParams,
    seed: int,
) -> tuple[Arrays, list[HeldOut]]:
    random = np.random.default_rng(seed)
    anchors, log_shares = statistics.anchors_of(views, long_side, params)
    shared = statistics.components_of(views, params, random)
    shared |= {"anchors": anchors, "anchor_bias": params.anchor_prior * log_shares}
    shared["nms_iou"] = statistics.nms_iou_of(views)
    integrals_of_view = [
        head.integral_maps(shared, unpacked_maps(view.packed_maps), as_tensor(view.extent))
        for view in views
    ]

    sampler = Sampler(views, integrals_of_view, n_boxes, params, random)
    samples = sampler.first(anchors)
    first = _Filter(samples, params)
    everything = torch.ones(len(samples.ious), dtype=torch.bool)
    samples = sampling.concatenated([samples, sampler.mined(first.weights(everything, shared))])
    is_like_an_object = first.scores(everything, samples.bins) > params.max_unknown_score
    samples = samples.rows(samples.is_known | ~is_like_an_object)

    fit = _Fit(samples, views, n_classes, shared, params)
    held_out = []
    folds = {view.fold for view in views}
    for fold in sorted(folds) if len(folds) > 1 else ():
        without = Head(fit.weights(fit.folds != fold))
        for view, integrals in zip(views, integrals_of_view, strict=True):
            if view.is_whole and view.fold == fold:
                found = without(integrals, view.extent.tolist())
                held_out.append(HeldOut(view, *map(tensors.as_array, found[:3])))
    weights = fit.weights(fit.folds >= 0)
    return {name: tensors.as_array(values) for name, values in weights.items()}, held_out


def _objectness_of(samples: Samples, params: HeadParams) -> Tensor:
    low, high = params.iou_range
    return ((samples.ious - low) / (high - low)).clamp(0, 1)[:, None]


def _duals(kernel: Tensor, targets: Tensor, is_used: Tensor, ridge: float) -> Tensor:
    """Kernel ridge regression on the rows that are used. The others get no weight."""
    rows, duals = is_used.nonzero()[:, 0], torch.zeros_like(targets)
    system = kernel.index_select(0, rows).index_select(1, rows)
    system.diagonal().add_(ridge)
    duals[rows] = torch.cholesky_solve(targets[rows], torch.linalg.cholesky(system))
    return duals


class _Filter:
    """Linear objectness, solved in the dual, since there are about as many boxes as features."""

    def __init__(self, samples: Samples, params: HeadParams) -> None:
        self._bins, self._targets = samples.bins, _objectness_of(samples, params)
        products = samples.bins @ samples.bins.T
        self._constant = float(products.diagonal().mean()) + 1e-6  # a feature, for the intercept
        self._kernel, self._ridge = (
            products + self._constant,
            params.proposal_ridge * self._constant,
        )

    def scores(self, is_used: Tensor, bins: Tensor) -> Tensor:
        slopes, intercept = self._solve(is_used)
        return bins @ slopes + intercept

    def weights(self, is_used: Tensor, shared: Weights) -> dict[str, Tensor]:
        slopes, intercept = self._solve(is_used)
        shapes = {name: each.shape for name, each in shared.items() if name.startswith("filter")}
        parts = zip(shapes, torch.split(slopes, [s.numel() for s in shapes.values()]), strict=True)
        filters = {name: part.reshape(shapes[name]) for name, part in parts}
        return {**shared, **filters, "anchor_bias": shared["anchor_bias"] + intercept}

    def _solve(self, is_used: Tensor) -> tuple[Tensor, Tensor]:
        duals = _duals(self._kernel, self._targets, is_used, self._ridge)[:, 0]
        return duals @ self._bins, self._constant * duals.sum()


class _RbfSpace:
    """An RBF kernel on weighted features, with a width that suits their spread."""

    def __init__(self, parts: Sequence[Tensor], scales: Sequence[float], gamma: float) -> None:
        rows = head.joined(parts, torch.tensor(scales))
        factor = (gamma / (2 * rows.var(0, correction=0).sum() + 1e-6)).sqrt()
        self._scales, self._centre = torch.tensor(scales) * factor, rows.mean(0) * factor
        self._vectors = rows * factor - self._centre
        norms = self._vectors.square().sum(1)
        self.kernel = head.rbf(self._vectors @ self._vectors.T, norms, norms)

    def weights(self, name: str, duals: Tensor) -> dict[str, Tensor]:
        is_used = duals.any(dim=1)
        is_used[0] = True  # ONNX takes no empty matrix
        return {
            f"{name}_scales": self._scales,
            f"{name}_centre": self._centre,
            f"{name}_vectors": self._vectors[is_used].half(),
            f"{name}_duals": duals[is_used],
        }


class _Fit:
    """The kernel matrices, which all folds share."""

    def __init__(
        self,
        samples: Samples,
        views: Sequence[LabelledView],
        n_classes: int,
        shared: Weights,
        params: HeadParams,
    ) -> None:
        self._samples, self._shared, self._params = samples, shared, params
        self.folds = torch.tensor([view.fold for view in views])[samples.views]
        self._filter = _Filter(samples, params)
        self._boxes = _RbfSpace(
            samples[:3], (1, params.mean_weight, params.size_weight), params.gamma
        )
        self._is_object = samples.ious > params.class_iou
        self._classes = _Classes(samples.rows(self._is_object), views, n_classes, params)

    def weights(self, is_used: Tensor) -> dict[str, Tensor]:
        samples, params, kernel = self._samples, self._params, self._boxes.kernel
        objectness = _duals(kernel, _objectness_of(samples, params), is_used, params.ridge)
        is_near = is_used & (samples.ious > params.iou_range[0])
        deltas = _duals(kernel, samples.deltas, is_near, params.ridge)
        return (
            self._filter.weights(is_used, self._shared)
            | self._boxes.weights("box", torch.cat([objectness, deltas], dim=1))
            | self._classes.weights(is_used[self._is_object])
        )


class _Classes:
    """Classes may differ in size alone, or be each other's mirror image, or neither.

    So cross-validation says how much size counts, and whether turned views do.
    """

    def __init__(
        self, samples: Samples, views: Sequence[LabelledView], n_classes: int, params: HeadParams
    ) -> None:
        def of_views(values: list[float]) -> Tensor:
            return torch.tensor(values)[samples.views]

        self._targets, self._ridge = torch.eye(n_classes)[samples.classes], params.class_ridge
        self._folds = of_views([view.fold for view in views])
        self._is_upright = of_views([view.is_upright for view in views])
        true_sides = samples.log_sides - of_views([view.zoom for view in views]).log()[:, None]
        spaces = [
            _RbfSpace((samples.means, true_sides), (1, weight), params.gamma)
            for weight in params.class_size_weights
        ]
        options = list(itertools.product(spaces, (self._folds >= 0, self._is_upright)))
        merits = np.array([self._accuracy(*option) if n_classes > 1 else 0 for option in options])
        self._space, self._is_usable = options[np.argmax([merits[0] + _MARGIN, *merits[1:]])]

    def weights(self, is_used: Tensor) -> dict[str, Tensor]:
        duals = _duals(self._space.kernel, self._targets, is_used & self._is_usable, self._ridge)
        return self._space.weights("class", duals)

    def _accuracy(self, space: _RbfSpace, is_usable: Tensor) -> float:
        n_right = 0
        for fold in {*self._folds.tolist()}:
            is_tried = (self._folds == fold) & self._is_upright
            is_used = is_usable & (self._folds != fold)
            scores = space.kernel[is_tried] @ _duals(
                space.kernel, self._targets, is_used, self._ridge
            )
            n_right += int((scores.argmax(1) == self._targets[is_tried].argmax(1)).sum())
        return n_right / max(int(self._is_upright.sum()), 1)
