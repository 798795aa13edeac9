"""What the solver minimises, for each of the k scores:

coef' K coef / 2 + sum of cost * loss(target, score) + intercept_cost * intercept
"""

from typing import NamedTuple

import numpy as np

from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.matrices import Array, Matrix


class Problem(NamedTuple):
    """n rows, with k scores each."""

    loss: Loss
    rows: Matrix  # some or all of `Space.rows`
    targets: Array  # (k, n)
    strata: Array  # (n,)
    costs: Array  # (n,)

    def objective(self, penalty: Array, coef: Array, scores: Array) -> float:
        losses = np.sum(self.loss.value(self.targets, scores) @ self.costs)
        linear_term = self.loss.intercept_cost * coef[..., 0].sum()
        return float(np.vdot(coef @ penalty, coef) / 2 + losses + linear_term)

    def residuals(self, scores: Array) -> Array:
        return self.loss.residuals(self.targets, scores)


class Model(NamedTuple):
    centres: Array  # m of them
    coef: Array  # (k, 1 + m), the intercept first
    scores: Array  # (k, n), on the rows of a `Problem`


def penalty_matrix(space: Space, centres: Array) -> Array:
    """The (1 + m, 1 + m) matrix K of the objective. It leaves the intercept free."""
    matrix = np.zeros((1 + len(centres), 1 + len(centres)))
    matrix[1:, 1:] = space.among(centres)
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + space.jitter))
    return matrix
