"""CliqueOneClassSVM: outlier detection on the budgeted solver."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from cliquekit.svm.budgeted.losses import OneClass
from cliquekit.svm.estimators import settings
from cliquekit.svm.estimators.base import TrainingRows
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
        with self._use_threads():
            rows = self._prepare_rows(*self._reset_and_validate(X, None, sample_weight))
            order, total = self._make_rng().permutation(len(rows.y)), rows.weights.sum()
            # Scaled so that the dual weights add up to 1, and scores are mean kernel values.
            loss = OneClass(_ROUNDING * self._estimate_score_spread(rows, order[:_SAMPLED_ROWS]))
            try:
                self._fit_loss(rows, loss, rows.weights / (self.nu * total), self.nu * total)
            finally:  # a model that Ctrl-C leaves needs its offset too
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
        return self._validate_and_score(X)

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
        return np.asarray(self._validate_and_score(X) + self.offset_)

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
        return np.where(self._validate_and_score(X) < 0, -1, 1)

    def _estimate_score_spread(self, rows: TrainingRows, indices: Array) -> float:
        """Estimate the scores' standard deviation, from the rows at `indices`.

        It uses the rows' mean kernel values, which are the scores at nu = 1.
        """
        values = check_finite(self._build_kernel().bind_vectors(rows.X[indices])(rows.X[indices]))
        own = values.diagonal()
        means = (values.sum(axis=1) - own) / len(indices)
        return float(max(means.std(), np.abs(own).mean() / len(rows.y) / 10)) or 1.0

    def _set_offset(self, rows: TrainingRows, indices: Array) -> None:
        """Set the intercept so that `contamination`, or else `nu`, of the rows are outliers.

        The rounded loss alone would leave more than `nu` of them outside.
        """
        scores, share = (
            self._compute_scores(rows.X[indices])[:, 0] + self.offset_,
            self.contamination or self.nu,
        )
        quantile = min(share + 1e-9, 1)  # so that the threshold is the first row that is no outlier
        threshold = np.quantile(
            scores, quantile, weights=rows.weights[indices], method="inverted_cdf"
        )
        # Put the offset half way to the next lower score. Otherwise rounding errors would decide
        # whether that row and its copies are outliers.
        noise = _NOISE * np.abs(scores).max()
        lower = scores[scores < threshold - noise]
        offset = (threshold + lower.max()) / 2 if len(lower) else threshold - noise
        # A row far from all others scores 0, and must be an outlier.
        if self.kernel in ("rbf", "laplacian"):
            offset = max(offset, noise)
        self.intercept_ = np.array([-offset])
