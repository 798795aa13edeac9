"""Choosing C and gamma on held-out rows."""

import logging
from collections.abc import Collection
from typing import Any, cast

import numpy as np
from sklearn.base import clone, is_classifier

from cliquekit.svm.estimators.clique_svc import MAX_CLASSES_APART
from cliquekit.svm.kernels import resolve_gamma
from cliquekit.svm.matrices import Array, Matrix
from cliquekit.svm.tabular.measures import Accuracy, Errors, cross_validate, folds_for
from cliquekit.svm.threads import map_in_threads, use_threads

logger = logging.getLogger(__name__)

_MAX_ROWS = 25_000
# From this many rows on, trials get a fixed budget in place of "auto", which may grow slow.
_MANY_ROWS, _TRIAL_BUDGET = 1280, 256
_FACTOR = 4.0
_MAX_STEPS = 6
# Towards a larger C and a smaller gamma runs a ridge of like models, which the diagonals follow.
_NEIGHBOURS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, -1), (1, 1), (-1, 1))


def tune(
    model: Any, X: Matrix, y: Array, free: Collection[str], rng: np.random.Generator, unit: float
) -> dict[str, float]:
    """Climb from the model's settings, by factors of 4 in those of C and gamma that are `free`.

    The log gives C in this `unit`.
    """
    rows = np.sort(rng.permutation(len(y))[:_MAX_ROWS])
    X, y = X[rows], y[rows]
    gamma = resolve_gamma(X, model.gamma)
    trial, folds = clone(model).set_params(n_jobs=None), folds_for(model, X, y, rng)
    # With many classes, a fixed budget would be the slower.
    has_many_classes = is_classifier(model) and len(np.unique(y)) > MAX_CLASSES_APART
    if model.budget == "auto" and len(y) >= _MANY_ROWS and not has_many_classes:
        trial.set_params(budget=_TRIAL_BUDGET)
    if is_classifier(model):
        trial.set_params(probability=False)
    is_balanced = getattr(model, "class_weight", None) is not None

    def settings_at(point: tuple[int, int]) -> dict[str, float]:
        return {"C": model.C * _FACTOR ** point[0], "gamma": gamma * _FACTOR ** point[1]}

    def score(point: tuple[int, int]) -> float:
        """The accuracy, the balanced one, or R²."""
        settings = settings_at(point)
        measures = cross_validate(clone(trial).set_params(**settings), X, y, folds)
        if isinstance(measures, Accuracy):
            value = measures.balanced if is_balanced else measures.plain
        else:
            value = float(np.nan_to_num(cast(Errors, measures).r_squared))  # one row has none
        shown = f"{value:.2%}" if is_classifier(model) else f"R² {value:.4f}"
        logger.info(
            "Tuning: C %.3g, gamma %.3g: %s", settings["C"] / unit, settings["gamma"], shown
        )
        return value

    steps = [
        (in_cost, in_gamma)
        for in_cost, in_gamma in _NEIGHBOURS
        if ("C" in free or not in_cost) and ("gamma" in free or not in_gamma)
    ]
    best, scores = (0, 0), dict[tuple[int, int], float]()
    with use_threads(model.n_jobs):
        for _ in range(_MAX_STEPS if folds else 0):
            options = [best, *((best[0] + step[0], best[1] + step[1]) for step in steps)]
            untried = [point for point in options if point not in scores]
            scores.update(zip(untried, map_in_threads(score, untried), strict=True))
            best, previous = max(options, key=scores.__getitem__), best
            if best == previous:
                break
    return {name: value for name, value in settings_at(best).items() if name in free}
