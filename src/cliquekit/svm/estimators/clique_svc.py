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

    Parameters
    ----------
    C : float, default=1.0
        The cost of errors, as in scikit-learn's SVC.
    kernel : {"rbf", "linear", "poly", "laplacian"} or callable, default="rbf"
        A function takes two matrices, and gives a value for each pair of their rows.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient, as in SVC.
    degree : int, default=3
        The degree of "poly", as in SVC.
    coef0 : float, default=0.0
        The constant term of "poly", as in SVC.
    budget : int or "auto", default="auto"
        The most support vectors allowed; "auto" adds them until more stop helping.
    move_centres : bool, default=True
        Lets support vectors leave the training rows, so that far fewer are needed.
        It applies to "linear", and to "rbf" unless sparse data uses over 2,048 columns.
    class_weight : dict or "balanced", optional
        Multiplies C for each class, as in SVC.
    probability : bool, default=False
        Calibrates `predict_proba`, on held-out rows, with one to five more fits.
    random_state : int, RandomState or None, default=0
        Seeds the sampling of rows.

    Attributes
    ----------
    support_vectors_ : ndarray or sparse matrix of shape (n_vectors, n_features)
        Sparse if the training rows were.
    dual_coef_ : ndarray of shape (1, n_vectors) for two classes, else (n_classes, n_vectors)
        The weight of each support vector in each score.
    intercept_ : ndarray
        One for each row of `dual_coef_`.
    gamma_ : float
        The value that `gamma` came to.
    sharpness_ : float
        With `probability`, the factor on the scores before their softmax.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if the training rows were a DataFrame with names that are all strings.

    References
    ----------
    Keerthi, Chapelle and DeCoste, "Building Support Vector Machines with Reduced Classifier
    Complexity", JMLR 2006.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from cliquekit.svm import CliqueSVC
    >>> X, y = make_moons(1000, noise=0.1, random_state=0)
    >>> model = CliqueSVC(budget=10).fit(X, y)
    >>> len(model.support_vectors_), model.score(X, y) > 0.98
    (10, True)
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
        """Train on labelled rows.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The training rows. Scale their features first, as for SVC.
        y : array of shape (n_rows,)
            The labels, of two or more classes.
        sample_weight : array of shape (n_rows,) or float, optional
            A row's weight multiplies its C; a weight of 0 leaves the row out.

        Returns
        -------
        self : CliqueSVC
            The fitted estimator.

        Raises
        ------
        ValueError
            If a setting or the data is invalid, or fewer than two classes have any weight.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> X, y = [[0], [1], [4], [5]], ["low", "low", "high", "high"]
        >>> CliqueSVC().fit(X, y, sample_weight=[1, 2, 2, 1]).score(X, y)
        1.0
        """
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
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. The largest in a row is the class of `predict`.

        Raises
        ------
        AttributeError
            Without a finished fit with `probability=True`.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> X, y = [[0], [1], [4], [5]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = CliqueSVC(probability=True).fit(X, y)
        >>> model.classes_.tolist(), model.predict_proba([[0.5]]).round().tolist()
        (['high', 'low'], [[0.0, 1.0]])
        """
        return np.asarray(np.exp(self.predict_log_proba(X)))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """Give the logarithms of `predict_proba`, also where that rounds to 0.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        log_probabilities : ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.

        Raises
        ------
        AttributeError
            Without a finished fit with `probability=True`.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> X, y = [[0], [1], [4], [5]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = CliqueSVC(probability=True).fit(X, y)
        >>> model.classes_[model.predict_log_proba([[0.5], [4.5]]).argmax(axis=1)].tolist()
        ['low', 'high']
        """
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
