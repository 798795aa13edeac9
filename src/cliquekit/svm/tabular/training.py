"""From a data file's rows to a model that is ready to save, with its held-out accuracy."""

import logging
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from cliquekit._io.errors import InputError
from cliquekit.svm.estimators.clique_svc import CliqueSVC
from cliquekit.svm.estimators.cross_validation import Accuracy, cross_validate, held_out_folds
from cliquekit.svm.tabular import pipelines
from cliquekit.svm.tabular.labels import parse_labels
from cliquekit.svm.tabular.reading import Data
from cliquekit.svm.tabular.table_columns import columns_for
from cliquekit.svm.tabular.tuning import tune

logger = logging.getLogger(__name__)

# With more classes than this and only a few rows in each, the target is a quantity or an id.
_MANY_CLASSES, _FEW_ROWS = 20, 3
_MAX_CLASSES = 1000


class Training:
    """`model` is usable as soon as `has_model` is true, also after Ctrl-C."""

    def __init__(self, data: Data, facts: pipelines.FileFacts, classifier: CliqueSVC) -> None:
        self._X, self._facts, self._classifier = data.features, facts, classifier
        self._y, self._spellings = parse_labels(data.labels)
        self._check_classes()
        self.model: Any = classifier
        if isinstance(self._X, pd.DataFrame):
            self.model = pipelines.table_pipeline(columns_for(self._X), classifier)
        self.accuracy: Accuracy | None = None

    @property
    def has_model(self) -> bool:
        return hasattr(self._classifier, "file_facts_")

    def run(self, tuned: Collection[str]) -> None:
        """Choose the `tuned` settings, fit to every row, then measure on held-out rows."""
        rng = np.random.default_rng(self._classifier.random_state)
        folds = list(held_out_folds(self._y, rng))
        if tuned and folds:
            # Only the first fold is then new to the settings.
            folds, X, y = folds[:1], self._X[~folds[0]], self._y[~folds[0]]
            X = X if self.model is self._classifier else clone(self.model[:-1]).fit_transform(X)
            self._classifier.set_params(**tune(self._classifier, X, y, tuned, rng))
        self._fit()
        if folds:
            logger.info("Measuring the accuracy on held-out rows.")
            fold_model = clone(self.model)
            pipelines.classifier_of(fold_model).set_params(probability=False)
            self.accuracy = cross_validate(fold_model, self._X, self._y, folds)

    def _fit(self) -> None:
        classifier = self._classifier
        try:
            self.model.fit(self._X, self._y)
        finally:  # Ctrl-C leaves a model too, though perhaps without its calibration
            if classifier.__sklearn_is_fitted__():
                classifier.set_params(probability=pipelines.is_calibrated(classifier))
                spellings = [self._spellings[label] for label in classifier.classes_.tolist()]
                classifier.file_facts_ = self._facts | {"spellings": spellings}

    def _check_classes(self) -> None:
        n_classes, n_rows = len(self._spellings), len(self._y)
        target = f"column {self._facts['target']!r}" if "target" in self._facts else "the label"
        if n_classes == 1:
            [label] = self._spellings.values()
            raise InputError(
                f"{target} is {label!r} in every row: one class leaves nothing to learn"
            )
        spellings: dict[str, str] = {}
        for label in self._spellings.values():
            if (other := spellings.setdefault(label.casefold(), label)) != label:
                warnings.warn(f"{other!r} and {label!r} count as two classes", stacklevel=2)
        if n_classes > min(_MAX_CLASSES, max(_MANY_CLASSES, n_rows / _FEW_ROWS)):
            raise InputError(
                f"{target} has {n_classes:,} different values in {n_rows:,} rows, like a quantity "
                "or an id. A classifier needs classes: name their column with --target"
            )
