"""Fit the coefficients of all scores together, by preconditioned conjugate gradients.

Newton's method would factorise a Hessian for each score at each step. Here one factorisation serves
them all: that of the scores' mean Hessian, estimated on a few rows for each centre. See Rudi,
Carratino and Rosasco's *FALKON: An Optimal Large Scale Kernel Method*.
"""

import numpy as np

from cliquekit.svm.budgeted.newton import estimate_gram_matrix, factorise
from cliquekit.svm.budgeted.objective import Model, Problem, compute_mean_curvature
from cliquekit.svm.matrices import Array, split_into_blocks
from cliquekit.svm.threads import map_in_threads

_ROWS_PER_CENTRE, _MIN_ROWS = 3, 1000
_BLOCK_ROWS = 2048
_MAX_LINE_STEPS = 16
_FLAT_ENOUGH = 0.3  # a line search ends at this share of its first slope
_TOLERANCE_FACTOR = 3  # on the tolerance, for a step's gain, which is less than a Newton step's


def fit_by_conjugate_gradients(
    features: Array, penalty: Array, problem: Problem, start: Model, max_steps: int
) -> Model:
    """Return `start` with its coefficients and scores fitted to `problem`. The centres stay."""
    coef, scores, dtype = start.coef.copy(), start.scores.copy(), features.dtype
    costs = problem.costs.astype(dtype)
    parts = list(split_into_blocks(len(features), len(penalty), _BLOCK_ROWS))
    residuals, penalty_gradient = problem.compute_residuals(scores), coef @ penalty
    hessian = _estimate_mean_hessian(features, problem, residuals)
    hessian += penalty
    precondition = factorise(hessian)
    value = problem.compute_objective(penalty, coef, scores)
    direction, previous, length = np.zeros_like(coef), None, 1.0
    for _ in range(max_steps):
        weighted = residuals * costs
        products = map_in_threads(lambda rows: weighted[:, rows] @ features[rows], parts)  # noqa: B023
        descent = sum(products) - penalty_gradient
        preconditioned = precondition(descent.T).T
        if previous is not None:  # Polak and Ribière's rule
            direction *= max(np.vdot(preconditioned, descent - previous[0]) / previous[1], 0)
        direction += preconditioned
        if np.vdot(direction, descent) <= 0:
            direction = preconditioned
        if (slope := np.vdot(direction, descent)) <= 0:
            break
        previous, cast_direction = (
            (descent, np.vdot(preconditioned, descent)),
            direction.astype(dtype),
        )
        products = map_in_threads(lambda rows: cast_direction @ features[rows].T, parts)  # noqa: B023
        score_step = np.hstack([*products])
        penalty_step = direction @ penalty
        line = _LineSearch(
            problem,
            scores,
            score_step,
            np.vdot(direction, penalty_gradient),
            np.vdot(direction, penalty_step),
        )
        length, scores, residuals = line.find_step(slope, length)
        coef += length * direction
        penalty_gradient += length * penalty_step
        value -= (gain := length * slope / 2)
        if gain < _TOLERANCE_FACTOR * problem.tolerance * abs(value):
            break
    return start._replace(coef=coef, scores=scores)


def _estimate_mean_hessian(features: Array, problem: Problem, residuals: Array) -> Array:
    """Estimate the loss's Hessian, averaged over the scores, from some of the active rows."""
    curvature = compute_mean_curvature(residuals, problem.costs)
    active = np.flatnonzero(curvature)
    stride = max(1, len(active) // max(_MIN_ROWS, _ROWS_PER_CENTRE * features.shape[1]))
    rows = active[::stride]
    return estimate_gram_matrix(features, rows, stride * curvature[rows])


class _LineSearch:
    """Minimises the objective along one direction. It needs the scores, but not the features."""

    def __init__(
        self, problem: Problem, scores: Array, score_step: Array, slope: float, curvature: float
    ) -> None:
        self._problem, self._validate_and_score, self._score_step = problem, scores, score_step
        self._penalty_slope, self._penalty_curvature = slope, curvature

    def find_step(self, first_slope: float, length: float) -> tuple[float, Array, Array]:
        """Find the step at which the slope is near 0, by the secant method, starting at `length`.

        Return the step's length, and the scores and residuals there.
        """
        low, low_slope, high, high_slope = 0.0, first_slope, np.inf, 0.0
        for _ in range(_MAX_LINE_STEPS):
            scores = (
                self._validate_and_score
                + self._validate_and_score.dtype.type(length) * self._score_step
            )
            residuals = self._problem.compute_residuals(scores)
            loss_descent = np.einsum("ij,ij->j", residuals, self._score_step) @ self._problem.costs
            slope = loss_descent - self._penalty_slope - length * self._penalty_curvature
            last_length = length
            # The bound is tighter past the minimum. There the loss may be linear, so a mild slope
            # does not show that the minimum is near.
            if -_FLAT_ENOUGH / 4 < slope / first_slope < _FLAT_ENOUGH:
                break
            if slope > 0:
                low, low_slope = length, slope
            else:
                high, high_slope = length, slope
            if high < np.inf:
                length = low + (high - low) * np.clip(
                    low_slope / (low_slope - high_slope), 0.1, 0.9
                )
            else:
                length *= first_slope / max(first_slope - slope, first_slope / 8)
        return last_length, scores, residuals
