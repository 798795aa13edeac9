"""How many centres each round ends with: up to a given budget, or until more stop helping."""

import numpy as np

from cliquekit.svm.budgeted.objective import Model, Problem, penalty_matrix
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.matrices import Array

_FIRST_SIZE = 12
# A round takes time in proportion to the cube of its size, and memory to the square.
_MAX_AUTO_SIZE = 4096
# The first few centres can miss a whole stratum, or a pattern that needs several together.
_MIN_STOPPING_SIZE = 32
# With fewer rows, a tenth of them is too noisy a measure, and the objective decides alone.
_MIN_ROWS_TO_HOLD_OUT = 5000
_MAX_HELD_OUT = 20_000
_MIN_ERROR_GAIN = 0.002  # or a tenth of the error, if that is less
_CHEAP_SIZE = 256  # beyond this, a doubling must gain more, in proportion to its size
_MIN_OBJECTIVE_GAIN = 0.03
_MIN_GROWTH = 1.2  # in centres: a smaller step is not worth a round
_SPEEDING_UP = 1.2  # a gain this many times the one before shows that more is to come
# The most centres, as a share of the rows that carry weight: counted by their weight, counted
# plainly, and counted plainly once the model is correct on nearly all rows.
_SHARE_OF_EFFECTIVE, _SHARE_OF_ACTIVE, _SHARE_IF_CORRECT = 0.75, 0.5, 0.85
_NEARLY_ALL = 0.99


class FixedBudget:
    held_out = np.zeros(0, np.int64)

    def __init__(self, budget: int) -> None:
        self._sizes = [budget]
        while self._sizes[-1] >= 2 * _FIRST_SIZE:
            self._sizes.append(self._sizes[-1] // 2)

    def next_size(self, model: Model) -> int:
        return self._sizes.pop() if self._sizes else 0


class AutoBudget:
    """Doubles the number of centres for as long as the last doubling helped."""

    def __init__(self, space: Space, problem: Problem, rng: np.random.Generator) -> None:
        n_rows = len(problem.costs)
        n_held_out = min(n_rows // 10, _MAX_HELD_OUT) if n_rows >= _MIN_ROWS_TO_HOLD_OUT else 0
        self.held_out = np.sort(rng.choice(n_rows, n_held_out, replace=False))
        self._space, self._problem = space, problem
        self._measures: list[Array] = []

    def next_size(self, model: Model) -> int:
        size = len(model.centres)
        if size == 0:
            return max(2, int(self._problem.strata.max()) + 1)
        self._measures.append(self._errors(model) if len(self.held_out) else self._value(model))
        if size >= _MIN_STOPPING_SIZE and len(self._measures) >= 3 and not self._has_helped(size):
            return 0
        next_size = min(2 * size, self._fewer_than_exact(model), _MAX_AUTO_SIZE)
        return next_size if next_size > _MIN_GROWTH * size else 0

    def _has_helped(self, size: int) -> bool:
        oldest, before, after = self._measures[-3:]
        gain = float(np.mean(before - after))
        standard_error = np.std(before - after) / np.sqrt(len(after))
        # Narrow kernels cover little each, so their gains start small and grow.
        if gain - 2 * standard_error > max(0, _SPEEDING_UP * np.mean(oldest - before)):
            return True
        if not len(self.held_out):
            return bool(gain > _MIN_OBJECTIVE_GAIN * abs(after.mean()))
        worthwhile = min(_MIN_ERROR_GAIN, after.mean() / 10)
        return bool(gain + standard_error > worthwhile * max(1, size / _CHEAP_SIZE))

    def _value(self, model: Model) -> Array:
        penalty = penalty_matrix(self._space, model.centres)
        return np.array([self._problem.objective(penalty, model.coef, model.scores)])

    def _errors(self, model: Model) -> Array:
        """Each held-out row's weighted error."""
        problem, rows = self._problem, self.held_out
        errors = problem.loss.error(problem.targets[:, rows], model.scores[:, rows])
        costs = problem.costs[rows]
        return np.asarray(errors * costs / costs.mean())

    def _fewer_than_exact(self, model: Model) -> int:
        """Stay under the number of rows that carry weight, about an exact SVM's support."""
        problem = self._problem
        weights = np.delete(np.abs(problem.residuals(model.scores)).sum(axis=0), self.held_out)
        effective_count = weights.sum() ** 2 / (weights @ weights) if weights.any() else 0
        n_active = np.count_nonzero(weights)
        limit = min(_SHARE_OF_EFFECTIVE * effective_count, _SHARE_OF_ACTIVE * n_active)
        # Where it takes nearly every row to get all correct, an exact SVM keeps nearly all too.
        is_correct = problem.loss.is_correct(problem.targets, model.scores)
        if np.delete(is_correct, self.held_out).mean() > _NEARLY_ALL:
            limit = max(limit, _SHARE_IF_CORRECT * n_active * (n_active / len(weights)) ** 2)
        return int(limit)
