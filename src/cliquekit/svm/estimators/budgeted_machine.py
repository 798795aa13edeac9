"""The base class of the estimators with a budget, and the runner that stores their models."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from numbers import Integral
from typing import ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from cliquekit.svm.budgeted.growth import SolverOptions, grow_model
from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.budgeted.objective import Model
from cliquekit.svm.budgeted.spaces import Space, build_space
from cliquekit.svm.estimators import linear, settings
from cliquekit.svm.estimators.base import KernelMachine, ProgressLog, TrainingRows
from cliquekit.svm.matrices import Array, Matrix
from cliquekit.svm.threads import use_threads


class BudgetedMachine(KernelMachine):
    """Base of the estimators that limit their number of support vectors."""

    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        **KernelMachine._rules,
        "budget": [settings.one_of("auto"), settings.COUNT],
        "move_centres": [settings.BOOLEAN],
        "tol": [settings.POSITIVE],
        "max_iter": [settings.COUNT, settings.UNLIMITED],
        "verbose": [settings.BOOLEAN, settings.instance_of(Integral, "a whole number")],
        "shrinking": [settings.BOOLEAN],
        "cache_size": [settings.POSITIVE],
        "n_jobs": [settings.JOBS, settings.NONE],
    }

    tol: float
    max_iter: int
    verbose: bool | int

    @property
    def coef_(self) -> Matrix:
        """Each feature's weight in each score, for the linear kernel only.

        Returns
        -------
        coef : ndarray or sparse matrix of shape (n_scores, n_features)
            Sparse if the training rows were.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> CliqueSVC(kernel="linear").fit([[0, 1], [1, 1], [4, 1]], [0, 0, 1]).coef_.shape
        (1, 2)
        """
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with a linear kernel")
        check_is_fitted(self)
        vectors = self.support_vectors_
        is_dense = isinstance(vectors, np.ndarray)
        return (self.dual_coef_ if is_dense else type(vectors)(self.dual_coef_)) @ vectors

    @property
    def support_(self) -> Array:
        """Which training rows the support vectors are, if none has moved.

        Returns
        -------
        indices : ndarray of shape (n_vectors,)
            In the order of `support_vectors_`.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> sorted(CliqueSVC(move_centres=False).fit([[0], [4]], [0, 1]).support_.tolist())
        [0, 1]
        """
        check_is_fitted(self)
        if "support_" not in vars(self):
            raise AttributeError("support_ needs a new fit, with move_centres=False")
        return np.asarray(vars(self)["support_"])

    @property
    def n_support_(self) -> Array:
        """The number of support vectors, for a classifier by the class that each favours most.

        Returns
        -------
        counts : ndarray of shape (n_classes,), or (1,)
            They add up to the number of `support_vectors_`.

        Examples
        --------
        >>> from cliquekit.svm import CliqueSVC
        >>> CliqueSVC(budget=2).fit([[0], [1], [4], [5]], [0, 0, 1, 1]).n_support_.tolist()
        [1, 1]
        """
        check_is_fitted(self)
        coef, n_classes = self.dual_coef_, len(getattr(self, "classes_", [0]))
        by_class = np.vstack([-coef, coef]) if n_classes == 2 else coef
        return np.bincount(by_class.argmax(axis=0), minlength=n_classes).astype(np.int32)

    def _use_threads(self) -> AbstractContextManager[None]:
        settings.check("n_jobs", self.n_jobs, self._rules["n_jobs"])
        return use_threads(self.n_jobs)

    def _build_solver_options(self, rows: TrainingRows) -> SolverOptions:
        budget = None if isinstance(self.budget, str) else min(self.budget, len(rows.y))
        return SolverOptions(budget, self.move_centres, self.tol)

    def _can_use_linear_solver(self, n_scores: int) -> bool:
        """Say whether the kernel is linear, and the settings allow one moved vector per score."""
        is_affordable = isinstance(self.budget, str) or self.budget >= n_scores
        return bool(self.kernel == "linear" and self.move_centres and is_affordable)

    def _fit_loss(
        self, rows: TrainingRows, loss: Loss, costs: Array, factor: float = 1, shift: float = 0
    ) -> None:
        """Fit one score to `loss`. The stored model gives it times `factor`, plus `shift`."""
        runner = SolverRunner(self, rows, factor, shift)
        if self._can_use_linear_solver(1):
            runner.run_linear(linear.build_objective(loss, rows.y, costs))
        else:
            rng, options = self._make_rng(), self._build_solver_options(rows)
            runner.run(lambda space: grow_model(space, loss, rows.y, costs, options, rng))


class SolverRunner:
    """Runs a solver, and stores each round's model in the estimator.

    One update stores all the attributes, so Ctrl-C never leaves a mix of two rounds. The stored
    scores are the solver's times `factor`, plus `shift`.
    """

    def __init__(
        self, machine: BudgetedMachine, rows: TrainingRows, factor: float = 1, shift: float = 0
    ) -> None:
        self._machine, self._rows, self._factor, self._shift = machine, rows, factor, shift
        self._progress, self._n_rounds = ProgressLog(verbose=bool(machine.verbose)), 0

    def run(self, solver: Callable[[Space], Iterator[Model]]) -> None:
        """Store each model that `solver` yields, for at most `max_iter` rounds."""
        X, indices = self._rows.X, self._rows.indices
        space = build_space(X, self._machine._build_kernel())
        for centres, coef, _, origins in solver(space):
            if (origins >= 0).all():
                vectors, support = X[origins].astype(np.float64), indices[origins]
            else:
                vectors, support = space.to_support_vectors(centres), None
            self._store_model(vectors, coef[:, 1:], coef[:, 0], support)
            if self._n_rounds == self._machine.max_iter:
                self._warn_of_max_iter()
                return

    def run_linear(self, objective: linear.Objective) -> None:
        """Minimise `objective` with the linear solver, and store the model after each step."""

        def store(vectors: Matrix, intercept: Array) -> None:
            self._store_model(vectors, np.eye(len(intercept)), intercept, None)

        machine = self._machine
        if not linear.fit_linear(self._rows.X, objective, machine.tol, machine.max_iter, store):
            self._warn_of_max_iter()

    def _store_model(
        self, vectors: Matrix, coef: Array, intercept: Array, support: Array | None
    ) -> None:
        self._n_rounds += 1
        attributes = {
            "support_vectors_": vectors,
            "dual_coef_": self._factor * coef,
            "intercept_": self._factor * intercept + self._shift,
            # As in scikit-learn, a classifier has an array.
            "n_iter_": np.full(len(coef), self._n_rounds)
            if hasattr(self._machine, "classes_")
            else self._n_rounds,
        }
        self._machine.__dict__.pop("support_", None)
        self._machine.__dict__.update(
            attributes | ({} if support is None else {"support_": support})
        )
        self._progress.report(f"{coef.shape[1]} support vectors")

    def _warn_of_max_iter(self) -> None:
        message = f"training stopped early, at max_iter={self._machine.max_iter}"
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
