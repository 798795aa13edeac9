"""The best coefficients for given centres, by Newton's method."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg.lapack import dposv

from cliquekit.svm.budgeted.objective import Model, Problem
from cliquekit.svm.matrices import Array, blocks

_TOLERANCE = 1e-4
_MAX_HALVINGS = 20
_DAMPINGS = (1e-13, 1e-10, 1e-7, 1e-4, 1.0)


def fit_coefficients(
    features: Array,
    penalty: Array,
    problem: Problem,
    start: Model,
    max_steps: int,
    *,
    has_moved: bool = False,
) -> Model:
    """With `has_moved`, `start.scores` are those of other centres: a guess at which rows count."""
    coef, scores = start.coef.copy(), start.scores.copy()
    for targets, own_coef, own_scores in zip(problem.targets, coef, scores, strict=True):
        equations = _NormalEquations(features, penalty, targets, problem.loss.intercept_cost)
        value_of = partial(problem._replace(targets=targets).objective, penalty)
        value = np.inf if has_moved else value_of(own_coef, own_scores)
        for _ in range(max_steps):
            weights, working_targets = problem.loss.newton_step(targets, own_scores)
            goal = equations.solve(weights * problem.costs, working_targets)
            goal_scores = features @ goal.astype(features.dtype)
            previous = value
            value = step_towards(goal, goal_scores, own_coef, own_scores, value, value_of)
            if previous - value < _TOLERANCE * abs(previous):
                break
    return Model(start.centres, coef, scores)


def step_towards(
    goal: Array,
    goal_scores: Array,
    coef: Array,
    scores: Array,
    value: float,
    value_of: Callable[[Array, Array], float],
) -> float:
    """Move `coef` and `scores` to the goal, or half as far until that helps. Return their value."""
    for _ in range(_MAX_HALVINGS):
        if (new_value := value_of(goal, goal_scores)) < value:
            coef[:], scores[:] = goal, goal_scores
            return new_value
        goal, goal_scores = (goal + coef) / 2, (goal_scores + scores) / 2
    return value


class _NormalEquations:
    """Weighted ridge regression. Only rows whose weight or target changed cost any time."""

    def __init__(
        self, features: Array, penalty: Array, targets: Array, intercept_cost: float
    ) -> None:
        self._features, self._targets = features, targets
        self._weights = np.zeros(len(targets))
        # In float64 whatever the features are, since this squares their condition number.
        self._matrix = penalty.copy()
        self._right_side = np.zeros(len(penalty))
        self._right_side[0] -= intercept_cost

    def solve(self, weights: Array, targets: Array) -> Array:
        if targets is not self._targets:
            self._retarget(targets)
        change, self._weights = weights - self._weights, weights
        for apply, is_changed in ((np.add, change > 0), (np.subtract, change < 0)):
            changed = np.flatnonzero(is_changed)
            for block in blocks(len(changed), len(self._matrix)):
                rows = changed[block]
                root = np.sqrt(np.abs(change[rows]))
                scaled = self._features.take(rows, axis=0).astype(np.float64, copy=False)
                scaled *= root[:, None]
                apply(self._matrix, scaled.T @ scaled, out=self._matrix)
                apply(self._right_side, (root * targets[rows]) @ scaled, out=self._right_side)
        return solve_positive(self._matrix, self._right_side)

    def _retarget(self, targets: Array) -> None:
        """Change the targets under the present weights, which leaves the matrix as it is."""
        change = self._weights * np.subtract(targets, self._targets, dtype=np.float64)
        changed, self._targets = np.flatnonzero(change), targets
        for block in blocks(len(changed), len(self._matrix)):
            rows = changed[block]
            self._right_side += change[rows] @ self._features.take(rows, axis=0)


def solve_positive(matrix: Array, right_side: Array) -> Array:
    """Solve by Cholesky, with as little damping as a nearly singular matrix needs."""
    for damping in _DAMPINGS:
        damped = matrix.copy()
        np.fill_diagonal(damped, np.abs(matrix.diagonal()) * (1 + damping) + damping)
        _, solution, failure = dposv(damped.T, right_side, lower=True, overwrite_a=True)
        if not failure:
            return np.asarray(solution)
    raise FloatingPointError("the kernel values are too large to train with. Scale the features")
