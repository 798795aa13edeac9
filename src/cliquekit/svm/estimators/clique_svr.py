"""CliqueSVR: regression on the budgeted solver."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from cliquekit.svm.budgeted.losses import EpsilonInsensitive
from cliquekit.svm.estimators import settings
from cliquekit.svm.estimators.kernel_learning import SupervisedMachine
from cliquekit.svm.matrices import Array, estimate_median_and_spread

# With gamma="learn", the loss is a square for errors of up to so many spreads of the target. The
# model then predicts the mean, where SVR's loss would predict the median.
_QUADRATIC_WIDTH = 2.0


class CliqueSVR(RegressorMixin, SupervisedMachine):  # type: ignore[misc]
    """Support vector regression with a budget: about SVR's accuracy from far fewer vectors.

    Parameters
    ----------
    C : float, default=1.0
        The cost of errors, as in scikit-learn's SVR.
    epsilon : float, default=0.1
        Errors up to about this size cost nothing. It and C are in the target's units, as in SVR.
    kernel, gamma, degree, coef0, budget, move_centres, random_state
        As in `CliqueSVC`, and with its defaults.
    tol, max_iter, verbose, shrinking, cache_size, n_jobs, learn_C, search
        Likewise.

    Attributes
    ----------
    support_vectors_, dual_coef_, intercept_, gamma_, n_features_in_, feature_names_in_
        As in `CliqueSVC` with two classes.
    feature_scales_, C_
        Likewise, with `gamma="learn"`.
    n_iter_ : int
        The rounds.

    Examples
    --------
    >>> import numpy as np
    >>> from cliquekit.svm import CliqueSVR
    >>> X = np.linspace(0, 6, 1000)[:, None]
    >>> model = CliqueSVR(budget=6).fit(X, np.sin(X[:, 0]))
    >>> model.score(X, np.sin(X[:, 0])) > 0.99
    True
    """

    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        **SupervisedMachine._rules,
        "epsilon": [settings.NOT_NEGATIVE],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        budget: int | str = "auto",
        move_centres: bool = True,
        random_state: Any = 0,
        tol: float = 1e-3,
        max_iter: int = -1,
        verbose: bool | int = False,
        shrinking: bool = True,
        cache_size: float = 200,
        n_jobs: int | None = None,
        learn_C: bool | str = "auto",
        search: str = "quick",
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.budget = budget
        self.move_centres = move_centres
        self.random_state = random_state
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.learn_C = learn_C
        self.search = search

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on rows with a numeric target.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The training rows. Scale their features first, as for SVR.
        y : array of shape (n_rows,)
            The target. The default C and epsilon suit a spread of about 1, as in SVR.
        sample_weight : array of shape (n_rows,) or float, optional
            A row's weight multiplies its C; a weight of 0 leaves the row out.

        Returns
        -------
        self : CliqueSVR
            The fitted estimator.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVR
        >>> CliqueSVR(C=100).fit([[0], [1], [2]], [0, 1, 4]).score([[0], [2]], [0, 4]) > 0.99
        True
        """
        with self._use_threads():
            rows = self._prepare_rows(
                *self._reset_and_validate(X, y, sample_weight, y_numeric=True)
            )
            # Standardise the target, because float32 and the loss's constants suit a spread of 1.
            # Scaling C and epsilon with it keeps the problem the same.
            median, spread = estimate_median_and_spread(y := rows.y.astype(np.float64))
            rows, epsilon = rows._replace(y=(y - median) / spread), self.epsilon / spread
            if self.gamma == "learn":
                loss = EpsilonInsensitive(epsilon, len(y), _QUADRATIC_WIDTH)
                self._learn_kernel(rows, loss, spread)
                self._fit_with_learnt_kernel(rows, loss, spread, median)
            else:
                loss = EpsilonInsensitive(epsilon, len(y))
                self._fit_loss(rows, loss, self.C / spread * rows.weights, spread, median)
        return self

    def predict(self, X: Any) -> Array:
        """Estimate the target of each row.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        y : ndarray of shape (n_rows,)
            In the units of training.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVR
        >>> CliqueSVR(C=100).fit([[0], [1], [2]], [0, 1, 4]).predict([[2]]).round().tolist()
        [4.0]
        """
        return self._validate_and_score(X)
