"""Rank columns by how much the held-out error grows when each is shuffled.

The learnt scales cannot rank them, since a column with a strong linear effect needs only a small
scale.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from cliquekit.svm.matrices import Array, Matrix, to_dense

_MAX_ROWS, _MAX_CELLS = 2000, 1_000_000  # from each fold
_MAX_COLUMNS = 60  # of a wider table, only those that move the kernel most are tried
_MIN_STANDARD_ERRORS = 2
_MIN_LOSS = 0.001


class ColumnImportance:
    """Pools, over the folds, how much each row's error grows when a column is shuffled."""

    def __init__(self, y: Array, rng: np.random.Generator) -> None:
        self._y, self._rng = y, rng
        self._error_increases: dict[str, list[Array]] = defaultdict(list)

    def add_fold(self, model: Pipeline, table: pd.DataFrame, is_held_out: Array) -> None:
        """Shuffle each column among rows that `model` was not fitted to, and record the errors."""
        n_rows = min(_MAX_ROWS, max(100, _MAX_CELLS // model[-1].n_features_in_))
        rows = self._rng.permutation(np.flatnonzero(is_held_out))[:n_rows]
        X, y, estimator = model[:-1].transform(table.iloc[rows]), self._y[rows], model[-1]

        weights = self._weigh_rows(y) if is_classifier(estimator) else 1 / self._y.var()

        def compute_errors(features: Matrix) -> Array:
            predicted = estimator.predict(features)
            errors = predicted != y if is_classifier(estimator) else np.square(predicted - y)
            return np.asarray(weights * errors)

        is_sparse, X = sparse.issparse(X), to_dense(X)
        errors, features_by_column = compute_errors(X), model[0].locate_features()
        scaled_variances = X.var(axis=0) * np.square(getattr(estimator, "feature_scales_", 1))
        names = sorted(
            features_by_column, key=lambda name: -scaled_variances[features_by_column[name]].sum()
        )
        for name in names[:_MAX_COLUMNS]:
            shuffled, features = X.copy(), features_by_column[name]
            shuffled[:, features] = self._rng.permutation(X[:, features])
            shuffled = sparse.csr_array(shuffled) if is_sparse else shuffled
            self._error_increases[name].append(compute_errors(shuffled) - errors)

    def _weigh_rows(self, labels: Array) -> Array:
        """Give each class the same weight, or the columns that find a rare one would not show."""
        classes, counts = np.unique(self._y, return_counts=True)
        return np.asarray(counts.mean() / counts[classes.searchsorted(labels)])

    def rank_columns(self) -> dict[str, float]:
        """Return the balanced accuracy or R² lost by shuffling each column, largest first.

        A column whose loss could be chance is left out.
        """
        losses = {}
        for name, parts in self._error_increases.items():
            increases = np.concatenate(parts)
            noise = _MIN_STANDARD_ERRORS * increases.std() / np.sqrt(len(increases))
            if increases.mean() > max(noise, _MIN_LOSS):
                losses[name] = float(increases.mean())
        return dict(sorted(losses.items(), key=lambda item: -item[1]))
