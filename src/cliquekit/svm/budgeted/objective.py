"""What the solver minimises, for each of the k scores:

coef' K coef / 2 + sum of cost * loss(target, score) + intercept_cost * intercept
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.matrices import Array, Matrix, split_into_blocks
from cliquekit.svm.threads import map_in_threads, run_in_threads

_Result = TypeVar("_Result")


class Problem(NamedTuple):
    """n rows, with k scores each."""

    loss: Loss
    rows: Matrix  # some or all of `Space.rows`
    targets: Array  # (k, n)
    strata: Array  # (n,)
    costs: Array  # (n,)
    tolerance: float = 1e-3  # the estimators' `tol`
    is_hurried: bool = False  # whether large rounds may take more centres to save time

    def objective(self, penalty: Array, coef: Array, scores: Array) -> float:
        losses = np.sum(np.hstack(self.by_blocks(self.loss.value, scores)) @ self.costs)
        linear_term = self.loss.intercept_cost * coef[..., 0].sum()
        return float(np.vdot(coef @ penalty, coef) / 2 + losses + linear_term)

    def by_blocks(self, method: Callable[[Array, Array], _Result], scores: Array) -> list[_Result]:
        """Apply one of the loss's methods to each block of rows."""
        parts = split_into_blocks(len(self.costs), 2 * len(np.atleast_2d(scores)))
        return list(
            map_in_threads(lambda rows: method(self.targets[..., rows], scores[..., rows]), parts)
        )

    def residuals(self, scores: Array) -> Array:
        return self.loss.residuals(self.targets, scores)


class Model(NamedTuple):
    centres: Array  # m of them
    coef: Array  # (k, 1 + m), the intercept first
    scores: Array  # (k, n), on the rows of a `Problem`
    origins: Array  # the row that each centre is, or -1 once it has moved


def mean_curvature(residuals: Array, costs: Array) -> Array:
    """Of each row's loss. The k scores share it: a Hessian each would cost more than the rest."""
    return np.asarray((residuals != 0).mean(axis=0) * costs)


def penalty_matrix(space: Space, centres: Array) -> Array:
    """The (1 + m, 1 + m) matrix K of the objective. It leaves the intercept free."""
    matrix = np.pad(space.among(centres), (1, 0))
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + space.jitter))
    return matrix


def scored(space: Space, model: Model) -> Model:
    """Score every row, without holding their features."""
    features, coef = space.features_for(model.centres), model.coef.astype(space.dtype)
    scores = np.empty((len(coef), space.rows.shape[0]), space.dtype)

    def score(block: slice) -> None:
        scores[:, block] = coef @ features(space.rows[block]).T

    run_in_threads(score, split_into_blocks(scores.shape[1], coef.shape[1]))
    return model._replace(scores=scores)
