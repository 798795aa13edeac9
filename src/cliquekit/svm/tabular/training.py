"""From a data file's rows to a model that is ready to save, with its held-out measures."""

import logging
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import clone, is_classifier, is_outlier_detector, is_regressor

from cliquekit._io.errors import InputError
from cliquekit.svm.matrices import Array, estimate_median_and_spread
from cliquekit.svm.tabular import pipelines
from cliquekit.svm.tabular.dates import describe_dates, has_days, read_times
from cliquekit.svm.tabular.file_facts import FileFacts
from cliquekit.svm.tabular.importance import ColumnImportance
from cliquekit.svm.tabular.labels import outlier_labels, parse_labels
from cliquekit.svm.tabular.measures import Measures, cross_validate, describe_baseline, folds_for
from cliquekit.svm.tabular.reading import Data
from cliquekit.svm.tabular.table_columns import columns_for
from cliquekit.svm.tabular.tuning import tune

logger = logging.getLogger(__name__)

# With more classes than this and only a few rows in each, the target is a quantity or an id.
_MANY_CLASSES, _FEW_ROWS = 20, 3
_MAX_CLASSES = 1000
_SAME_ROW = 1e-6  # a relative distance, which allows for the float32 in which rows are fitted


class Training:
    """`model` is usable as soon as `has_model` is true, also after Ctrl-C."""

    def __init__(self, data: Data, facts: FileFacts, estimator: Any) -> None:
        self._X, self._facts, self._estimator = data.features, facts.copy(), estimator
        self._dates = data.dates or {}
        self._target = f"column {facts['target']!r}" if "target" in facts else "the label"
        self.target_unit = 1.0  # of C and epsilon, as the user gives them
        if is_classifier(estimator):
            self._y = self._classes(data.labels)
        elif is_regressor(estimator):
            self._y = self._quantities(data.labels)
        else:
            self._y = self._outliers(data.labels)
        self.model: Any = estimator
        if isinstance(self._X, pd.DataFrame):
            self.model = pipelines.table_pipeline(columns_for(self._X, self._dates), estimator)
        self.measures: Measures | None = None
        self.latest_measures: Measures | None = None  # on the latest rows, from the earlier ones
        self.baseline: str | None = None  # how well a constant prediction does
        self.latest_baseline: str | None = None
        self.important_columns: dict[str, float] | None = None

    @property
    def has_model(self) -> bool:
        return hasattr(self._estimator, "file_facts_")

    def run(self, tuned: Collection[str]) -> None:
        """Choose the `tuned` settings, fit to every row, then measure on held-out rows."""
        rng = np.random.default_rng(self._estimator.random_state)
        folds = folds_for(self._estimator, self._X, self._y, rng)
        if tuned and folds:
            # Only the first fold is then new to the settings.
            folds, X, y = folds[:1], self._X[~folds[0]], self._y[~folds[0]]
            X = X if self.model is self._estimator else clone(self.model[:-1]).fit_transform(X)
            self._estimator.set_params(**tune(self._estimator, X, y, tuned, rng, self.target_unit))
        self._fit()
        if folds:
            self._measure(folds, rng)

    def _measure(self, folds: list[Array], rng: np.random.Generator) -> None:
        """Train anew without each fold, so that the learnt scales have not seen it either."""
        logger.info("Measuring on held-out rows.")
        model, importance = clone(self.model), ColumnImportance(self._y, rng)
        if is_classifier(model):
            pipelines.estimator_of(model).set_params(probability=False)
        ranks_columns = self.model is not self._estimator and not is_outlier_detector(model)
        on_fit = importance.add_fold if ranks_columns else None
        self.measures = cross_validate(model, self._X, self._y, folds, on_fit)
        self.baseline = describe_baseline(model, self._y, folds)
        self.important_columns = importance.rank_columns() if ranks_columns else None
        if (is_latest := self._find_latest_rows()) is not None:
            self.latest_measures = self._measure_forecast(model, is_latest)
            self.latest_baseline = describe_baseline(model, self._y, [is_latest])

    def _warn_of_held_rows(self) -> None:
        """Say so if any support vector is a training row, since the file may be passed on."""
        X = self._X if self.model is self._estimator else self.model[:-1].transform(self._X)
        vectors = self._estimator.support_vectors_
        # A row and its copy have the same sum of features, under any random weights.
        mixing = np.random.default_rng(0).normal(size=(X.shape[1], 3))
        sums, own = np.asarray(X @ mixing), np.asarray(vectors @ mixing)
        distances, _ = KDTree(np.unique(sums, axis=0)).query(own)
        if n_held := np.count_nonzero(distances <= _SAME_ROW * np.linalg.norm(own, axis=1)):
            warnings.warn(
                f"the model file holds training data: {n_held:,} of its {len(own):,} support "
                "vectors are rows of it. Share it only as you would share those",
                stacklevel=2,
            )

    def _find_latest_rows(self) -> Array | None:
        """Mark the latest fifth, by the column of dates that best follows the rows' order."""
        dated = [name for name, column in self._dates.items() if has_days(column)]
        if not dated:
            return None
        times = max(
            (read_times(self._X[name]) for name in dated),
            key=lambda each: abs(np.nansum(np.sign(np.diff(each)))),
        )
        is_latest: Array = times > np.nanquantile(times, 0.8)
        can_learn = len(np.unique(self._y[~is_latest])) > 1 or is_outlier_detector(self._estimator)
        return is_latest if is_latest.any() and can_learn else None

    def _measure_forecast(self, model: Any, is_latest: Array) -> Measures:
        """Fit to the earlier rows, with only the trend and the cycles that those show."""
        earlier = {}
        for name, column in self._dates.items():
            times = read_times(self._X[name][~is_latest])
            earlier[name] = column if np.isnan(times).all() else describe_dates(times, None)
        columns, estimator = columns_for(self._X, earlier), pipelines.estimator_of(model)
        return cross_validate(
            pipelines.table_pipeline(columns, estimator), self._X, self._y, [is_latest]
        )

    def _fit(self) -> None:
        estimator = self._estimator
        try:
            self.model.fit(self._X, self._y)
        finally:  # Ctrl-C leaves a model too, though perhaps without its calibration
            if estimator.__sklearn_is_fitted__():
                if is_classifier(estimator):
                    estimator.set_params(probability=pipelines.is_calibrated(estimator))
                estimator.file_facts_ = self._facts
                self._warn_of_held_rows()

    def _classes(self, labels: Array) -> Array:
        y, spellings = parse_labels(labels)
        if len(spellings) == 1:
            raise InputError(
                f"{self._target} is {labels[0]!r} in every row: one class leaves nothing to learn"
            )
        by_case: dict[str, str] = {}
        for label in spellings.values():
            if (other := by_case.setdefault(label.casefold(), label)) != label:
                warnings.warn(f"{other!r} and {label!r} count as two classes", stacklevel=2)
        if len(spellings) > min(_MAX_CLASSES, max(_MANY_CLASSES, len(y) / _FEW_ROWS)):
            raise InputError(
                f"{self._target} has {len(spellings):,} different values in {len(y):,} rows, like "
                "a quantity or an id. Name a column of classes with --target, or predict a "
                "quantity with --task regress"
            )
        self._facts["spellings"] = [spellings[label] for label in sorted(spellings)]
        return y

    def _quantities(self, y: Array) -> Array:
        """Scaling C and epsilon is the same as scaling the target, and leaves nothing to undo."""
        if y.min() == y.max():
            raise InputError(f"{self._target} is {y[0]:g} in every row: there is nothing to learn")
        estimator, (_, self.target_unit) = self._estimator, estimate_median_and_spread(y)
        estimator.set_params(
            C=estimator.C * self.target_unit, epsilon=estimator.epsilon * self.target_unit
        )
        return y

    def _outliers(self, labels: Array) -> Array:
        """Labels play no part in training. Of two, the rarer marks outliers, to measure against."""
        y, spellings = parse_labels(labels[labels != ""])
        if len(spellings) != 2:
            if "target" in self._facts:
                warnings.warn(f"{self._target} needs two values to measure against", stacklevel=2)
            return np.full(len(labels), np.nan)
        values, counts = np.unique(y, return_counts=True)
        usual, rare = (spellings[value] for value in values[np.argsort(-counts, stable=True)])
        logger.info("Rows labelled %r are taken for outliers, but only to measure against.", rare)
        self._facts["spellings"] = [usual, rare]
        return outlier_labels(labels, [usual, rare])
