"""How many centres each round ends with: up to a given budget, or until more stop helping."""

from abc import ABC, abstractmethod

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
# What a doubling must gain: more, in proportion, once it is no longer cheap. A tenth of the error
# is always enough.
_MIN_ERROR_GAIN, _AMPLE_ERROR_GAIN, _CHEAP_SIZE = 0.002, 0.006, 64
_CHEAP_FEATURES = 500_000  # centres times rows: in so small a round, no loss is negligible
_MIN_GROWTH = 1.2  # in centres: a smaller step is not worth a round
_SPEEDING_UP = 1.2  # a gain this many times the one before shows that more is to come
# The most centres, as a share of the rows that carry weight: counted by their weight, counted
# plainly, and counted plainly once the model is correct on nearly all rows.
_SHARE_OF_EFFECTIVE, _SHARE_OF_ACTIVE, _SHARE_IF_CORRECT = 0.75, 0.5, 0.85
_MOST, _NEARLY_ALL = 0.95, 0.99


class FixedBudget:
    held_out = np.zeros(0, np.int64)

    def __init__(self, budget: int) -> None:
        self._sizes = [budget]
        while self._sizes[-1] >= 2 * _FIRST_SIZE:
            self._sizes.append(self._sizes[-1] // 2)

    def next_size(self, model: Model) -> int:
        self._sizes = [size for size in self._sizes if size > len(model.centres)]
        return self._sizes.pop() if self._sizes else 0


class AutoBudget(ABC):
    """Doubles the number of centres for as long as the last doubling helped."""

    held_out = np.zeros(0, np.int64)

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._measures: list[Array] = []

    def next_size(self, model: Model) -> int:
        size = len(model.centres)
        if size == 0:
            return max(2, int(self._problem.strata.max()) + 1)
        self._measures.append(self._measure(model))
        if size >= _MIN_STOPPING_SIZE and self._can_judge(model) and not self._has_helped(model):
            return 0
        next_size = min(2 * size, self._most_centres(model), _MAX_AUTO_SIZE)
        return next_size if next_size > _MIN_GROWTH * size else 0

    @abstractmethod
    def _measure(self, model: Model) -> Array:
        """Numbers whose mean falls as the model improves."""

    @abstractmethod
    def _is_worthwhile(self, gain: float, standard_error: float, model: Model) -> bool: ...

    @abstractmethod
    def _most_centres(self, model: Model) -> int:
        """Under the number of rows that carry weight, about an exact SVM's support."""

    def _can_judge(self, model: Model) -> bool:
        """A model that is still mostly wrong gets a third round, to show if its gains grow."""
        if len(self._measures) != 2:
            return len(self._measures) > 2
        return bool(self._problem.loss.is_correct(self._problem.targets, model.scores).mean() > 0.5)

    def _has_helped(self, model: Model) -> bool:
        *older, before, after = self._measures
        gain = float(np.mean(before - after))
        standard_error = np.std(before - after) / np.sqrt(len(after))
        # Narrow kernels cover little each, so their gains start small and grow.
        if older and gain - 2 * standard_error > max(0, _SPEEDING_UP * np.mean(older[-1] - before)):
            return True
        return self._is_worthwhile(gain, standard_error, model)

    def _row_weights(self, model: Model) -> Array:
        return np.delete(np.abs(self._problem.residuals(model.scores)).sum(axis=0), self.held_out)


class ByHeldOutError(AutoBudget):
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        super().__init__(problem)
        n_rows = len(problem.costs)
        self.held_out = np.sort(rng.choice(n_rows, min(n_rows // 10, _MAX_HELD_OUT), replace=False))

    def _measure(self, model: Model) -> Array:
        """Each held-out row's weighted error."""
        problem, rows = self._problem, self.held_out
        errors = problem.loss.error(problem.targets[:, rows], model.scores[:, rows])
        costs = problem.costs[rows]
        return np.asarray(errors * costs / costs.mean())

    def _is_worthwhile(self, gain: float, standard_error: float, model: Model) -> bool:
        growth = max(1, len(model.centres) / _CHEAP_SIZE)
        worthwhile = min(_MIN_ERROR_GAIN * growth, _AMPLE_ERROR_GAIN)
        return bool(gain + standard_error / 2 > min(worthwhile, self._measures[-1].mean() / 10))

    def _most_centres(self, model: Model) -> int:
        """Only a backstop, since the held-out rows show whether more centres help."""
        return int(_SHARE_IF_CORRECT * np.count_nonzero(self._row_weights(model)))


class ByObjective(AutoBudget):
    def __init__(self, problem: Problem, space: Space) -> None:
        super().__init__(problem)
        self._space = space

    def _measure(self, model: Model) -> Array:
        penalty = penalty_matrix(self._space, model.centres)
        return np.array([self._problem.objective(penalty, model.coef, model.scores)])

    def _is_worthwhile(self, gain: float, standard_error: float, model: Model) -> bool:
        return gain > self._worthwhile_saving(model)

    def _worthwhile_saving(self, model: Model) -> float:
        loss, objective = self._problem.loss, abs(self._measures[-1].item(0))
        costs, strata = self._problem.costs, self._problem.strata
        if loss.negligible_loss and len(model.centres) * len(costs) > _CHEAP_FEATURES:
            # A rare class adds little to the objective, however wrong it is.
            is_correct = loss.is_correct(self._problem.targets, model.scores)
            if np.mean(np.bincount(strata, is_correct) / np.bincount(strata)) > _MOST:
                # A large C asks for a closer fit, so it does not make more negligible.
                objective += loss.negligible_loss * min(costs.sum(), loss.cost_scale * len(costs))
        return float(loss.min_objective_gain * objective)

    def _most_centres(self, model: Model) -> int:
        if abs(self._measures[-1].item(0)) / 2 < self._worthwhile_saving(model):
            return 0  # even halving the objective would not be worth a round
        problem, weights = self._problem, self._row_weights(model)
        n_active = int(np.count_nonzero(weights))
        if problem.loss.is_coupled:  # SVC's pairs of classes keep far more rows than are active
            return min(len(model.centres) + n_active, int(_SHARE_IF_CORRECT * len(weights)))
        effective_count = weights.sum() ** 2 / (weights @ weights) if weights.any() else 0
        limit = min(_SHARE_OF_EFFECTIVE * effective_count, _SHARE_OF_ACTIVE * n_active)
        # Where it takes nearly every row to get all correct, an exact SVM keeps nearly all too.
        if problem.loss.is_correct(problem.targets, model.scores).mean() > _NEARLY_ALL:
            limit = max(limit, _SHARE_IF_CORRECT * n_active * (n_active / len(weights)) ** 2)
        return int(limit if problem.loss.has_error else max(limit, min(n_active * 2, _CHEAP_SIZE)))


def auto_budget(space: Space, problem: Problem, rng: np.random.Generator) -> AutoBudget:
    if problem.loss.has_error and len(problem.costs) >= _MIN_ROWS_TO_HOLD_OUT:
        return ByHeldOutError(problem, rng)
    return ByObjective(problem, space)
