"""CliqueSVC: classification on the budgeted solver."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cliquekit._io.errors import InputError
from cliquekit.svm.budgeted.growth import grow_many_class_model, grow_model
from cliquekit.svm.budgeted.losses import SquaredHinge
from cliquekit.svm.copies import find_originals
from cliquekit.svm.estimators import linear, settings
from cliquekit.svm.estimators.base import KernelClassifier, TrainingRows, count_scores
from cliquekit.svm.estimators.budgeted_machine import SolverRunner
from cliquekit.svm.estimators.calibration import compute_log_probabilities, fit_sharpness
from cliquekit.svm.estimators.cross_validation import split_into_folds
from cliquekit.svm.estimators.kernel_learning import SupervisedMachine
from cliquekit.svm.matrices import Array

# Up to this many classes, on the automatic and on a given budget, each score is fitted apart. That
# is slower, but it can move the centres, so a small budget gives a better model.
MAX_CLASSES_APART, _MAX_APART_ON_A_BUDGET = 4, 64
_UNSET_PROBABILITY = "deprecated"  # what `SVC().get_params()` gives for `probability`


def _check_has_probabilities(model: "CliqueSVC") -> bool:
    if not model._should_calibrate():
        raise AttributeError("probabilities need a fit with probability=True")
    return True


class CliqueSVC(KernelClassifier, SupervisedMachine):
    """A kernel SVM with a budget of support vectors: about SVC's accuracy from far fewer.

    Long fits log their progress at level INFO. Ctrl-C leaves the model of the last whole round.

    Parameters
    ----------
    C : float, default=1.0
        The cost of errors, as in scikit-learn's SVC.
    kernel : {"rbf", "linear", "poly", "laplacian"} or callable, default="rbf"
        A function takes two matrices, and gives a value for each pair of their rows.
    gamma : {"scale", "auto", "learn"} or float, default="scale"
        The kernel's coefficient, as in SVC. "learn" instead learns a scale for each feature, and
        C, from held-out rows. It needs the kernel "rbf", and suits tables with unlike columns.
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
    tol : float, default=1e-3
        A smaller one fits the coefficients more exactly.
    max_iter : int, default=-1
        The most rounds; -1 for no limit. For the linear kernel, steps of L-BFGS; -1 for 1,000.
    verbose : bool or int, default=False
        Prints a line after each round.
    shrinking, cache_size
        Accepted as in scikit-learn. They only tune LIBSVM's speed, and have no effect here.
    n_jobs : int, optional
        Threads for `fit` and `predict`; -1 for one on each core. The model does not depend on it.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        There is one score for each class, so "ovo" is refused with more than two.
    break_ties : bool, default=False
        Accepted as in SVC. The largest score always wins.
    learn_C : bool or "auto", default="auto"
        Whether `gamma="learn"` chooses C too. "auto" does so unless you change C from 1.
    search : {"quick", "thorough"}, default="quick"
        With `gamma="learn"`, "thorough" takes more steps and allows more support vectors.

    Attributes
    ----------
    support_vectors_ : ndarray or sparse matrix of shape (n_vectors, n_features)
        Sparse if the training rows were.
    dual_coef_ : ndarray of shape (1, n_vectors) for two classes, else (n_classes, n_vectors)
        The weight of each support vector in each score.
    intercept_ : ndarray
        One for each row of `dual_coef_`.
    n_iter_ : ndarray
        The rounds, for each row of `dual_coef_`.
    gamma_ : float
        The value that `gamma` came to; 1 for "learn".
    feature_scales_ : ndarray of shape (n_features,)
        With `gamma="learn"`, the kernel is `exp(-sum((feature_scales_ * (x - z)) ** 2))`.
    C_ : float
        With `gamma="learn"`, the cost of errors that the fit used.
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
        **SupervisedMachine._rules,
        "probability": [settings.BOOLEAN, settings.one_of(_UNSET_PROBABILITY)],
        "decision_function_shape": [settings.one_of("ovr", "ovo")],
        "break_ties": [settings.BOOLEAN],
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
        tol: float = 1e-3,
        max_iter: int = -1,
        verbose: bool | int = False,
        shrinking: bool = True,
        cache_size: float = 200,
        n_jobs: int | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        learn_C: bool | str = "auto",
        search: str = "quick",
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
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.learn_C = learn_C
        self.search = search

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
        with self._use_threads():
            rows, rng = self._prepare_labelled_rows(X, y, sample_weight), self._make_rng()
            n_classes = len(self.classes_)
            if self.decision_function_shape == "ovo" and n_classes > 2:
                raise InputError(
                    "decision_function_shape='ovo' needs a model for each two classes, and this "
                    "has one score for each class. Use 'ovr', and subtract two scores"
                )
            is_auto = isinstance(self.budget, str)
            together = n_classes > (MAX_CLASSES_APART if is_auto else _MAX_APART_ON_A_BUDGET)
            if self.gamma == "learn":
                self._learn_kernel(rows, SquaredHinge(n_classes))
            self._train(rows, rng, together=together)
            if self._should_calibrate():
                self.sharpness_ = self._calibrate(rows, rng, together=together)
        return self

    @available_if(_check_has_probabilities)  # type: ignore[untyped-decorator]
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

    @available_if(_check_has_probabilities)  # type: ignore[untyped-decorator]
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
        return compute_log_probabilities(self.decision_function(X), self.sharpness_)

    def _should_calibrate(self) -> bool:
        return bool(self.probability) and self.probability != _UNSET_PROBABILITY  # type: ignore[comparison-overlap]

    def _train(self, rows: TrainingRows, rng: np.random.Generator, *, together: bool) -> None:
        """Run the solver that suits the kernel. With `together`, fit all classes at once."""
        n_classes, costs, options = (
            len(self.classes_),
            self.C * rows.weights,
            self._build_solver_options(rows),
        )
        runner = SolverRunner(self, rows)
        if self.gamma == "learn":
            self._fit_with_learnt_kernel(
                rows, SquaredHinge(n_classes, together=n_classes > MAX_CLASSES_APART)
            )
        elif self._can_use_linear_solver(count_scores(n_classes)):
            runner.run_linear(linear.build_crammer_singer_objective(rows.y, costs))
        elif together:
            runner.run(lambda space: grow_many_class_model(space, rows.y, costs, options, rng))
        else:
            loss = SquaredHinge(n_classes)
            runner.run(lambda space: grow_model(space, loss, rows.y, costs, options, rng))

    def _calibrate(self, rows: TrainingRows, rng: np.random.Generator, *, together: bool) -> float:
        """Return the sharpness, fitted to held-out scores from models trained on the folds."""
        X, labels, weights, _ = rows
        fold_model = clone(self).set_params(
            budget=self.dual_coef_.shape[1], class_weight=None, verbose=False
        )
        kernel_attributes = ("feature_scales_", "C_") if self.gamma == "learn" else ("gamma_",)
        fold_indices, scores = [], []
        for is_held_out in split_into_folds(labels, find_originals(rows.X, labels), rng):
            fold = fold_model._prepare_labelled_rows(
                X[~is_held_out], labels[~is_held_out], weights[~is_held_out]
            )
            vars(fold_model).update({name: getattr(self, name) for name in kernel_attributes})
            fold_model._train(fold, fold_model._make_rng(), together=together)
            fold_indices.append(np.flatnonzero(is_held_out))
            scores.append(fold_model.decision_function(X[is_held_out]))
        if not fold_indices:  # every class has just one row
            return 1.0
        indices = np.concatenate(fold_indices)
        return fit_sharpness(np.concatenate(scores), labels[indices], weights[indices])
