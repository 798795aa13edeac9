"""CliqueSVR: regression on the budgeted solver."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from cliquekit.svm.budgeted.losses import EpsilonInsensitive
from cliquekit.svm.estimators import settings
from cliquekit.svm.estimators.budgeted_machine import BudgetedMachine
from cliquekit.svm.matrices import Array, robust_moments


class CliqueSVR(RegressorMixin, BudgetedMachine):  # type: ignore[misc]
    """Support vector regression with a budget: about SVR's accuracy from far fewer vectors.

    Parameters
    ----------
    C : float, default=1.0
        The cost of errors, as in scikit-learn's SVR.
    epsilon : float, default=0.1
        Errors up to about this size cost nothing. It and C are in the target's units, as in SVR.
    kernel, gamma, degree, coef0, budget, move_centres, random_state
        As in `CliqueSVC`, and with its defaults.
    tol, max_iter, verbose, shrinking, cache_size, n_jobs
        Likewise.

    Attributes
    ----------
    support_vectors_, dual_coef_, intercept_, gamma_, n_features_in_, feature_names_in_
        As in `CliqueSVC` with two classes.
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
        **BudgetedMachine._rules,
        "C": [settings.POSITIVE],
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
        with self._threads():
            rows = self._weighted(*self._checked(X, y, sample_weight, y_numeric=True))
            # The same problem in other units, in which float32 and the loss's constants will do.
            middle, spread = robust_moments(y := rows.y.astype(np.float64))
            loss = EpsilonInsensitive(self.epsilon / spread, len(y))
            costs = self.C / spread * rows.weights
            self._fit_loss(rows._replace(y=(y - middle) / spread), loss, costs, spread, middle)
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
        return self._scores(X)
