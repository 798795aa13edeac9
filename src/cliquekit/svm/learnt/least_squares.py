"""Fit kernel ridge regression to a batch of rows, in the features' own precision."""

from collections.abc import Callable

import numpy as np

from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.budgeted.newton import factorise
from cliquekit.svm.matrices import Array, split_into_blocks
from cliquekit.svm.threads import map_in_threads

_MAX_TARGET = 8  # targets have a spread of about 1
_ROUNDING = 1e-5  # a share of the diagonal, which is added to cover the errors of float32
_BLOCK_ROWS = 2048


class SquaredError(Loss):
    """Half the squared error against the clipped targets."""

    def compute_losses(self, targets: Array, scores: Array) -> Array:
        return np.asarray(np.square(self.compute_residuals(targets, scores)) / 2)

    def compute_residuals(self, targets: Array, scores: Array) -> Array:
        return np.asarray(clip_targets(targets) - scores)


def clip_targets(targets: Array) -> Array:
    """Clip outlying targets, whose squares would outweigh all others."""
    return np.asarray(targets.clip(-_MAX_TARGET, _MAX_TARGET))


def solve_ridge(
    features: Array, penalty: Array, targets: Array, costs: Array
) -> tuple[Array, Callable[[Array], Array]]:
    """Return the (k, 1 + m) coefficients, and a function that solves with the fit's Hessian."""
    unit = costs.mean()
    roots = np.sqrt(costs / unit).astype(features.dtype)
    targets = clip_targets(targets).astype(features.dtype) * roots
    are_equal = costs.min() == costs.max()

    def multiply(block: slice) -> tuple[Array, Array]:
        weighted = features[block] if are_equal else features[block] * roots[block, None]
        return weighted.T @ weighted, targets[:, block] @ weighted

    hessian, right_side = np.zeros_like(penalty), np.zeros((len(targets), len(penalty)))
    for square, product in map_in_threads(
        multiply, split_into_blocks(len(features), len(penalty), _BLOCK_ROWS)
    ):
        hessian += square
        right_side += product
    diagonal = hessian.diagonal()
    np.fill_diagonal(hessian, diagonal + _ROUNDING * (diagonal + diagonal[1:].mean()) / 2)
    solve = factorise(unit * hessian + penalty)
    return solve(unit * right_side.T).T, solve
