"""The estimators' base classes, which check input, log progress and predict."""

import logging
import time
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, get_tags
from sklearn.utils.class_weight import compute_class_weight

# This is the only name used that scikit-learn's API reference lacks. No public function gives the
# same messages.
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cliquekit._io.errors import InputError
from cliquekit._io.sparse_indices import check_sparse_indices
from cliquekit.svm.estimators import settings
from cliquekit.svm.kernels import KERNELS, Kernel, resolve_gamma
from cliquekit.svm.matrices import Array, Matrix, split_into_blocks
from cliquekit.svm.threads import run_in_threads, use_threads

logger = logging.getLogger("cliquekit.svm")

_FLOATS = (np.float64, np.float32)
_SECONDS_BETWEEN_LINES = 2.0


class TrainingRows(NamedTuple):
    """The training rows whose weight is above 0."""

    X: Matrix
    y: Array
    weights: Array
    indices: Array  # their positions among the rows that `fit` was given


class KernelMachine(BaseEstimator):  # type: ignore[misc]
    """Base of all the estimators.

    The scores are `kernel(x, support_vectors_) @ dual_coef_.T + intercept_`.
    """

    # Each setting must meet one of its rules.
    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        "kernel": [settings.one_of(*KERNELS), settings.FUNCTION],
        "gamma": [settings.one_of("scale", "auto"), settings.POSITIVE],
        "degree": [settings.COUNT],
        "coef0": [settings.FINITE],
        "random_state": [
            settings.SEED,
            settings.instance_of(np.random.RandomState, "a RandomState"),
            settings.NONE,
        ],
    }

    n_jobs: int | None = None
    support_vectors_: Matrix
    dual_coef_: Array
    intercept_: Array
    gamma_: float

    def _validate_and_score(self, X: Any) -> Array:
        """Check the user's rows, and return their scores: (n,) if each has one, else (n, k)."""
        check_is_fitted(self)
        check_sparse_indices(X, "X")
        X = _sum_duplicate_entries(
            validate_data(self, X, accept_sparse="csr", dtype=_FLOATS, reset=False)
        )
        with nullcontext() if self.n_jobs is None else use_threads(self.n_jobs):
            scores = self._compute_scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _compute_scores(self, X: Matrix) -> Array:
        """Return the (n, k) scores of rows that are already checked."""
        similarity = self._build_kernel().bind_vectors(self.support_vectors_)
        scores = np.empty((X.shape[0], len(self.intercept_)))

        def score(block: slice) -> None:
            scores[block] = similarity(X[block]) @ self.dual_coef_.T + self.intercept_

        run_in_threads(score, split_into_blocks(X.shape[0], self.dual_coef_.shape[1]))
        return scores

    def _build_kernel(self) -> Kernel:
        scales = getattr(self, "feature_scales_", None)
        return Kernel(self.kernel, self.gamma_, self.degree, self.coef0, scales=scales)

    def _make_rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _check_settings(self) -> None:
        for name, rules in self._rules.items():
            settings.check(name, getattr(self, name), rules)

    def _reset_and_validate(
        self, X: Any, y: Any, sample_weight: Any, **options: Any
    ) -> tuple[Matrix, Array, Array]:
        """Forget any earlier fit, and check the settings and data. Return X, y and the weights."""
        self._check_settings()
        for attribute in [name for name in vars(self) if name.endswith("_")]:
            # Otherwise a fit that fails would leave a mix of two models.
            del self.__dict__[attribute]
        check_sparse_indices(X, "X")
        options |= {"accept_sparse": "csr", "dtype": _FLOATS}
        if get_tags(self).target_tags.required:
            X, y = validate_data(self, X, y, **options)
        else:
            X = validate_data(self, X, **options)
            y = np.zeros(X.shape[0])
        return _sum_duplicate_entries(X), y, _validate_sample_weight(sample_weight, len(y))

    def _prepare_rows(self, X: Matrix, y: Array, weights: Array) -> TrainingRows:
        """Drop the rows whose weight is 0, and set `gamma_` from the rest."""
        indices = np.flatnonzero(weights)
        if not len(indices):
            raise InputError("training needs some rows, but found only zero weights")
        if len(indices) < len(weights):
            X, y, weights = X[indices], y[indices], weights[indices]
        self.gamma_ = resolve_gamma(X, self.gamma)
        return TrainingRows(X, y, weights, indices)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_vectors_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class KernelClassifier(ClassifierMixin, KernelMachine):  # type: ignore[misc]
    """Base of the classifiers.

    Each class has a score. Two classes share one, which is positive for `classes_[1]`.
    """

    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        **KernelMachine._rules,
        "class_weight": [
            settings.one_of("balanced"),
            settings.instance_of(dict, "a dict"),
            settings.NONE,
        ],
    }

    classes_: Array

    def decision_function(self, X: Any) -> Array:
        """Score each row.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        scores : ndarray of shape (n_rows,) for two classes, else (n_rows, n_classes)
            With two classes, a positive score stands for `classes_[1]`. Else the largest wins.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> X, y = [[0], [1], [4], [5]], ["low", "low", "high", "high"]
        >>> (CliqueSVC().fit(X, y).decision_function([[0.5], [4.5]]) > 0).tolist()
        [True, False]
        """
        return self._validate_and_score(X)

    def predict(self, X: Any) -> Array:
        """Classify each row.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
            The class of each row, as one of `classes_`.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> X, y = [[0], [1], [4], [5]], ["low", "low", "high", "high"]
        >>> CliqueSVC().fit(X, y).predict([[0.5], [4.5]]).tolist()
        ['low', 'high']
        """
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _prepare_labelled_rows(self, X: Any, y: Any, sample_weight: Any) -> TrainingRows:
        """Check the data, set `classes_` and `gamma_`, and return the rows to train on.

        Their `y` holds class numbers, and their weights include the class weights.
        """
        X, y, weights = self._reset_and_validate(X, y, sample_weight)
        check_classification_targets(y)
        classes = np.unique(y)
        labels = classes.searchsorted(y)
        if self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=classes, y=y)
            if not (np.isfinite(by_class) & (by_class >= 0)).all():
                raise InputError(f"class weights must be 0 or more, not {self.class_weight}")
            weights = weights * by_class[labels]
        rows = self._prepare_rows(X, labels, weights)
        is_kept = np.bincount(rows.y, minlength=len(classes)) > 0
        if is_kept.sum() < 2:
            one_class = f"one class, {classes[is_kept].tolist()[0]!r}"
            raise InputError(f"training needs rows of two or more classes, but found {one_class}")
        self.classes_ = classes[is_kept]
        return rows._replace(y=(is_kept.cumsum() - 1)[rows.y])


class ProgressLog:
    """Logs a fit's progress, at most every two seconds. With `verbose`, prints every line."""

    def __init__(self, *, verbose: bool = False) -> None:
        self._verbose = verbose
        self._started = self._last_line = time.monotonic()

    def report(self, state: str) -> None:
        now = time.monotonic()
        if self._verbose:
            print(f"Training: {state} after {now - self._started:.2f} s", flush=True)  # noqa: T201
        elif now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            logger.info("Training: %s after %.0f s", state, now - self._started)


def count_scores(n_classes: int) -> int:
    """Return how many scores a classifier has: one for each class, or one for two classes."""
    return n_classes if n_classes > 2 else 1


def _validate_sample_weight(sample_weight: Any, n_rows: int) -> Array:
    """Return a weight for each row, from None, a number or an array."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    weights: Array = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have the shape ({n_rows},), not {weights.shape}")
    return weights


def _sum_duplicate_entries(X: Matrix) -> Matrix:
    """Return `X`, or a sorted copy if it is sparse with unsorted or repeated entries."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
