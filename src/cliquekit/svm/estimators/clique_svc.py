"""CliqueSVC: the estimator around the budgeted solver and linear.py."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from cliquekit.svm.budgeted.growth import grow
from cliquekit.svm.budgeted.losses import SquaredHinge
from cliquekit.svm.budgeted.spaces import space_for
from cliquekit.svm.estimators import settings
from cliquekit.svm.estimators.base import KernelClassifier, Progress, count_scores
from cliquekit.svm.estimators.calibration import fit_sharpness, log_probabilities
from cliquekit.svm.estimators.cross_validation import held_out_folds
from cliquekit.svm.estimators.linear import fit_linear
from cliquekit.svm.matrices import Array, Matrix

_THREAD_POOLS = ThreadpoolController()


def _has_probabilities(model: "CliqueSVC") -> bool:
    if not model.probability:
        raise AttributeError("probabilities need a fit with probability=True")
    return True


class CliqueSVC(KernelClassifier):
    """A kernel SVM with a budget of support vectors: about SVC's accuracy from far fewer.

    Long fits log their progress at level INFO. Ctrl-C leaves the model of the last whole round.

    Args:
        C, kernel, gamma, degree, coef0, class_weight: As in scikit-learn's SVC. The kernel is
            "rbf", "linear", "poly", "laplacian", or a function of two matrices.
        budget: The most support vectors allowed; "auto" adds them until more stop helping.
        move_centres: Lets support vectors leave the training rows, so that far fewer are needed.
            It applies to "linear", and to "rbf" unless sparse data uses over 2,048 columns.
        probability: Calibrates `predict_proba`, on held-out rows, with one to five more fits.
        random_state: Seeds the sampling of rows.

    Attributes:
        support_vectors_: (m, n_features), sparse if the training rows were.
        dual_coef_: (1, m) for two classes, else (n_classes, m).
        intercept_: One for each row of `dual_coef_`.
        gamma_: The value that `gamma` came to.
        sharpness_: With `probability`, the factor on the scores before their softmax.
    """

    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        **KernelClassifier._rules,
        "C": [settings.POSITIVE],
        "budget": [settings.one_of("auto"), settings.COUNT],
        "move_centres": [settings.BOOLEAN],
        "probability": [settings.BOOLEAN],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        budget: int | str = "auto",
        move_centres: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.budget = budget
        self.move_centres = move_centres
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A row's weight multiplies its C; a weight of 0 leaves the row out."""
        X, labels, weights, _ = self._begin_fit(X, y, sample_weight)
        rng = self._new_rng()
        # NumPy and SciPy each bring a pool of BLAS threads, which spin while the other one works.
        # On these small products that makes two threads three times slower than one.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            self._train(X, labels, weights, rng)
        if self.probability:
            self.sharpness_ = self._calibrate(X, labels, weights, rng)
        return self

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Return (n, n_classes) probabilities. The largest in a row is the class of `predict`."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of `predict_proba`, also where that rounds to 0."""
        check_is_fitted(self)
        if not hasattr(self, "sharpness_"):
            raise AttributeError("probabilities need a finished fit with probability=True")
        return log_probabilities(self.decision_function(X), self.sharpness_)

    def _train(self, X: Matrix, labels: Array, weights: Array, rng: np.random.Generator) -> None:
        budget = None if isinstance(self.budget, str) else min(self.budget, len(labels))
        n_classes, costs, progress = len(self.classes_), self.C * weights, Progress()

        def adopt(vectors: Matrix, coef: Array, intercept: Array) -> None:
            # In one step, which Ctrl-C cannot split.
            self.__dict__.update(support_vectors_=vectors, dual_coef_=coef, intercept_=intercept)
            progress.report(f"{coef.shape[1]} support vectors")

        n_scores = count_scores(n_classes)
        affords_a_vector_per_score = budget is None or budget >= n_scores
        if self.kernel == "linear" and self.move_centres and affords_a_vector_per_score:
            identity = np.eye(n_scores)
            fit_linear(X, labels, costs, lambda vectors, bias: adopt(vectors, identity, bias))
            return
        space = space_for(X, self._kernel())
        rounds = grow(space, SquaredHinge(n_classes), labels, costs, budget, self.move_centres, rng)
        for centres, coef, _ in rounds:
            adopt(space.support_vectors(centres), coef[:, 1:].copy(), coef[:, 0].copy())

    def _calibrate(
        self, X: Matrix, labels: Array, weights: Array, rng: np.random.Generator
    ) -> float:
        fold_model = clone(self).set_params(
            gamma=self.gamma_, budget=self.dual_coef_.shape[1], class_weight=None, probability=False
        )
        rows, scores = [], []
        for held_out in held_out_folds(labels, rng):
            fold_model.fit(X[~held_out], labels[~held_out], weights[~held_out])
            rows.append(np.flatnonzero(held_out))
            scores.append(fold_model.decision_function(X[held_out]))
        if not rows:  # every class has just one row
            return 1.0
        scored = np.concatenate(rows)
        return fit_sharpness(np.concatenate(scores), labels[scored], weights[scored])
