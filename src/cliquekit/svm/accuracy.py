"""How often predictions are right."""

from typing import Any, NamedTuple

import numpy as np

from cliquekit.svm.matrices import Array


class Accuracy(NamedTuple):
    plain: float
    balanced: float  # the mean over the classes that occur
    n_rows: int


def accuracy_of(hits: Array, truth: Array) -> Accuracy:
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return Accuracy(
        float(hits.mean()), float(np.mean(np.bincount(classes, hits) / counts)), len(hits)
    )


def cross_validate(model: Any, X: Any, y: Array, folds: list[Array]) -> Accuracy:
    """Fit `model` without each fold in turn, and pool its hits on the folds."""
    hits = [model.fit(X[~fold], y[~fold]).predict(X[fold]) == y[fold] for fold in folds]
    return accuracy_of(np.concatenate(hits), np.concatenate([y[fold] for fold in folds]))
