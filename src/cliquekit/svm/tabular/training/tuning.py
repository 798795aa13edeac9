"""Choose C and gamma on held-out rows."""

import logging
from collections.abc import Collection
from typing import Any, cast

import numpy as np
from sklearn.base import clone, is_classifier

from cliquekit.svm.estimators.clique_svc import MAX_CLASSES_APART
from cliquekit.svm.kernels import resolve_gamma
from cliquekit.svm.matrices import Array, Matrix
from cliquekit.svm.tabular.measures import Accuracy, RegressionErrors, cross_validate, make_folds
from cliquekit.svm.threads import map_in_threads, use_threads

logger = logging.getLogger(__name__)

_MAX_ROWS = 25_000
# From this many rows on, trials get a fixed budget in place of "auto", which may grow slow.
_MANY_ROWS, _TRIAL_BUDGET = 1280, 256
_FACTOR = 4.0
_MAX_STEPS = 6
# Raising C while lowering gamma gives similar models, so the search needs diagonal steps too.
_NEIGHBOURS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, -1), (1, 1), (-1, 1))


def tune_settings(
    model: Any, X: Matrix, y: Array, names: Collection[str], rng: np.random.Generator, unit: float
) -> dict[str, float]:
    """Return the best values of the settings in `names`, which are C, gamma or both.

    The search climbs from the model's own values, by factors of 4. The log shows C over `unit`.
    """
    rows = np.sort(rng.permutation(len(y))[:_MAX_ROWS])
    X, y = X[rows], y[rows]
    gamma = resolve_gamma(X, model.gamma)
    trial, folds = clone(model).set_params(n_jobs=None), make_folds(model, X, y, rng)
    # With many classes, a fixed budget is slower than "auto".
    has_many_classes = is_classifier(model) and len(np.unique(y)) > MAX_CLASSES_APART
    if model.budget == "auto" and len(y) >= _MANY_ROWS and not has_many_classes:
        trial.set_params(budget=_TRIAL_BUDGET)
    if is_classifier(model):
        trial.set_params(probability=False)
    is_balanced = getattr(model, "class_weight", None) is not None

    def get_settings_at(point: tuple[int, int]) -> dict[str, float]:
        return {"C": model.C * _FACTOR ** point[0], "gamma": gamma * _FACTOR ** point[1]}

    def score(point: tuple[int, int]) -> float:
        """Return the held-out accuracy, balanced if the classes are weighted, or R²."""
        settings = get_settings_at(point)
        measures = cross_validate(clone(trial).set_params(**settings), X, y, folds)
        if isinstance(measures, Accuracy):
            value = measures.balanced if is_balanced else measures.plain
        else:
            value = float(
                np.nan_to_num(cast(RegressionErrors, measures).r_squared)
            )  # one row has none
        shown = f"{value:.2%}" if is_classifier(model) else f"R² {value:.4f}"
        logger.info(
            "Tuning: C %.3g, gamma %.3g: %s", settings["C"] / unit, settings["gamma"], shown
        )
        return value

    steps = [
        (in_cost, in_gamma)
        for in_cost, in_gamma in _NEIGHBOURS
        if ("C" in names or not in_cost) and ("gamma" in names or not in_gamma)
    ]
    best, scores = (0, 0), dict[tuple[int, int], float]()
    with use_threads(model.n_jobs):
        for _ in range(_MAX_STEPS if folds else 0):
            points = [best, *((best[0] + step[0], best[1] + step[1]) for step in steps)]
            untried = [point for point in points if point not in scores]
            scores.update(zip(untried, map_in_threads(score, untried), strict=True))
            best, previous = max(points, key=scores.__getitem__), best
            if best == previous:
                break
    return {name: value for name, value in get_settings_at(best).items() if name in names}
