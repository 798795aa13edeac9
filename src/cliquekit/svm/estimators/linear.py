"""Fit the linear kernel by L-BFGS. One weight vector for each score is the whole model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn.preprocessing import StandardScaler

from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.kernels import check_finite
from cliquekit.svm.matrices import Array, Matrix, find_used_columns, restore_columns, select_columns

_SMOOTHING = 0.15  # rounds off the hinge's corner, for L-BFGS
_MAX_STEPS, _MEMORY, _TOLERANCE_FACTOR = 1000, 20, 1e-6


class Objective(NamedTuple):
    """The loss terms of a linear model's objective. `fit_linear` adds the penalty, |w|^2 / 2."""

    # From (n, k) scores to their total loss and its gradient.
    evaluate: Callable[[Array], tuple[float, Array]]
    n_scores: int
    curvature: float  # of the losses in a score, roughly
    intercept_cost: float = 0


def build_objective(loss: Loss, y: Array, costs: Array) -> Objective:
    """Return the objective for a loss with one score."""
    targets, costs = loss.encode_targets(y, np.float64), costs * loss.cost_scale

    def evaluate(scores: Array) -> tuple[float, Array]:
        value = loss.compute_losses(targets, scores.T)[0] @ costs
        return value, -(loss.compute_residuals(targets, scores.T) * costs).T

    return Objective(evaluate, 1, costs.sum(), loss.intercept_cost)


def build_crammer_singer_objective(labels: Array, costs: Array) -> Objective:
    """Return Crammer and Singer's objective: a hinge on each row's lead over the best other class.

    One class against the rest would fail, since no plane separates a middle class from the classes
    on both its sides.
    """
    n_classes, rows = labels.max() + 1, np.arange(len(labels))
    costs = costs / 2  # two classes' vectors are each half of SVC's one

    def evaluate(scores: Array) -> tuple[float, Array]:
        slack = 1 + scores - scores[rows, labels, None]
        slack[rows, labels] = 0
        worst = slack.max(axis=1, keepdims=True)
        gradient = np.exp((slack - worst) / _SMOOTHING)
        normaliser = gradient.sum(axis=1, keepdims=True)
        gradient *= costs[:, None] / normaliser
        gradient[rows, labels] -= costs
        return costs @ (worst + _SMOOTHING * np.log(normaliser))[:, 0], gradient

    return Objective(evaluate, n_classes, costs.sum() / n_classes)


def fit_linear(
    X: Matrix,
    objective: Objective,
    tolerance: float,
    max_steps: int,
    on_step: Callable[[Matrix, Array], None],
) -> bool:
    """Minimise the objective. After each step, pass `on_step` the vectors and their intercepts.

    The vectors are (k, n_features). Return False if `max_steps` ended the fit before it converged.
    With -1, the limit is `_MAX_STEPS`, and reaching it is no failure.
    """
    width, columns = X.shape[1], find_used_columns(X) if sparse.issparse(X) else None
    X = (X if columns is None else select_columns(X, columns)).astype(np.float64, copy=False)
    # L-BFGS works on centred features, in units that give each about the same curvature.
    moments, curvature = StandardScaler(with_mean=False).fit(X), objective.curvature
    units = 1 / np.sqrt(np.append(1 + curvature * check_finite(moments.var_), curvature))[:, None]

    def unpack(flat: Array) -> tuple[Array, Array]:
        scaled = flat.reshape(-1, objective.n_scores) * units
        return scaled[:-1], scaled[-1] - moments.mean_ @ scaled[:-1]

    def evaluate(flat: Array) -> tuple[float, Array]:
        vectors, intercept = unpack(flat)
        value, score_gradient = objective.evaluate(X @ vectors + intercept)
        value += np.vdot(vectors, vectors) / 2 + objective.intercept_cost * intercept.sum()
        total = score_gradient.sum(axis=0) + objective.intercept_cost
        gradient = vectors + X.T @ score_gradient - np.outer(moments.mean_, total)
        return value, (np.vstack([gradient, total]) * units).ravel()

    def report(flat: Array) -> None:
        vectors, intercept = unpack(flat)
        if objective.n_scores == 2:
            vectors, intercept = np.diff(vectors), np.diff(intercept)
        on_step(
            vectors.T if columns is None else restore_columns(vectors.T, columns, width), intercept
        )

    options = {
        "maxiter": _MAX_STEPS if max_steps == -1 else max_steps,
        "ftol": _TOLERANCE_FACTOR * tolerance,
        "gtol": 0,
        "maxcor": _MEMORY,
    }
    start = np.zeros(len(units) * objective.n_scores)
    result = minimize(
        evaluate, start, jac=True, method="L-BFGS-B", callback=report, options=options
    )
    if result.nit == 0:
        report(result.x)
    return bool(result.nit != max_steps or result.success)
