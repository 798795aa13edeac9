"""The coefficients of all scores together, with one factorisation for them all.

Newton's method would need one for each score at each step. Here the scores' mean Hessian, taken on
a few rows for each centre, preconditions conjugate gradients, as in Rudi, Carratino and Rosasco's
*FALKON: An Optimal Large Scale Kernel Method*.
"""

import numpy as np

from cliquekit.svm.budgeted.newton import estimate_gram_matrix, solver_for
from cliquekit.svm.budgeted.objective import Model, Problem, mean_curvature
from cliquekit.svm.matrices import Array, split_into_blocks
from cliquekit.svm.threads import map_in_threads

_ROWS_PER_CENTRE, _MIN_ROWS = 3, 1000
_BLOCK_ROWS = 2048
_MAX_LINE_STEPS = 16
_FLAT_ENOUGH = 0.3  # of the slope at the start of a line
_TOLERANCE_FACTOR = 3  # a step gains a fraction of what Newton's would


def fit_together(
    features: Array, penalty: Array, problem: Problem, start: Model, max_steps: int
) -> Model:
    coef, scores, dtype = start.coef.copy(), start.scores.copy(), features.dtype
    costs, parts = (
        problem.costs.astype(dtype),
        list(split_into_blocks(len(features), len(penalty), _BLOCK_ROWS)),
    )
    residuals, penalised = problem.residuals(scores), coef @ penalty
    hessian = _mean_hessian(features, problem, residuals)
    hessian += penalty
    precondition = solver_for(hessian)
    value = problem.objective(penalty, coef, scores)
    direction, earlier, length = np.zeros_like(coef), None, 1.0
    for _ in range(max_steps):
        weighted = residuals * costs
        products = map_in_threads(lambda rows: weighted[:, rows] @ features[rows], parts)  # noqa: B023
        descent = sum(products) - penalised
        scaled = precondition(descent.T).T
        if earlier is not None:  # Polak and Ribière's rule
            direction *= max(np.vdot(scaled, descent - earlier[0]) / earlier[1], 0)
        direction += scaled
        if np.vdot(direction, descent) <= 0:
            direction = scaled
        if (slope := np.vdot(direction, descent)) <= 0:
            break
        earlier, short = (descent, np.vdot(scaled, descent)), direction.astype(dtype)
        shift = np.hstack([*map_in_threads(lambda rows: short @ features[rows].T, parts)])  # noqa: B023
        penalised_step = direction @ penalty
        line = _Line(
            problem,
            scores,
            shift,
            np.vdot(direction, penalised),
            np.vdot(direction, penalised_step),
        )
        length, scores, residuals = line.search(slope, length)
        coef += length * direction
        penalised += length * penalised_step
        value -= (gain := length * slope / 2)
        if gain < _TOLERANCE_FACTOR * problem.tolerance * abs(value):
            break
    return start._replace(coef=coef, scores=scores)


def _mean_hessian(features: Array, problem: Problem, residuals: Array) -> Array:
    curvature = mean_curvature(residuals, problem.costs)
    active = np.flatnonzero(curvature)
    stride = max(1, len(active) // max(_MIN_ROWS, _ROWS_PER_CENTRE * features.shape[1]))
    rows = active[::stride]
    return estimate_gram_matrix(features, rows, stride * curvature[rows])


class _Line:
    """The objective along one direction. Its slope needs the scores, but not the features."""

    def __init__(
        self, problem: Problem, scores: Array, shift: Array, slope: float, curvature: float
    ) -> None:
        self._problem, self._scores, self._shift = problem, scores, shift
        self._penalty_slope, self._penalty_curvature = slope, curvature

    def search(self, first_slope: float, length: float) -> tuple[float, Array, Array]:
        """Find where it levels out, by secants. Return that length, its scores and residuals."""
        low, low_slope, high, high_slope = 0.0, first_slope, np.inf, 0.0
        for _ in range(_MAX_LINE_STEPS):
            scores = self._scores + self._scores.dtype.type(length) * self._shift
            residuals = self._problem.residuals(scores)
            loss_descent = np.einsum("ij,ij->j", residuals, self._shift) @ self._problem.costs
            slope = loss_descent - self._penalty_slope - length * self._penalty_curvature
            tried = length
            # Far past the minimum the loss is straight, so a mild slope there proves little.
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
        return tried, scores, residuals
