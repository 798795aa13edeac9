"""Move Gaussian centres off the rows, to where they lower the objective most.

The coefficients are fitted anew wherever the centres go (variable projection). Gradient descent on
both at once fails, because neighbouring centres have large coefficients that nearly cancel.
"""

from contextlib import suppress

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from cliquekit.svm.budgeted.newton import compute_gram_matrix, fit_by_newton
from cliquekit.svm.budgeted.objective import (
    Model,
    Problem,
    build_penalty_matrix,
    compute_mean_curvature,
)
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.matrices import Array, split_into_blocks
from cliquekit.svm.threads import map_in_threads

_NEWTON_STEPS = 2
_BLOCK_ROWS = 2048
_FIRST_STEP = 0.07  # in kernel widths
# Keeps centres with tiny coefficients, which nothing holds in place, from flying off.
_DAMPING = 0.005


class _OutOfEvaluations(Exception):
    """Stops L-BFGS within a line search. SciPy checks its own limit only between them."""


def move_centres(space: Space, sample: Problem, start: Model, n_evaluations: int) -> Model:
    """Fit the coefficients of `start` to `sample`, then improve its centres by L-BFGS."""
    features = space.bind_centres(start.centres)(sample.rows)
    penalty = build_penalty_matrix(space, start.centres)
    best = fit_by_newton(features, penalty, sample, start, _NEWTON_STEPS + 1)
    best_value = np.inf
    whitening = _build_preconditioner(features, penalty, sample, best)

    def evaluate(shift: Array) -> tuple[float, Array]:
        nonlocal best, best_value, features, penalty, n_evaluations
        model = best
        if shift.any():
            if n_evaluations == 0:
                raise _OutOfEvaluations
            n_evaluations -= 1
            centres = start.centres + whitening.T @ shift.reshape(start.centres.shape)
            features = space.bind_centres(centres)(sample.rows)
            penalty, guess = build_penalty_matrix(space, centres), best._replace(centres=centres)
            model = fit_by_newton(features, penalty, sample, guess, _NEWTON_STEPS, has_moved=True)
        value = sample.compute_objective(penalty, model.coef, model.scores)
        if value < best_value:
            best, best_value = model, value
        return value, (
            whitening @ compute_centre_gradient(features, penalty, sample, model)
        ).ravel()

    with suppress(_OutOfEvaluations):
        minimize(evaluate, np.zeros(start.centres.size), jac=True, method="L-BFGS-B")
    return best._replace(origins=np.full_like(start.origins, -1))


def compute_centre_gradient(
    features: Array, penalty: Array, sample: Problem, model: Model
) -> Array:
    """Return the objective's gradient in the centres.

    The gradient of exp(-|x - z|^2) in the centre z is 2 (x - z) exp(-|x - z|^2).
    """
    score_gradient = (-sample.compute_residuals(model.scores) * sample.costs).astype(features.dtype)
    coef = model.coef.astype(features.dtype)

    def sum_rows(block: slice) -> Array:
        weights = np.dot(score_gradient[:, block].T, coef)
        weights *= features[block]
        return np.asarray(sample.rows[block].T @ weights)

    sums = np.zeros((sample.rows.shape[1], coef.shape[1]))
    for part in map_in_threads(
        sum_rows, split_into_blocks(len(features), coef.shape[1], _BLOCK_ROWS)
    ):
        sums += part
    moments = sums.T[1:]  # without the intercept; the last two columns are for |x|^2 and 1
    mutual = (np.dot(model.coef.T, model.coef) * penalty)[1:, 1:]
    total = moments[:, -1] + mutual.sum(axis=1)
    centres = model.centres
    return np.asarray(2 * (moments[:, :-2] + mutual @ centres - total[:, None] * centres))


def _build_preconditioner(features: Array, penalty: Array, sample: Problem, model: Model) -> Array:
    """Return a matrix that whitens the centres' moves.

    Their Hessian is about the coefficients' Hessian times coef' coef, entry by entry.
    """
    weights = compute_mean_curvature(sample.compute_residuals(model.scores), sample.costs)
    active = np.flatnonzero(weights)
    hessian = penalty + compute_gram_matrix(features, active, weights[active])
    hessian = (hessian * np.dot(model.coef.T, model.coef))[1:, 1:]
    hessian /= hessian.diagonal().mean() or 1
    factor = np.linalg.cholesky(hessian + _DAMPING * np.eye(len(hessian)))
    return np.asarray(_FIRST_STEP * dtrtri(factor, lower=True)[0])
