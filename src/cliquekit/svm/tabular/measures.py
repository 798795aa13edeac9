"""Measure a model by the measures of its task, and cross-validate it."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import r2_score, roc_auc_score

from cliquekit.svm.copies import find_originals
from cliquekit.svm.estimators.cross_validation import split_into_folds
from cliquekit.svm.matrices import Array


class Accuracy(NamedTuple):
    """A classifier's measures."""

    plain: float
    balanced: float  # the mean over the classes that occur
    n_rows: int

    def format_lines(self, rows: str) -> dict[str, str]:
        """Return each printed line's title and text. `rows` says which rows were measured."""
        accuracy = f"{self.plain:.2%} on {self.n_rows:,} {rows}"
        return {"accuracy": accuracy, "balanced accuracy": f"{self.balanced:.2%}"}


class RegressionErrors(NamedTuple):
    r_squared: float
    mean_error: float  # absolute, in the target's units
    n_rows: int

    def format_lines(self, rows: str) -> dict[str, str]:
        size = np.format_float_positional(self.mean_error, 4, fractional=False, trim="-")
        return {"R²": f"{self.r_squared:.4f} on {self.n_rows:,} {rows}", "mean error": size}


class OutlierMeasures(NamedTuple):
    share: float  # of the rows that the model calls outliers
    n_rows: int
    auc: float | None  # against labels, if there are both kinds

    def format_lines(self, rows: str) -> dict[str, str]:
        ranking = {} if self.auc is None else {"ROC AUC": f"{self.auc:.4f}"}
        return {"outliers": f"{self.share:.2%} of {self.n_rows:,} {rows}"} | ranking


Measures = Accuracy | RegressionErrors | OutlierMeasures


def measure_accuracy(is_correct: Array, truth: Array) -> Accuracy:
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return Accuracy(
        float(is_correct.mean()),
        float(np.mean(np.bincount(classes, is_correct) / counts)),
        len(is_correct),
    )


def measure_errors(predicted: Array, truth: Array) -> RegressionErrors:
    r_squared = r2_score(truth, predicted) if len(truth) > 1 else np.nan
    return RegressionErrors(float(r_squared), float(np.abs(predicted - truth).mean()), len(truth))


def measure_outliers(scores: Array, is_outlier: Array) -> OutlierMeasures:
    """Measure outlier scores. `is_outlier` is 1, 0, or NaN where it is not known."""
    is_known = ~np.isnan(is_outlier)
    has_both = len(np.unique(is_outlier[is_known])) == 2
    auc = float(roc_auc_score(is_outlier[is_known], -scores[is_known])) if has_both else None
    return OutlierMeasures(float((scores < 0).mean()), len(scores), auc)


def make_folds(model: Any, X: Any, y: Array, rng: np.random.Generator) -> list[Array]:
    """Return masks of held-out rows, stratified for a classifier, with copies kept together."""
    strata = y if is_classifier(model) else np.zeros(len(y))
    return list(split_into_folds(strata, find_originals(X, y), rng))


def cross_validate(
    model: Any,
    X: Any,
    y: Array,
    folds: list[Array],
    on_fit: Callable[[Any, Any, Array], None] | None = None,
) -> Measures:
    """Fit `model` without each fold in turn, and pool its results on the folds.

    `on_fit` gets each fitted model, `X` and the fold.
    """
    method = "predict" if is_classifier(model) or is_regressor(model) else "decision_function"
    parts = []
    for fold in folds:
        parts.append(getattr(model.fit(X[~fold], y[~fold]), method)(X[fold]))
        if on_fit:
            on_fit(model, X, fold)
    outputs, truth = np.concatenate(parts), np.concatenate([y[fold] for fold in folds])
    if is_classifier(model):
        return measure_accuracy(outputs == truth, truth)
    return (
        measure_errors(outputs, truth) if is_regressor(model) else measure_outliers(outputs, truth)
    )


def describe_baseline(model: Any, y: Array, folds: list[Array]) -> str | None:
    """Say how well a constant prediction does on the folds. Outliers have no such baseline."""
    if not (is_classifier(model) or is_regressor(model)):
        return None
    constant = DummyClassifier() if is_classifier(model) else DummyRegressor()
    measures = cross_validate(constant, np.zeros((len(y), 1)), y, folds)
    if isinstance(measures, Accuracy):
        both = f"{measures.plain:.2%} ({measures.balanced:.2%} balanced)"
        return f"{both} by always predicting the commonest class"
    r_squared, error = (
        cast(RegressionErrors, measures).r_squared,
        measures.format_lines("")["mean error"],
    )
    return f"R² {r_squared:z.4f} and mean error {error} by always predicting the mean"
