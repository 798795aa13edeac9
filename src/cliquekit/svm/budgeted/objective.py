"""What training minimises, for each class against the rest:

    coef' K coef / 2 + sum of cost * loss(slack),    slack = 1 - sign * score

The loss is 0 up to a slack of 0, then slack^2 / 2, and a straight line from `MAX_PULL` on, so that
a mislabelled row pulls with a bounded force, as it does in SVC.
"""

from typing import NamedTuple

import numpy as np

from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.matrices import Array, Matrix

MAX_PULL = 2.0


class Problem(NamedTuple):
    """n rows and k scores: one for each class, or only one for two classes."""

    rows: Matrix  # some or all of `Space.rows`
    labels: Array  # (n,) class numbers
    signs: Array  # (k, n), +1 or -1
    costs: Array  # (n,)


class Model(NamedTuple):
    centres: Array  # m of them
    coef: Array  # (k, 1 + m), the intercept first
    scores: Array  # (k, n), on the rows of a `Problem`


def regulariser(space: Space, centres: Array) -> Array:
    """The (1 + m, 1 + m) matrix K of the objective. It leaves the intercept free."""
    matrix = np.zeros((1 + len(centres), 1 + len(centres)))
    matrix[1:, 1:] = space.among(centres)
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + space.jitter))
    return matrix


def pulls(signs: Array, scores: Array) -> Array:
    """The loss's slope. Times the cost, it is the row's weight in the clique of Eq. 6."""
    return np.asarray(np.clip(1 - signs * scores, 0, MAX_PULL))


def objective(penalty: Array, coef: Array, signs: Array, scores: Array, costs: Array) -> float:
    slack = 1 - signs * scores
    pull = np.clip(slack, 0, MAX_PULL)
    return float(np.vdot(coef @ penalty, coef) / 2 + np.sum((pull * (slack - pull / 2)) @ costs))
