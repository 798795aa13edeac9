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


class Problem(NamedTuple):
    """What a head is fitted to."""

    views: Sequence[LabelledView]
    n_classes: int
    n_boxes: int  # to sample from the views
    long_side: int
    params: HeadParams


class HeldOut(NamedTuple):
    """What a head that never saw this image finds in it, best first."""

    view: LabelledView
    xyxy: Floats
    objectness: Floats
    class_scores: Floats


def fit_head(problem: Problem, seed: int) -> tuple[Arrays, list[HeldOut]]:
    """Fit the head to all views, and try each whole image on a fit without its fold."""
    fit, integrals_of_view = _prepare_fit(problem, seed)
    held_out = []
    folds = {view.fold for view in problem.views}
    for fold in sorted(folds) if len(folds) > 1 else ():
        without = Head(fit.weights(fit.folds != fold))
        for view, integrals in zip(problem.views, integrals_of_view, strict=True):
            if view.is_whole and view.fold == fold:
                found = without(integrals, view.extent.tolist())
                held_out.append(HeldOut(view, *map(tensors.as_array, found[:3])))
    weights = fit.weights(fit.folds >= 0)
    return {name: tensors.as_array(values) for name, values in weights.items()}, held_out


def fit_folds(problem: Problem, seed: int) -> dict[int, Arrays]:
    """Fit a head without each fold."""
    fit, _ = _prepare_fit(problem, seed)
    return {
        fold: {name: tensors.as_array(v) for name, v in fit.weights(fit.folds != fold).items()}
        for fold in sorted({view.fold for view in problem.views})
    }


def _prepare_fit(problem: Problem, seed: int) -> tuple["_Fit", list[head.IntegralMaps]]:
    """Sample the boxes to fit to, and compute their kernels."""
    views, n_classes, n_boxes, long_side, params = problem
    random = np.random.default_rng(seed)
    anchors, log_shares = statistics.anchors_of(views, long_side, params)
    shared = statistics.components_of(views, params, random)
    shared |= {"anchors": anchors, "anchor_bias": params.anchor_prior * log_shares}
    shared["nms_iou"] = statistics.nms_iou_of(views)
    integrals_of_view = [
        head.integral_maps(shared, unpacked_maps(view.packed_maps), as_tensor(view.extent))
        for view in views
    ]

    sampler = Sampler(views, integrals_of_view, n_classes, n_boxes, params, random)
    samples = sampler.first(anchors)
    first = _Filter(samples, params)
    everything = torch.ones(len(samples.ious), dtype=torch.bool)
    samples = sampling.concatenated([samples, sampler.mined(first.weights(everything, shared))])
    is_like_an_object = first.scores(everything, samples.bins) > params.max_unknown_score
    classes = _Classes(samples.rows(samples.ious > params.class_iou), views, n_classes, params)
    # A box is no negative if it may show a class that is newer than its image's labels, or if a
    # person may have rejected it only for its name.
    is_doubtful = ~samples.is_known & is_like_an_object
    is_open = samples.possible_classes.any(dim=1) & (is_like_an_object | samples.is_rejected)
    if is_open.any():
        is_likely = classes.scores(samples.rows(is_open)) > params.max_open_class_score
        is_doubtful[is_open] = (is_likely & samples.possible_classes[is_open]).any(dim=1)

    return _Fit(samples.rows(~is_doubtful), views, classes, shared, params), integrals_of_view


def compute_objectness(ious: Tensor, params: HeadParams) -> Tensor:
    """Return, as a column, the objectness that boxes with these IoUs should predict."""
    low, high = params.iou_range
    return ((ious - low) / (high - low)).clamp(0, 1)[:, None]


def solve_duals(kernel: Tensor, targets: Tensor, is_used: Tensor, ridge: float) -> Tensor:
    """Kernel ridge regression on the rows that are used. The others get no weight."""
    rows, duals = is_used.nonzero()[:, 0], torch.zeros_like(targets)
    system = kernel.index_select(0, rows).index_select(1, rows)
    system.diagonal().add_(ridge)
    duals[rows] = torch.cholesky_solve(targets[rows], torch.linalg.cholesky(system))
    return duals


class _Filter:
    """Linear objectness, solved in the dual, since there are about as many boxes as features."""

    def __init__(self, samples: Samples, params: HeadParams) -> None:
        self._bins, self._targets = samples.bins, compute_objectness(samples.ious, params)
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
        duals = solve_duals(self._kernel, self._targets, is_used, self._ridge)[:, 0]
        return duals @ self._bins, self._constant * duals.sum()


class RbfSpace:
    """An RBF kernel on weighted features, with a width that suits their spread."""

    def __init__(self, parts: Sequence[Tensor], scales: Sequence[float], gamma: float) -> None:
        rows = head.joined(parts, torch.tensor(scales))
        factor = (gamma / (2 * rows.var(0, correction=0).sum() + 1e-6)).sqrt()
        self._scales, self._centre = torch.tensor(scales) * factor, rows.mean(0) * factor
        self._vectors = rows * factor - self._centre
        norms = self._vectors.square().sum(1)
        self.kernel = head.rbf(self._vectors @ self._vectors.T, norms, norms)

    def kernel_to(self, parts: Sequence[Tensor]) -> Tensor:
        """Return the kernel of other boxes' features with those that this space was made of."""
        rows = head.joined(parts, self._scales) - self._centre
        return torch.exp(-torch.cdist(rows, self._vectors).square())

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
        classes: "_Classes",
        shared: Weights,
        params: HeadParams,
    ) -> None:
        self._samples, self._shared, self._params = samples, shared, params
        self.folds = torch.tensor([view.fold for view in views])[samples.views]
        self._filter = _Filter(samples, params)
        self._boxes = RbfSpace(
            samples[:3], (1, params.mean_weight, params.size_weight), params.gamma
        )
        self._is_object, self._classes = samples.ious > params.class_iou, classes

    def weights(self, is_used: Tensor) -> dict[str, Tensor]:
        samples, params, kernel = self._samples, self._params, self._boxes.kernel
        objectness = solve_duals(
            kernel, compute_objectness(samples.ious, params), is_used, params.ridge
        )
        is_near = is_used & (samples.ious > params.iou_range[0])
        deltas = solve_duals(kernel, samples.deltas, is_near, params.ridge)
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
        self._log_zooms = torch.tensor([view.zoom for view in views]).log()
        spaces = [
            RbfSpace(self._features_of(samples), (1, weight), params.gamma)
            for weight in params.class_size_weights
        ]
        options = list(itertools.product(spaces, (self._folds >= 0, self._is_upright)))
        merits = np.array([self._accuracy(*option) if n_classes > 1 else 0 for option in options])
        self._space, self._is_usable = options[np.argmax([merits[0] + _MARGIN, *merits[1:]])]

    def weights(self, is_used: Tensor) -> dict[str, Tensor]:
        duals = solve_duals(
            self._space.kernel, self._targets, is_used & self._is_usable, self._ridge
        )
        return self._space.weights("class", duals)

    def scores(self, samples: Samples) -> Tensor:
        """Score other boxes for each class, from about 0 to 1."""
        duals = solve_duals(self._space.kernel, self._targets, self._is_usable, self._ridge)
        return self._space.kernel_to(self._features_of(samples)) @ duals

    def _features_of(self, samples: Samples) -> tuple[Tensor, Tensor]:
        return samples.means, samples.log_sides - self._log_zooms[samples.views, None]

    def _accuracy(self, space: RbfSpace, is_usable: Tensor) -> float:
        n_right = 0
        for fold in {*self._folds.tolist()}:
            is_tried = (self._folds == fold) & self._is_upright
            is_used = is_usable & (self._folds != fold)
            scores = space.kernel[is_tried] @ solve_duals(
                space.kernel, self._targets, is_used, self._ridge
            )
            n_right += int((scores.argmax(1) == self._targets[is_tried].argmax(1)).sum())
        return n_right / max(int(self._is_upright.sum()), 1)
