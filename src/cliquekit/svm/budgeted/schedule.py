"""Choose each round's number of centres: up to a given budget, or until more stop helping."""

from abc import ABC, abstractmethod

import numpy as np

from cliquekit.svm.budgeted.objective import Model, Problem, build_penalty_matrix
from cliquekit.svm.budgeted.spaces import Space
from cliquekit.svm.matrices import Array

_FIRST_SIZE = 12
# A round takes time in proportion to the cube of its size, and memory to the square.
_MAX_AUTO_SIZE = 4096
# The first few centres can miss a whole stratum, or a pattern that needs several together.
_MIN_STOPPING_SIZE = 32
# With fewer rows, the error on a tenth of them is too noisy, so the objective decides instead.
_MIN_ROWS_TO_HOLD_OUT = 5000
_MAX_HELD_OUT = 20_000
# The least fall in held-out error that justifies a doubling. Past `_CHEAP_SIZE` centres, it rises
# in proportion to them, up to the ample gain. A tenth of the error is always enough.
_MIN_ERROR_GAIN, _AMPLE_ERROR_GAIN, _CHEAP_SIZE = 0.002, 0.006, 64
_CHEAP_FEATURES = 500_000  # centres times rows; a smaller round is cheap, so any loss counts
_MIN_GROWTH = 1.2  # a round must multiply the centres by more than this
_SPEEDING_UP = 1.2  # a gain this many times the one before shows that more is to come
# Limits on the centres, as shares of the active rows. The first is a share of their effective
# number, by their weights. The last applies once the model is right on nearly all rows.
_SHARE_OF_EFFECTIVE, _SHARE_OF_ACTIVE, _SHARE_IF_CORRECT = 0.75, 0.5, 0.85
_MOST, _NEARLY_ALL = 0.95, 0.99


class FixedBudget:
    """Doubles the number of centres in each round, and ends at the budget."""

    held_out = np.zeros(0, np.int64)

    def __init__(self, budget: int) -> None:
        self._sizes = [budget]
        while self._sizes[-1] >= 2 * _FIRST_SIZE:
            self._sizes.append(self._sizes[-1] // 2)

    def choose_next_size(self, model: Model) -> int:
        """Return the number of centres for the next round, or 0 to stop."""
        self._sizes = [size for size in self._sizes if size > len(model.centres)]
        return self._sizes.pop() if self._sizes else 0


class AutoBudget(ABC):
    """Doubles the number of centres for as long as the last doubling helped."""

    held_out = np.zeros(0, np.int64)

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._measures: list[Array] = []

    def choose_next_size(self, model: Model) -> int:
        """Measure `model`, and return the number of centres for the next round, or 0 to stop."""
        size = len(model.centres)
        if size == 0:
            return max(2, int(self._problem.strata.max()) + 1)
        self._measures.append(self._measure_model(model))
        if size >= _MIN_STOPPING_SIZE and self._can_judge(model) and not self._has_helped(model):
            return 0
        next_size = min(2 * size, self._compute_max_centres(model), _MAX_AUTO_SIZE)
        return next_size if next_size > _MIN_GROWTH * size else 0

    @abstractmethod
    def _measure_model(self, model: Model) -> Array:
        """Return numbers whose mean falls as the model improves."""

    @abstractmethod
    def _is_worthwhile(self, gain: float, standard_error: float, model: Model) -> bool:
        """Say whether the last round's gain justifies another round."""

    @abstractmethod
    def _compute_max_centres(self, model: Model) -> int:
        """Return a limit on the centres, below the number of vectors that an exact SVM keeps."""

    def _can_judge(self, model: Model) -> bool:
        """Say whether enough rounds have been measured to decide on stopping.

        That takes two. A model that is still mostly wrong gets a third, to show if its gains grow.
        """
        if len(self._measures) != 2:
            return len(self._measures) > 2
        return bool(self._problem.loss.is_correct(self._problem.targets, model.scores).mean() > 0.5)

    def _has_helped(self, model: Model) -> bool:
        """Say whether the last round gained enough, or clearly more than the round before."""
        *older, before, after = self._measures
        gain = float(np.mean(before - after))
        standard_error = np.std(before - after) / np.sqrt(len(after))
        # Narrow kernels cover little each, so their gains start small and grow.
        if older and gain - 2 * standard_error > max(0, _SPEEDING_UP * np.mean(older[-1] - before)):
            return True
        return self._is_worthwhile(gain, standard_error, model)

    def _compute_dual_weights(self, model: Model) -> Array:
        """Return the summed size of each row's residuals, except for held-out rows."""
        return np.delete(
            np.abs(self._problem.compute_residuals(model.scores)).sum(axis=0), self.held_out
        )


class HeldOutErrorBudget(AutoBudget):
    """Grows the model while the error on held-out rows falls."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        super().__init__(problem)
        n_rows = len(problem.costs)
        self.held_out = np.sort(rng.choice(n_rows, min(n_rows // 10, _MAX_HELD_OUT), replace=False))

    def _measure_model(self, model: Model) -> Array:
        """Return each held-out row's weighted error."""
        problem, rows = self._problem, self.held_out
        errors = problem.loss.compute_errors(problem.targets[:, rows], model.scores[:, rows])
        costs = problem.costs[rows]
        return np.asarray(errors * costs / costs.mean())

    def _is_worthwhile(self, gain: float, standard_error: float, model: Model) -> bool:
        growth = max(1, len(model.centres) / _CHEAP_SIZE)
        worthwhile = min(_MIN_ERROR_GAIN * growth, _AMPLE_ERROR_GAIN)
        return bool(gain + standard_error / 2 > min(worthwhile, self._measures[-1].mean() / 10))

    def _compute_max_centres(self, model: Model) -> int:
        """Return a loose limit, since the held-out rows show whether more centres help."""
        return int(_SHARE_IF_CORRECT * np.count_nonzero(self._compute_dual_weights(model)))


class ObjectiveBudget(AutoBudget):
    """Grows the model while the training objective falls."""

    def __init__(self, problem: Problem, space: Space) -> None:
        super().__init__(problem)
        self._space = space

    def _measure_model(self, model: Model) -> Array:
        penalty = build_penalty_matrix(self._space, model.centres)
        return np.array([self._problem.compute_objective(penalty, model.coef, model.scores)])

    def _is_worthwhile(self, gain: float, standard_error: float, model: Model) -> bool:
        return gain > self._compute_min_saving(model)

    def _compute_min_saving(self, model: Model) -> float:
        """Return how far a round must lower the objective to justify another round."""
        loss, objective = self._problem.loss, abs(self._measures[-1].item(0))
        costs, strata = self._problem.costs, self._problem.strata
        if loss.negligible_loss and len(model.centres) * len(costs) > _CHEAP_FEATURES:
            # Check that every class is mostly right, because a rare class adds little to the
            # objective however wrong it is.
            is_correct = loss.is_correct(self._problem.targets, model.scores)
            if np.mean(np.bincount(strata, is_correct) / np.bincount(strata)) > _MOST:
                # Count C as at most 1, because a large C asks for a closer fit.
                objective += loss.negligible_loss * min(costs.sum(), loss.cost_scale * len(costs))
        return float(loss.min_objective_gain * objective)

    def _compute_max_centres(self, model: Model) -> int:
        if abs(self._measures[-1].item(0)) / 2 < self._compute_min_saving(model):
            return 0  # even halving the objective would not be worth a round
        problem, weights = self._problem, self._compute_dual_weights(model)
        n_active = int(np.count_nonzero(weights))
        if problem.loss.is_coupled:  # SVC's pairs of classes keep far more rows than are active
            return min(len(model.centres) + n_active, int(_SHARE_IF_CORRECT * len(weights)))
        effective_count = weights.sum() ** 2 / (weights @ weights) if weights.any() else 0
        limit = min(_SHARE_OF_EFFECTIVE * effective_count, _SHARE_OF_ACTIVE * n_active)
        # Where it takes nearly every row to get all correct, an exact SVM keeps nearly all too.
        if problem.loss.is_correct(problem.targets, model.scores).mean() > _NEARLY_ALL:
            limit = max(limit, _SHARE_IF_CORRECT * n_active * (n_active / len(weights)) ** 2)
        return int(limit if problem.loss.has_error else max(limit, min(n_active * 2, _CHEAP_SIZE)))


def choose_auto_budget(space: Space, problem: Problem, rng: np.random.Generator) -> AutoBudget:
    if problem.loss.has_error and len(problem.costs) >= _MIN_ROWS_TO_HOLD_OUT:
        return HeldOutErrorBudget(problem, rng)
    return ObjectiveBudget(problem, space)
