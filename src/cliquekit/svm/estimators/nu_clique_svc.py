"""NuCliqueSVC: Brendel and Marujo's method, corrected. docs/svm-method.md derives it."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cliquekit.svm.estimators import settings
from cliquekit.svm.estimators.base import KernelClassifier, ProgressLog
from cliquekit.svm.kernels import DISTANCES, Kernel, check_finite
from cliquekit.svm.matrices import Array, Matrix

if TYPE_CHECKING:
    from cliquekit.solvers.simplex import Simplex

# Python gets control back, to report and to see Ctrl-C, after about this many array entries.
_SLICE_WORK = 2_000_000
_DIAGONAL_BLOCK = 128  # small, since a whole square is computed for its diagonal
_START_SIZE = 10  # as in the paper's experiments


class NuCliqueSVC(KernelClassifier):
    """The SVM as a balanced clique problem: Eq. 6 and Eq. 11 of Brendel and Marujo.

    It maximises a'Ha / 2 over masses a >= 0 that add up to `nu`, equally shared among the classes.
    Run to convergence it is the SVM with a squared hinge loss. For real work use `CliqueSVC`.

    Parameters
    ----------
    nu : float, default=0.1
        The total mass; not NuSVC's fraction. Only `tol / nu` matters.
    C : float, default=1.0
        The diagonal D is 1 / C. With `inf` there is none, as in the paper: a hard margin.
    tol : float, default=1e-5
        Stop when no two payoffs in a class differ by more. Larger gives fewer vectors.
    solver : {"smo", "dynamics"}, default="smo"
        Sequential minimal optimisation, or infection and immunization.
    init : {"random", "greedy"}, default="random"
        Start from random rows, or from pairs of near rows from different classes.
    distance : {"difference", "reciprocal", "ratio"}, default="difference"
        The paper's distance kernel. "difference" is v - K and "reciprocal" is 1 / (v + K), both
        of Eq. 7; "ratio" is d / (v + d), of Eq. 9.
    kernel, gamma, degree, coef0
        The K of Eq. 7, as in `CliqueSVC`, and with its defaults.
    metric : str or callable, default="euclidean"
        The d of Eq. 9: a function of two rows, or a name that scikit-learn's
        `pairwise_distances` takes without further arguments.
    v : float, default=1.0
        The constant of the distance kernels.
    cache_size : float, default=200
        Megabytes for rows of H.
    max_iter : int, default=1_000_000
        The most steps to take.
    class_weight : dict or "balanced", optional
        Multiplies C for each class, as in SVC.
    random_state : int, RandomState or None, default=0
        Seeds the start.

    Attributes
    ----------
    support_ : ndarray of shape (n_vectors,)
        The indices of the support vectors among the training rows.
    alpha_ : ndarray of shape (n_vectors,)
        Their masses.
    support_vectors_, dual_coef_, intercept_, gamma_
        As in `CliqueSVC`. Scores are scaled to put the margin at 1.
    n_iter_ : int
        The steps taken.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if the training rows were a DataFrame with names that are all strings.

    References
    ----------
    Brendel and Marujo, "Support Vector Machine As Graph Theory Problems".

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from cliquekit.svm import NuCliqueSVC
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> model = NuCliqueSVC(nu=0.5, C=10).fit(X, y)
    >>> round(float(model.alpha_.sum()), 6), model.score(X, y) > 0.98
    (0.5, True)
    """

    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        **KernelClassifier._rules,
        "nu": [settings.POSITIVE],
        "C": [settings.POSITIVE, settings.INFINITE],
        "tol": [settings.POSITIVE],
        "solver": [settings.one_of("smo", "dynamics")],
        "init": [settings.one_of("random", "greedy")],
        "distance": [settings.one_of(*DISTANCES)],
        "metric": [settings.instance_of(str, "a name"), settings.FUNCTION],
        "v": [settings.POSITIVE],
        "cache_size": [settings.POSITIVE],
        "max_iter": [settings.COUNT],
    }

    def __init__(
        self,
        *,
        nu: float = 0.1,
        C: float = 1.0,
        tol: float = 1e-5,
        solver: str = "smo",
        init: str = "random",
        distance: str = "difference",
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        metric: Any = "euclidean",
        v: float = 1.0,
        cache_size: float = 200,
        max_iter: int = 1_000_000,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.nu = nu
        self.C = C
        self.tol = tol
        self.solver = solver
        self.init = init
        self.distance = distance
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.metric = metric
        self.v = v
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.class_weight = class_weight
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
        self : NuCliqueSVC
            The fitted estimator.

        Raises
        ------
        ValueError
            If a setting or the data is invalid, or fewer than two classes have any weight.

        Warns
        -----
        ConvergenceWarning
            If it stops at `max_iter`.

        Examples
        --------
        >>> from cliquekit.svm import NuCliqueSVC
        >>> X, y = [[0], [1], [4], [5]], ["low", "low", "high", "high"]
        >>> NuCliqueSVC().fit(X, y, sample_weight=[1, 2, 2, 1]).score(X, y)
        1.0
        """
        from cliquekit.solvers.simplex import Simplex  # predicting should not wait for Numba

        X, labels, weights, kept_rows = self._prepare_labelled_rows(X, y, sample_weight)
        n_classes, kernel = len(self.classes_), self._build_kernel()
        diagonal = -check_finite(_compute_kernel_diagonal(kernel, X)) - 1 / (self.C * weights)
        # The paper's -1 between classes, in Eq. 11, would put all the mass on one class.
        affinity = np.where(np.eye(n_classes, dtype=bool), 1, -1 / (n_classes - 1))
        similarity = kernel.bind_vectors(X)

        def compute_payoffs(row: int) -> Array:
            payoffs = -check_finite(similarity(X[row : row + 1])[0]) * affinity[labels[row], labels]
            payoffs[row] = diagonal[row]
            return np.asarray(payoffs)

        use_smo, cache_bytes = self.solver == "smo", self.cache_size * 1e6
        simplex = Simplex(
            compute_payoffs, diagonal, labels, use_smo=use_smo, cache_bytes=cache_bytes
        )
        rng = self._make_rng()
        if self.init == "greedy":
            rows = _choose_greedy_start(labels, simplex.fetch_row, diagonal, affinity, rng)
        else:
            rows = _choose_random_start(labels, rng)
        n_rows_in_class = np.bincount(labels[rows])[labels[rows]]
        simplex.restart(rows, self.nu / n_classes / n_rows_in_class, self.tol)
        self._run_solver(simplex)

        support = np.flatnonzero(simplex.mass)
        self.n_iter_, self.support_ = int(simplex.status.step), kept_rows[support]
        self.alpha_ = simplex.mass[support]
        self._set_coefficients(affinity, labels[support], simplex.payoff[support])
        self.support_vectors_ = X[support].astype(np.float64)
        return self

    def _run_solver(self, simplex: "Simplex") -> None:
        """Take steps until the masses converge. Warn if `max_iter` ends them first."""
        progress, status = ProgressLog(), simplex.status
        steps_per_slice = 1 + _SLICE_WORK // len(simplex.mass)
        while not status.has_converged and status.step < self.max_iter:
            simplex.advance(min(steps_per_slice, self.max_iter - status.step))
            progress.report(f"{status.step:,} steps")
        if not status.has_converged:
            message = f"stopped at max_iter={self.max_iter}. Raise that or tol, or lower C"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _set_coefficients(self, affinity: Array, labels: Array, payoffs: Array) -> None:
        """Set `dual_coef_` and `intercept_` from the support vectors' labels and payoffs.

        A class's score is minus its payoff, less the mean of that over its support vectors. The
        scores are then scaled and shifted to put the margin at 1.
        """
        means = -np.bincount(labels, self.alpha_ * payoffs) / np.bincount(labels, self.alpha_)
        margin = means.mean() if means.mean() > 0 else 1.0  # it is 0 if hard classes overlap
        coef, intercept = affinity[:, labels] * self.alpha_ / margin, 1 - means / margin
        if len(self.classes_) == 2:
            coef, intercept = coef[1:], np.diff(intercept) / 2
        self.dual_coef_, self.intercept_ = coef, intercept

    def _build_kernel(self) -> Kernel:
        return Kernel(
            self.kernel, self.gamma_, self.degree, self.coef0, self.distance, self.metric, self.v
        )


def _compute_kernel_diagonal(kernel: Kernel, X: Matrix) -> Array:
    if kernel.distance == "ratio" or kernel.name in ("rbf", "laplacian"):  # the same for every row
        return np.full(X.shape[0], kernel.bind_vectors(X[:1])(X[:1])[0, 0])
    pieces = (X[start : start + _DIAGONAL_BLOCK] for start in range(0, X.shape[0], _DIAGONAL_BLOCK))
    return np.concatenate([kernel.bind_vectors(piece)(piece).diagonal() for piece in pieces])


def _choose_random_start(labels: Array, rng: np.random.Generator) -> Array:
    """Return random rows to hold all the mass at first, with some from every class."""
    members = _list_rows_by_class(labels)
    count = max(1, _START_SIZE // len(members))
    return np.concatenate([rng.permutation(rows)[:count] for rows in members])


def _choose_greedy_start(
    labels: Array,
    fetch_payoffs: Callable[[int], Array],
    diagonal: Array,
    affinity: Array,
    rng: np.random.Generator,
) -> Array:
    """Return pairs of near rows of different classes, far from the other pairs (Section III-B).

    Each class in turn gives its row that is farthest from all the chosen ones. That row's nearest
    neighbour in another class, and the neighbour's nearest row of the first, are the next pair.
    """

    def compute_distances(row: int) -> Array:
        """Return the squared distances from `row` to all rows, in the kernel's feature space."""
        return np.asarray(
            2 * fetch_payoffs(row) / affinity[labels[row], labels] - diagonal - diagonal[row]
        )

    members = _list_rows_by_class(labels)
    to_chosen = rng.random(len(labels))
    chosen: list[int] = []
    for turn in range(max(_START_SIZE // 2, len(members))):
        own = members[turn % len(members)]
        others = np.flatnonzero(labels != turn % len(members))
        seed = own[to_chosen[own].argmax()]
        neighbour = others[compute_distances(seed)[others].argmin()]
        from_neighbour = compute_distances(neighbour)
        to_chosen = np.minimum(to_chosen, from_neighbour) if chosen else from_neighbour
        chosen += [neighbour, own[from_neighbour[own].argmin()]]
    return np.unique(chosen)


def _list_rows_by_class(labels: Array) -> list[Array]:
    return [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
