"""The problem, the model and the objective that the solver minimises.

For each of the k scores, the objective is

coef' K coef / 2 + sum of cost * loss(target, score) + intercept_cost * intercept
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.matrices import Array, Matrix, split_into_blocks, take_rows
from cliquekit.svm.threads import map_in_threads, run_in_threads

_Result = TypeVar("_Result")


class Problem(NamedTuple):
    """A loss, and the n rows to minimise it on, with k scores each."""

    loss: Loss
    rows: Matrix  # some or all of `Space.rows`
    targets: Array  # (k, n)
    strata: Array  # (n,)
    costs: Array  # (n,)
    tolerance: float = 1e-3  # the estimators' `tol`
    may_skip_hessians: bool = False  # whether large rounds may save time by needing more centres

    def compute_objective(self, penalty: Array, coef: Array, scores: Array) -> float:
        losses = np.sum(
            np.hstack(self.apply_by_blocks(self.loss.compute_losses, scores)) @ self.costs
        )
        linear_term = self.loss.intercept_cost * coef[..., 0].sum()
        return float(np.vdot(coef @ penalty, coef) / 2 + losses + linear_term)

    def apply_by_blocks(
        self, method: Callable[[Array, Array], _Result], scores: Array
    ) -> list[_Result]:
        """Apply one of the loss's methods to each block of rows."""
        parts = split_into_blocks(len(self.costs), 2 * len(np.atleast_2d(scores)))
        return list(
            map_in_threads(lambda rows: method(self.targets[..., rows], scores[..., rows]), parts)
        )

    def compute_residuals(self, scores: Array) -> Array:
        return self.loss.compute_residuals(self.targets, scores)

    def select_rows(self, indices: Array) -> "Problem":
        return self._replace(
            rows=take_rows(self.rows, indices),
            targets=self.targets.take(indices, axis=1),
            strata=self.strata[indices],
            costs=self.costs[indices],
        )


class Model(NamedTuple):
    """The centres and their coefficients, with the scores that they give some rows."""

    centres: Array  # m of them
    coef: Array  # (k, 1 + m), the intercept first
    scores: Array  # (k, n), on the rows of a `Problem`
    origins: Array  # each centre's training row, or -1 once it has moved


def compute_mean_curvature(residuals: Array, costs: Array) -> Array:
    """Return the second derivative of each row's weighted loss, averaged over the k scores.

    The scores share it, because a Hessian for each would cost more than all other work.
    """
    return np.asarray((residuals != 0).mean(axis=0) * costs)


def build_penalty_matrix(space: Space, centres: Array) -> Array:
    """Return the (1 + m, 1 + m) matrix K of the objective. It does not penalise the intercept."""
    matrix = np.pad(space.compute_centre_kernel(centres), (1, 0))
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + space.jitter))
    return matrix


def score_all_rows(space: Space, model: Model) -> Model:
    """Return the model with its scores on all rows, without holding all their features at once."""
    features, coef = space.bind_centres(model.centres), model.coef.astype(space.dtype)
    scores = np.empty((len(coef), space.rows.shape[0]), space.dtype)

    def score(block: slice) -> None:
        scores[:, block] = coef @ features(space.rows[block]).T

    run_in_threads(score, split_into_blocks(scores.shape[1], coef.shape[1]))
    return model._replace(scores=scores)
