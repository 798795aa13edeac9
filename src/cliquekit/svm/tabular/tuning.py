"""Choosing C and gamma on held-out rows."""

import functools
import logging
from collections.abc import Collection

import numpy as np
from sklearn.base import clone

from cliquekit.svm.estimators.clique_svc import CliqueSVC
from cliquekit.svm.estimators.cross_validation import cross_validate, held_out_folds
from cliquekit.svm.kernels import gamma_for
from cliquekit.svm.matrices import Array, Matrix

logger = logging.getLogger(__name__)

_MAX_ROWS = 25_000
# From this many rows on, trials get a fixed budget in place of "auto", which may grow slow.
_MANY_ROWS, _TRIAL_BUDGET = 1280, 256
_FACTOR = 4.0
_MAX_STEPS = 6
# Towards a larger C and a smaller gamma runs a ridge of like models, which the diagonals follow.
_NEIGHBOURS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, -1), (1, 1), (-1, 1))


def tune(
    model: CliqueSVC, X: Matrix, y: Array, free: Collection[str], rng: np.random.Generator
) -> dict[str, float]:
    """Climb from the model's settings, by factors of 4 in those of C and gamma that are `free`."""
    rows = np.sort(rng.permutation(len(y))[:_MAX_ROWS])
    X, y = X[rows], y[rows]
    gamma = gamma_for(X, model.gamma)
    budget = _TRIAL_BUDGET if model.budget == "auto" and len(y) >= _MANY_ROWS else model.budget
    trial = clone(model).set_params(probability=False, budget=budget)
    folds = list(held_out_folds(y, rng))

    def settings_at(point: tuple[int, int]) -> dict[str, float]:
        return {"C": model.C * _FACTOR ** point[0], "gamma": gamma * _FACTOR ** point[1]}

    @functools.cache
    def score(point: tuple[int, int]) -> float:
        trial.set_params(**settings_at(point))
        accuracy = cross_validate(trial, X, y, folds)
        value = accuracy.plain if model.class_weight is None else accuracy.balanced
        logger.info("Tuning: C %.3g, gamma %.3g: %.2f%%", trial.C, trial.gamma, 100 * value)
        return value

    steps = [
        (in_cost, in_gamma)
        for in_cost, in_gamma in _NEIGHBOURS
        if ("C" in free or not in_cost) and ("gamma" in free or not in_gamma)
    ]
    best = (0, 0)
    for _ in range(_MAX_STEPS if folds else 0):
        options = [best, *((best[0] + step[0], best[1] + step[1]) for step in steps)]
        best, previous = max(options, key=score), best
        if best == previous:
            break
    return {name: value for name, value in settings_at(best).items() if name in free}
