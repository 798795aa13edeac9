"""How good a model is, by the measures of its task."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import r2_score, roc_auc_score

from cliquekit.svm.estimators.cross_validation import held_out_folds
from cliquekit.svm.matrices import Array


class Accuracy(NamedTuple):
    plain: float
    balanced: float  # the mean over the classes that occur
    n_rows: int

    def lines(self, rows: str) -> dict[str, str]:
        accuracy = f"{self.plain:.2%} on {self.n_rows:,} {rows}"
        return {"accuracy": accuracy, "balanced accuracy": f"{self.balanced:.2%}"}


class Errors(NamedTuple):
    r_squared: float
    mean_error: float  # absolute, in the target's units
    n_rows: int

    def lines(self, rows: str) -> dict[str, str]:
        size = np.format_float_positional(self.mean_error, 4, fractional=False, trim="-")
        return {"R²": f"{self.r_squared:.4f} on {self.n_rows:,} {rows}", "mean error": size}


class Flagged(NamedTuple):
    share: float
    n_rows: int
    auc: float | None  # against labels, if there are both kinds

    def lines(self, rows: str) -> dict[str, str]:
        ranking = {} if self.auc is None else {"ROC AUC": f"{self.auc:.4f}"}
        return {"outliers": f"{self.share:.2%} of {self.n_rows:,} {rows}"} | ranking


Measures = Accuracy | Errors | Flagged


def accuracy_of(hits: Array, truth: Array) -> Accuracy:
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return Accuracy(
        float(hits.mean()), float(np.mean(np.bincount(classes, hits) / counts)), len(hits)
    )


def errors_of(predicted: Array, truth: Array) -> Errors:
    r_squared = r2_score(truth, predicted) if len(truth) > 1 else np.nan
    return Errors(float(r_squared), float(np.abs(predicted - truth).mean()), len(truth))


def flagged_by(scores: Array, is_outlier: Array) -> Flagged:
    """`is_outlier` is 1, 0, or NaN where it is not known."""
    is_known = ~np.isnan(is_outlier)
    has_both = len(np.unique(is_outlier[is_known])) == 2
    auc = float(roc_auc_score(is_outlier[is_known], -scores[is_known])) if has_both else None
    return Flagged(float((scores < 0).mean()), len(scores), auc)


def folds_for(model: Any, y: Array, rng: np.random.Generator) -> list[Array]:
    return list(held_out_folds(y if is_classifier(model) else np.zeros(len(y)), rng))


def cross_validate(model: Any, X: Any, y: Array, folds: list[Array]) -> Measures:
    """Fit `model` without each fold in turn, and pool its results on the folds."""
    method = "predict" if is_classifier(model) or is_regressor(model) else "decision_function"
    found = np.concatenate([getattr(model.fit(X[~f], y[~f]), method)(X[f]) for f in folds])
    truth = np.concatenate([y[fold] for fold in folds])
    if is_classifier(model):
        return accuracy_of(found == truth, truth)
    return errors_of(found, truth) if is_regressor(model) else flagged_by(found, truth)
