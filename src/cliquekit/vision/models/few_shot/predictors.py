"""Fit the head's four parts: the proposal filter, objectness with moves, edges, and classes."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cliquekit.vision.models.few_shot.head import Weights
from cliquekit.vision.models.few_shot.params import HeadParams
from cliquekit.vision.models.few_shot.regression import NO_FOLD, KernelRidge, RbfSpace, solve_linear
from cliquekit.vision.models.few_shot.sampling import EdgeSamples, Samples

# Other settings for the classes must beat the first ones by this share of the held-out boxes.
_MARGIN = 0.03


def compute_objectness(ious: Tensor, params: HeadParams) -> Tensor:
    """Return, as a column, the objectness that boxes with these IoUs should predict."""
    low, high = params.iou_range
    return ((ious - low) / (high - low)).clamp(0, 1)[:, None]


def _draw_rows(is_eligible: Tensor, n_wanted: int, random: np.random.Generator) -> Tensor:
    """Draw up to `n_wanted` row numbers at random, among the eligible ones."""
    return torch.from_numpy(random.permutation(np.flatnonzero(is_eligible))[:n_wanted])


class ProposalFilter:
    """A linear model of objectness from a box's bins.

    It is fitted once without each fold in `left_out`.
    """

    def __init__(self, samples: Samples, left_out: Sequence[int], params: HeadParams) -> None:
        is_used = samples.folds != torch.tensor(left_out)[:, None]
        targets = compute_objectness(samples.ious, params).T
        linear_fits = zip(
            *solve_linear(samples.bins, targets, is_used, params.proposal_ridge), strict=True
        )
        self._linear_fits = dict(zip(left_out, linear_fits, strict=True))

    def score(self, samples: Samples) -> Tensor:
        """Return the boxes' objectness, by the fit to all folds."""
        slopes, intercept = self._linear_fits[NO_FOLD]
        return torch.add(samples.bins @ slopes, intercept)

    def solve_weights(self, shared_weights: Weights, left_out: int = NO_FOLD) -> dict[str, Tensor]:
        """Return the head's shared weights, with the filter that was fitted without one fold."""
        slopes, intercept = self._linear_fits[left_out]
        shapes = {
            name: values.shape
            for name, values in shared_weights.items()
            if name.startswith("filter")
        }
        parts = zip(shapes, torch.split(slopes, [s.numel() for s in shapes.values()]), strict=True)
        filters = {name: part.reshape(shapes[name]) for name, part in parts}
        return {
            **shared_weights,
            **filters,
            "anchor_bias": shared_weights["anchor_bias"] + intercept,
        }


class BoxPredictor:
    """Kernel regressions of a box's objectness, and of the move to its object.

    Only the centres near an object predict moves.
    """

    def __init__(
        self, samples: Samples, n_centres: int, params: HeadParams, random: np.random.Generator
    ) -> None:
        self._params, is_near = params, samples.ious > params.iou_range[0]
        near_rows = _draw_rows(is_near, int(params.near_share * n_centres), random)
        centres = samples.select(
            torch.cat([near_rows, _draw_rows(~is_near, n_centres - len(near_rows), random)])
        )
        self._space = RbfSpace(
            centres[:3], (1, params.mean_weight, params.size_weight), params.gamma
        )
        self._near = slice(len(near_rows))
        self._objectness = KernelRidge(self._space.kernel, 1, params.ridge)
        self._moves = KernelRidge(self._space.kernel[self._near, self._near], 4, params.ridge)
        self.add(samples)

    def add(self, samples: Samples) -> None:
        """Add training boxes to both regressions."""
        kernel, params = self._space.compute_kernel(samples[:3]), self._params
        self._objectness.add(kernel, compute_objectness(samples.ious, params), samples.folds)
        is_near = samples.ious > params.iou_range[0]
        self._moves.add(
            kernel[is_near, self._near], samples.deltas[is_near], samples.folds[is_near]
        )

    def solve_weights(self, left_out: int = NO_FOLD) -> dict[str, Tensor]:
        """Solve both regressions without one fold, and return their weights for the head."""
        duals = torch.zeros(len(self._space.kernel), 5)
        duals[:, :1] = self._objectness.solve(left_out)
        duals[self._near, 1:] = self._moves.solve(left_out)
        return self._space.export_weights("box", duals)


class EdgePredictor:
    """Four kernel regressions, each of the move from one edge of a box to the object's edge."""

    def __init__(
        self, samples: EdgeSamples, n_centres: int, params: HeadParams, random: np.random.Generator
    ) -> None:
        rows = torch.from_numpy(random.permutation(len(samples.folds))[:n_centres])
        self._spaces = [
            RbfSpace([samples.strips[rows, edge]], [1], params.edge_gamma) for edge in range(4)
        ]
        self._fits = [KernelRidge(space.kernel, 1, params.edge_ridge) for space in self._spaces]
        self.add(samples)

    def add(self, samples: EdgeSamples) -> None:
        """Add training boxes to the four regressions."""
        for edge, (space, fit) in enumerate(zip(self._spaces, self._fits, strict=True)):
            kernel = space.compute_kernel([samples.strips[:, edge]])
            fit.add(kernel, samples.moves[:, edge, None], samples.folds)

    def solve_weights(self, left_out: int = NO_FOLD) -> dict[str, Tensor]:
        """Solve the four regressions without one fold, and return their weights for the head."""
        weights: dict[str, Tensor] = {}
        for edge, (space, fit) in enumerate(zip(self._spaces, self._fits, strict=True)):
            weights |= space.export_weights(f"edge{edge}", fit.solve(left_out))
        return weights


class ClassPredictor:
    """A kernel regression that tells the classes apart.

    Classes may differ in size alone, or be each other's mirror image. So cross-validation decides
    how much size counts, and whether turned and mirrored views are used.
    """

    def __init__(
        self,
        samples: Samples,
        n_classes: int,
        n_centres: int,
        params: HeadParams,
        random: np.random.Generator,
    ) -> None:
        self._n_classes, self._params = n_classes, params
        objects = samples.select(samples.ious > params.class_iou)
        # Each class in turn gives a centre, so that the rare ones have their share.
        rows_by_class = (
            _draw_rows(objects.classes == n, n_centres, random).tolist() for n in range(n_classes)
        )
        rows = [
            row for turn in itertools.zip_longest(*rows_by_class) for row in turn if row is not None
        ]
        centres = self._select_features(
            objects.select(torch.tensor(rows[: n_centres if n_classes > 1 else 1]))
        )
        best_merit = -1.0
        for weight in params.class_size_weights:
            space = RbfSpace(centres, (1, weight), params.class_gamma)
            kernel = space.compute_kernel(self._select_features(objects))
            for is_upright_only in (False, True):
                fit = KernelRidge(space.kernel, n_classes, params.class_ridge)
                self._add_rows(fit, kernel, objects, is_upright_only)
                merit = _measure_accuracy(fit, kernel, objects) + _MARGIN * (best_merit < 0)
                if merit > best_merit:
                    best_merit, self._space, self._fit = merit, space, fit
                    self._is_upright_only = is_upright_only

    def add(self, samples: Samples) -> None:
        """Add the training boxes that lie on an object to the regression."""
        objects = samples.select(samples.ious > self._params.class_iou)
        kernel = self._space.compute_kernel(self._select_features(objects))
        self._add_rows(self._fit, kernel, objects, self._is_upright_only)

    def score(self, samples: Samples) -> Tensor:
        """Return each box's score for each class, from about 0 to 1."""
        return self._space.compute_kernel(self._select_features(samples)) @ self._fit.solve()

    def solve_weights(self, left_out: int = NO_FOLD) -> dict[str, Tensor]:
        """Solve the regression without one fold, and return its weights for the head."""
        return self._space.export_weights("class", self._fit.solve(left_out))

    def _add_rows(
        self, fit: KernelRidge, kernel: Tensor, objects: Samples, is_upright_only: bool
    ) -> None:
        """Add boxes to a regression with their classes as targets: all, or the upright ones."""
        is_used = objects.is_upright | (not is_upright_only)
        targets = torch.eye(self._n_classes)[objects.classes[is_used]]
        fit.add(kernel[is_used], targets, objects.folds[is_used])

    @staticmethod
    def _select_features(samples: Samples) -> tuple[Tensor, Tensor]:
        """Return the features for classifying: each box's means, and its unzoomed log sides."""
        return samples.means, samples.log_sides - samples.log_zooms[:, None]


def _measure_accuracy(fit: KernelRidge, kernel: Tensor, objects: Samples) -> float:
    """Return the cross-validated share of upright boxes that get the right class."""
    n_right = 0
    for fold in {*objects.folds.tolist()}:
        is_held_out = (objects.folds == fold) & objects.is_upright
        predicted_classes = (kernel[is_held_out] @ fit.solve(fold)).argmax(dim=1)
        n_right += int((predicted_classes == objects.classes[is_held_out]).sum())
    return n_right / max(int(objects.is_upright.sum()), 1)
