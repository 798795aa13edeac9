"""What the estimators share: checking input, logging progress, and predicting."""

import logging
import time
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight

# The only name used that scikit-learn's API reference lacks. No public one gives its messages.
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cliquekit._io.errors import InputError
from cliquekit._io.sparse_indices import check_indices
from cliquekit.svm.estimators import settings
from cliquekit.svm.kernels import KERNELS, Kernel, gamma_for
from cliquekit.svm.matrices import Array, Matrix, blocks

logger = logging.getLogger("cliquekit.svm")

_FLOATS = (np.float64, np.float32)
_SECONDS_BETWEEN_LINES = 2.0


class KernelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A class's score is `kernel(x, support_vectors_) @ dual_coef_.T + intercept_`.

    Two classes have one score, which is positive for `classes_[1]`.
    """

    # Each setting must meet one of its rules.
    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        "kernel": [settings.one_of(*KERNELS), settings.FUNCTION],
        "gamma": [settings.one_of("scale", "auto"), settings.POSITIVE],
        "degree": [settings.COUNT],
        "coef0": [settings.FINITE],
        "class_weight": [
            settings.one_of("balanced"),
            settings.instance_of(dict, "a dict"),
            settings.NONE,
        ],
        "random_state": [
            settings.SEED,
            settings.instance_of(np.random.RandomState, "a RandomState"),
            settings.NONE,
        ],
    }

    classes_: Array
    support_vectors_: Matrix
    dual_coef_: Array
    intercept_: Array
    gamma_: float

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
        check_is_fitted(self)
        check_indices(X, "X")
        X = _canonical(validate_data(self, X, accept_sparse="csr", dtype=_FLOATS, reset=False))
        similarity = self._kernel().against(self.support_vectors_)
        scores = np.empty((X.shape[0], len(self.intercept_)))
        for block in blocks(X.shape[0], self.dual_coef_.shape[1]):
            scores[block] = similarity(X[block]) @ self.dual_coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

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

    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma_, self.degree, self.coef0)

    def _new_rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _check_settings(self) -> None:
        for name, rules in self._rules.items():
            value = getattr(self, name)
            if not any(rule.accepts(value) for rule in rules):
                allowed = " or ".join(rule.wording for rule in rules)
                raise InputError(f"{name} must be {allowed}, not {value!r}")

    def _begin_fit(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, Array, Array, Array]:
        """Return the rows that have any weight, their class numbers, weights and indices."""
        self._check_settings()
        for learnt in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, learnt)  # or a fit that fails would leave a mix of two models
        check_indices(X, "X")
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=_FLOATS)
        X = _canonical(X)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        weights = _row_weights(sample_weight, len(labels))
        if self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=classes, y=y)
            if not (np.isfinite(by_class) & (by_class >= 0)).all():
                raise InputError(f"class weights must be 0 or more, not {self.class_weight}")
            weights = weights * by_class[labels]
        kept_rows = np.flatnonzero(weights)
        if len(kept_rows) < len(weights):
            X, weights = X[kept_rows], weights[kept_rows]
            kept_classes, labels = np.unique(labels[kept_rows], return_inverse=True)
            classes = classes[kept_classes]
        if len(classes) < 2:
            found = f"one class, {classes.tolist()[0]!r}" if len(classes) else "only zero weights"
            raise InputError(f"training needs rows of two or more classes, but found {found}")
        self.classes_ = classes
        self.gamma_ = gamma_for(X, self.gamma)
        return X, labels, weights, kept_rows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_vectors_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Progress:
    """Log lines for fits that take a while."""

    def __init__(self) -> None:
        self._started = self._last_line = time.monotonic()

    def report(self, state: str) -> None:
        now = time.monotonic()
        if now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            logger.info("Training: %s after %.0f s", state, now - self._started)


def count_scores(n_classes: int) -> int:
    return n_classes if n_classes > 2 else 1


def _row_weights(sample_weight: Any, n_rows: int) -> Array:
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


def _canonical(X: Matrix) -> Matrix:
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
