"""Fit the coefficients of given centres by Newton's method."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from cliquekit.svm.budgeted.objective import Model, Problem
from cliquekit.svm.matrices import Array, split_into_blocks
from cliquekit.svm.threads import map_in_threads

_TOLERANCE_FACTOR = 0.1
_MAX_HALVINGS = 20
_PRODUCT_ROWS = 16_384
_ROUNDING = 16  # in units of the last place
_DAMPINGS = (1e-13, 1e-10, 1e-7, 1e-4, 1.0)


def fit_by_newton(
    features: Array,
    penalty: Array,
    problem: Problem,
    start: Model,
    max_steps: int,
    *,
    has_moved: bool = False,
) -> Model:
    """Return `start` with its coefficients and scores fitted to `problem`, one score at a time.

    With `has_moved`, `start.scores` are from before the centres moved. They then serve only as a
    guess at which rows are active.
    """
    coef, scores = start.coef.copy(), start.scores.copy()
    for targets, own_coef, own_scores in zip(problem.targets, coef, scores, strict=True):
        equations = _NormalEquations(features, penalty, problem.loss.intercept_cost)
        compute_objective = partial(problem._replace(targets=targets).compute_objective, penalty)
        value = np.inf if has_moved else compute_objective(own_coef, own_scores)
        for _ in range(max_steps):
            weights, working_targets = problem.loss.compute_newton_terms(targets, own_scores)
            goal = equations.solve(weights * problem.costs, working_targets)
            goal_scores = _compute_scores(features, goal.astype(features.dtype))
            previous = value
            value = step_towards(goal, goal_scores, own_coef, own_scores, value, compute_objective)
            if previous - value < _TOLERANCE_FACTOR * problem.tolerance * abs(previous):
                break
    return start._replace(coef=coef, scores=scores)


def step_towards(
    goal: Array,
    goal_scores: Array,
    coef: Array,
    scores: Array,
    value: float,
    compute_objective: Callable[[Array, Array], float],
) -> float:
    """Move `coef` and `scores` to the goal in place, and return their new objective.

    The step is halved until the objective falls below `value`. If it never does, nothing moves.
    """
    for _ in range(_MAX_HALVINGS):
        if (new_value := compute_objective(goal, goal_scores)) < value:
            coef[:], scores[:] = goal, goal_scores
            return new_value
        goal, goal_scores = (goal + coef) / 2, (goal_scores + scores) / 2
    return value


class _NormalEquations:
    """Solves a series of weighted ridge regressions on the same features.

    It updates its sums only for the rows whose weight or target has changed.
    """

    def __init__(self, features: Array, penalty: Array, intercept_cost: float) -> None:
        self._features = features
        self._weights, self._weighted_targets = np.zeros((2, len(features)))
        self._matrix, self._right_side = penalty.copy(), np.zeros(len(penalty))
        self._right_side[0] -= intercept_cost

    def solve(self, weights: Array, targets: Array) -> Array:
        """Return the coefficients for these row weights and targets, summing only changed rows."""
        weighted_targets = weights * targets
        change, target_change = weights - self._weights, weighted_targets - self._weighted_targets
        self._weights, self._weighted_targets = weights, weighted_targets

        def sum_changes(part: tuple[Array, float]) -> tuple[Array | None, Array]:
            rows, sign = part
            if not sign:
                return None, target_change[rows] @ self._features.take(rows, axis=0)
            root = np.sqrt(np.abs(change[rows]))
            scaled = _take_scaled_rows(self._features, rows, root)
            return scaled.T @ scaled, (target_change[rows] / root) @ scaled

        kinds = change > 0, change < 0, (change == 0) & (target_change != 0)
        width = len(self._matrix)
        parts = [
            (rows[block], sign)
            for sign, rows in zip((1, -1, 0), map(np.flatnonzero, kinds), strict=True)
            for block in split_into_blocks(len(rows), width, min_rows=width)
        ]
        for (_, sign), (square, product) in zip(
            parts, map_in_threads(sum_changes, parts), strict=True
        ):
            self._right_side += product
            if square is not None:
                (np.add if sign > 0 else np.subtract)(self._matrix, square, out=self._matrix)
        return factorise(self._matrix)(self._right_side)


def compute_gram_matrix(features: Array, rows: Array, weights: Array) -> Array:
    """Return the weighted sum of the outer products of some rows, in float64."""

    def multiply_block(block: slice) -> Array:
        scaled = _take_scaled_rows(features, rows[block], np.sqrt(weights[block]))
        return np.asarray(scaled.T @ scaled)

    total = np.zeros((width := features.shape[1], width))
    for part in map_in_threads(multiply_block, split_into_blocks(len(rows), width, min_rows=width)):
        total += part
    return total


def estimate_gram_matrix(features: Array, rows: Array, weights: Array) -> Array:
    """Do as `compute_gram_matrix` in the features' own precision, which suits a preconditioner.

    The diagonal is raised by more than the rounding errors, so that the matrix stays definite.
    """
    unit = weights.max(initial=0) or 1
    roots = np.sqrt(weights / unit).astype(features.dtype)

    def multiply_block(block: slice) -> Array:
        scaled = features.take(rows[block], axis=0)
        scaled *= roots[block, None]
        return np.asarray(scaled.T @ scaled)

    total = np.zeros((width := features.shape[1], width))
    for part in map_in_threads(
        multiply_block, split_into_blocks(len(rows), width, min_rows=3 * width)
    ):
        total += part
    np.fill_diagonal(total, total.diagonal() * (1 + _ROUNDING * np.finfo(features.dtype).eps))
    total *= unit
    return total


def _take_scaled_rows(features: Array, rows: Array, factors: Array) -> Array:
    """Return some rows of the features, each times its factor.

    The result is always float64, because the Gram matrix squares the condition number.
    """
    return np.asarray(np.multiply(features.take(rows, axis=0), factors[:, None], dtype=np.float64))


def _compute_scores(features: Array, coef: Array) -> Array:
    parts = split_into_blocks(len(features), len(coef), min_rows=_PRODUCT_ROWS)
    return np.concatenate(
        [np.zeros(0, coef.dtype), *map_in_threads(lambda b: features[b] @ coef, parts)]
    )


def factorise(matrix: Array) -> Callable[[Array], Array]:
    """Factorise `matrix` by Cholesky, and return a function that solves `matrix @ x = b`.

    A nearly singular matrix gets the least damping that lets the factorisation succeed.
    """
    for damping in _DAMPINGS:
        damped = matrix.copy()
        np.fill_diagonal(damped, np.abs(matrix.diagonal()) * (1 + damping) + damping)
        factor, failure = dpotrf(damped.T, lower=True, clean=False, overwrite_a=True)
        if not failure:
            break
    else:
        raise FloatingPointError(
            "the kernel values are too large to train with. Scale the features"
        )
    return lambda right_side: np.asarray(dpotrs(factor, right_side, lower=True)[0])
