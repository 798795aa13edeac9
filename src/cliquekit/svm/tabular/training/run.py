"""Fit a model to a data file's rows, and measure it on held-out rows."""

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
from cliquekit.svm.tabular.labels import encode_outlier_labels, parse_labels
from cliquekit.svm.tabular.measures import Measures, cross_validate, describe_baseline, make_folds
from cliquekit.svm.tabular.reading.data_files import Data
from cliquekit.svm.tabular.table_columns import build_table_columns
from cliquekit.svm.tabular.training.importance import ColumnImportance
from cliquekit.svm.tabular.training.tuning import tune_settings

logger = logging.getLogger(__name__)

# With more classes than this and only a few rows in each, the target is a quantity or an id.
_MANY_CLASSES, _FEW_ROWS = 20, 3
_MAX_CLASSES = 1000
_SAME_ROW = 1e-6  # a relative distance, which allows for the float32 in which rows are fitted


class Training:
    """One run of `svm train`: its model, and the measures that `run` fills in.

    `model` is usable as soon as `has_model` is true, also after Ctrl-C.
    """

    def __init__(self, data: Data, facts: FileFacts, estimator: Any) -> None:
        self._X, self._facts, self._estimator = data.features, facts.copy(), estimator
        self._dates = data.dates or {}
        self._target = f"column {facts['target']!r}" if "target" in facts else "the label"
        self.target_unit = 1.0  # of C and epsilon, as the user gives them
        if is_classifier(estimator):
            self._y = self._prepare_classes(data.labels)
        elif is_regressor(estimator):
            self._y = self._prepare_quantities(data.labels)
        else:
            self._y = self._prepare_outlier_labels(data.labels)
        self.model: Any = estimator
        if isinstance(self._X, pd.DataFrame):
            self.model = pipelines.build_table_pipeline(
                build_table_columns(self._X, self._dates), estimator
            )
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
        folds = make_folds(self._estimator, self._X, self._y, rng)
        if tuned and folds:
            # Tuning sees every row outside the first fold, so only that fold can measure the
            # result.
            folds, X, y = folds[:1], self._X[~folds[0]], self._y[~folds[0]]
            X = X if self.model is self._estimator else clone(self.model[:-1]).fit_transform(X)
            self._estimator.set_params(
                **tune_settings(self._estimator, X, y, tuned, rng, self.target_unit)
            )
        self._fit()
        if folds:
            self._measure(folds, rng)

    def _measure(self, folds: list[Array], rng: np.random.Generator) -> None:
        """Measure on the folds, and on the latest rows if there are dates.

        The model is trained anew without each fold, so that not even its scales have seen that
        fold.
        """
        logger.info("Measuring on held-out rows.")
        model, importance = clone(self.model), ColumnImportance(self._y, rng)
        if is_classifier(model):
            pipelines.get_estimator(model).set_params(probability=False)
        ranks_columns = self.model is not self._estimator and not is_outlier_detector(model)
        on_fit = importance.add_fold if ranks_columns else None
        self.measures = cross_validate(model, self._X, self._y, folds, on_fit)
        self.baseline = describe_baseline(model, self._y, folds)
        self.important_columns = importance.rank_columns() if ranks_columns else None
        if (is_latest := self._find_latest_rows()) is not None:
            self.latest_measures = self._measure_forecast(model, is_latest)
            self.latest_baseline = describe_baseline(model, self._y, [is_latest])

    def _warn_if_model_holds_rows(self) -> None:
        """Warn if any support vector is a training row, since the model file may be shared."""
        X = self._X if self.model is self._estimator else self.model[:-1].transform(self._X)
        vectors = self._estimator.support_vectors_
        # Compare three random weighted sums of the features. Only equal rows have the same sums.
        mixing = np.random.default_rng(0).normal(size=(X.shape[1], 3))
        row_sums, vector_sums = np.asarray(X @ mixing), np.asarray(vectors @ mixing)
        distances, _ = KDTree(np.unique(row_sums, axis=0)).query(vector_sums)
        if n_held := np.count_nonzero(distances <= _SAME_ROW * np.linalg.norm(vector_sums, axis=1)):
            warnings.warn(
                f"the model file holds training data: {n_held:,} of its {len(vector_sums):,} "
                "support vectors are rows of it. Share it only as you would share those",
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
        """Fit to the earlier rows, and measure on the latest ones.

        The date features are only those that the earlier rows support.
        """
        earlier = {}
        for name, column in self._dates.items():
            times = read_times(self._X[name][~is_latest])
            earlier[name] = column if np.isnan(times).all() else describe_dates(times, None)
        columns, estimator = build_table_columns(self._X, earlier), pipelines.get_estimator(model)
        return cross_validate(
            pipelines.build_table_pipeline(columns, estimator), self._X, self._y, [is_latest]
        )

    def _fit(self) -> None:
        """Fit to every row, and attach the training file's facts to the model."""
        estimator = self._estimator
        try:
            self.model.fit(self._X, self._y)
        finally:  # Ctrl-C leaves a model too, though perhaps without its calibration
            if estimator.__sklearn_is_fitted__():
                if is_classifier(estimator):
                    estimator.set_params(probability=pipelines.is_calibrated(estimator))
                estimator.file_facts_ = self._facts
                self._warn_if_model_holds_rows()

    def _prepare_classes(self, labels: Array) -> Array:
        """Parse the labels, check that they can be classes, and record their spellings."""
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

    def _prepare_quantities(self, y: Array) -> Array:
        """Check that the target varies, and scale C and epsilon by its spread. Return it as it is.

        That gives the same fit as scaling the target, and the predictions need no scaling back.
        """
        if y.min() == y.max():
            raise InputError(f"{self._target} is {y[0]:g} in every row: there is nothing to learn")
        estimator, (_, self.target_unit) = self._estimator, estimate_median_and_spread(y)
        estimator.set_params(
            C=estimator.C * self.target_unit, epsilon=estimator.epsilon * self.target_unit
        )
        return y

    def _prepare_outlier_labels(self, labels: Array) -> Array:
        """Return 1 for the rarer of two labels, 0 for the other, and NaN where there is none.

        They serve only to measure the model. Training does not use them.
        """
        y, spellings = parse_labels(labels[labels != ""])
        if len(spellings) != 2:
            if "target" in self._facts:
                warnings.warn(f"{self._target} needs two values to measure against", stacklevel=2)
            return np.full(len(labels), np.nan)
        values, counts = np.unique(y, return_counts=True)
        usual, rare = (spellings[value] for value in values[np.argsort(-counts, stable=True)])
        logger.info("Rows labelled %r are taken for outliers, but only to measure against.", rare)
        self._facts["spellings"] = [usual, rare]
        return encode_outlier_labels(labels, [usual, rare])
