"""CliqueOneClassSVM: outlier detection on the budgeted solver."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from cliquekit.svm.budgeted.losses import OneClass
from cliquekit.svm.estimators import settings
from cliquekit.svm.estimators.base import Rows
from cliquekit.svm.estimators.budgeted_machine import BudgetedMachine
from cliquekit.svm.kernels import check_finite
from cliquekit.svm.matrices import Array

_SAMPLED_ROWS = 256
_ROUNDING = 0.03  # of the hinge's corner, as a share of the scores' spread
_MAX_RANKED_ROWS = 100_000
_NOISE = 1e-6  # in a score, as a share of the largest, from rows in float32


class CliqueOneClassSVM(OutlierMixin, BudgetedMachine):  # type: ignore[misc]
    """Outlier detection with a budget: about OneClassSVM's ranking from far fewer vectors.

    Parameters
    ----------
    nu : float, default=0.5
        The share of the training rows that count as outliers, as in scikit-learn's OneClassSVM.
    contamination : float, optional
        Another share to call outliers, which moves only the offset. A large `nu` often ranks
        rows better than a small one, since it heeds more of them.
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

    References
    ----------
    Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, "Estimating the Support of a
    High-Dimensional Distribution", Neural Computation 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from cliquekit.svm import CliqueOneClassSVM
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> CliqueOneClassSVM(nu=0.1).fit(X).predict([[0, 0], [4, 4]]).tolist()
    [1, -1]
    """

    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        **BudgetedMachine._rules,
        "nu": [settings.SHARE],
        "contamination": [settings.SHARE, settings.NONE],
    }

    def __init__(
        self,
        *,
        nu: float = 0.5,
        contamination: float | None = None,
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
        self.nu = nu
        self.contamination = contamination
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

    @property
    def offset_(self) -> Array:
        """What `decision_function` subtracts from `score_samples`.

        Returns
        -------
        offset : ndarray of shape (1,)
            Minus `intercept_`.

        Examples
        --------
        >>> from cliquekit.svm import CliqueOneClassSVM
        >>> CliqueOneClassSVM().fit([[0], [1], [2], [3], [4]]).offset_.shape
        (1,)
        """
        return -self.intercept_

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn where most rows lie.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The training rows. Scale their features first, as for OneClassSVM.
        y : None
            Ignored.
        sample_weight : array of shape (n_rows,) or float, optional
            How much each row counts; a weight of 0 leaves the row out.

        Returns
        -------
        self : CliqueOneClassSVM
            The fitted estimator.

        Examples
        --------
        >>> from cliquekit.svm import CliqueOneClassSVM
        >>> CliqueOneClassSVM(nu=0.2).fit([[0], [1], [2], [3], [4]]).predict([[9]]).tolist()
        [-1]
        """
        with self._threads():
            rows = self._weighted(*self._checked(X, None, sample_weight))
            order, total = self._new_rng().permutation(len(rows.y)), rows.weights.sum()
            # Scaled so that the dual weights add up to 1, and scores are mean kernel values.
            loss = OneClass(_ROUNDING * self._spread(rows, order[:_SAMPLED_ROWS]))
            try:
                self._fit_loss(rows, loss, rows.weights / (self.nu * total), self.nu * total)
            finally:  # Ctrl-C leaves a model too
                if self.__sklearn_is_fitted__():
                    self._set_offset(rows, np.sort(order[:_MAX_RANKED_ROWS]))
        return self

    def decision_function(self, X: Any) -> Array:
        """Score each row.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        scores : ndarray of shape (n_rows,)
            Negative for an outlier.

        Examples
        --------
        >>> from cliquekit.svm import CliqueOneClassSVM
        >>> model = CliqueOneClassSVM().fit([[0], [1], [2], [3], [4]])
        >>> (model.decision_function([[2], [9]]) < 0).tolist()
        [False, True]
        """
        return self._scores(X)

    def score_samples(self, X: Any) -> Array:
        """Score each row, without the offset.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        scores : ndarray of shape (n_rows,)
            The lower, the less like the training rows.

        Examples
        --------
        >>> from cliquekit.svm import CliqueOneClassSVM
        >>> model = CliqueOneClassSVM().fit([[0], [1], [2], [3], [4]])
        >>> int(model.score_samples([[2], [9]]).argmin())
        1
        """
        return np.asarray(self._scores(X) + self.offset_)

    def predict(self, X: Any) -> Array:
        """Say which rows are outliers.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            The rows, with the features of training.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
            -1 for an outlier, else 1.

        Examples
        --------
        >>> from cliquekit.svm import CliqueOneClassSVM
        >>> model = CliqueOneClassSVM().fit([[0], [1], [2], [3], [4]])
        >>> model.predict([[2], [9]]).tolist()
        [1, -1]
        """
        return np.where(self._scores(X) < 0, -1, 1)

    def _spread(self, rows: Rows, some: Array) -> float:
        """That of the rows' mean kernel values, which is the scores' at nu = 1."""
        values = check_finite(self._kernel().bind_vectors(rows.X[some])(rows.X[some]))
        own = values.diagonal()
        means = (values.sum(axis=1) - own) / len(some)
        return float(max(means.std(), np.abs(own).mean() / len(rows.y) / 10)) or 1.0

    def _set_offset(self, rows: Rows, some: Array) -> None:
        """The rounded loss leaves more than `nu` of the rows outside. A quantile does not."""
        scores, share = self._sums(rows.X[some])[:, 0] + self.offset_, self.contamination or self.nu
        past = min(share + 1e-9, 1)  # so that the edge is the first row that is no outlier
        edge = np.quantile(scores, past, weights=rows.weights[some], method="inverted_cdf")
        # Half way to the next lower score, or rounding would decide for that row and its copies.
        noise = _NOISE * np.abs(scores).max()
        lower = scores[scores < edge - noise]
        offset = (edge + lower.max()) / 2 if len(lower) else edge - noise
        if self.kernel in ("rbf", "laplacian"):  # a row far from all others scores 0
            offset = max(offset, noise)
        self.intercept_ = np.array([-offset])
