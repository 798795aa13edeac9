"""The base class of CliqueSVC and CliqueSVR, which runs the solver for `gamma="learn"`."""

from typing import ClassVar

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.svm.budgeted.growth import build_problem
from cliquekit.svm.budgeted.losses import Loss
from cliquekit.svm.budgeted.objective import Model, Problem
from cliquekit.svm.budgeted.sampling import draw_sample
from cliquekit.svm.copies import find_originals
from cliquekit.svm.estimators import settings
from cliquekit.svm.estimators.base import TrainingRows
from cliquekit.svm.estimators.budgeted_machine import BudgetedMachine, SolverRunner
from cliquekit.svm.learnt.centres import place_centres
from cliquekit.svm.learnt.least_squares import SquaredError
from cliquekit.svm.learnt.scales import learn_kernel
from cliquekit.svm.learnt.search import SEARCHES
from cliquekit.svm.matrices import Array

_MAX_ROWS = 50_000  # the scales are learnt from a sample of at most this size
_MAX_COST = 1e4  # with a larger one, the penalty would be lost in the rounding of float32


class SupervisedMachine(BudgetedMachine):
    """Base of the estimators whose rows have targets, from which they can learn their kernel."""

    _rules: ClassVar[dict[str, list[settings.Rule]]] = {
        **BudgetedMachine._rules,
        "C": [settings.POSITIVE],
        "gamma": [settings.one_of("scale", "auto", "learn"), settings.POSITIVE],
        "learn_C": [settings.BOOLEAN, settings.one_of("auto")],
        "search": [settings.one_of(*SEARCHES)],
    }

    feature_scales_: Array
    C_: float

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.gamma == "learn" and self.kernel != "rbf":
            raise InputError(f"gamma='learn' needs the kernel 'rbf', not {self.kernel!r}")

    def _learn_kernel(self, rows: TrainingRows, loss: Loss, unit: float = 1) -> None:
        """Set `feature_scales_` and `C_`. The targets in `rows` have been divided by `unit`."""
        fits_cost = self.C == 1 if self.learn_C == "auto" else self.learn_C
        rng, rows = self._make_rng(), _merge_copies(rows)
        given_cost = min(self.C / unit, _MAX_COST)
        costs = rows.weights * (1 if fits_cost else given_cost * loss.cost_scale)
        targets = loss.encode_targets(rows.y, np.float32)
        problem = Problem(SquaredError(), rows.X, targets, loss.assign_strata(rows.y), costs)
        if len(costs) > _MAX_ROWS:
            no_model = Model(*[np.zeros_like(targets)] * 4)
            problem = draw_sample(problem, no_model, _MAX_ROWS, rng)[1]
            problem = problem._replace(costs=problem.costs * costs.mean() / problem.costs.mean())
        self.feature_scales_, cost = learn_kernel(
            problem._replace(loss=loss),
            SEARCHES[self.search],
            self._build_solver_options(rows).budget,
            rng,
            fits_cost=fits_cost,
        )
        self.C_ = cost * unit / loss.cost_scale if fits_cost else min(self.C, _MAX_COST * unit)

    def _fit_with_learnt_kernel(
        self, rows: TrainingRows, loss: Loss, unit: float = 1, shift: float = 0
    ) -> None:
        """Fit with `feature_scales_` and `C_`, and store the scores times `unit` plus `shift`."""
        rng, options, search = (
            self._make_rng(),
            self._build_solver_options(rows),
            SEARCHES[self.search],
        )
        costs = self.C_ / unit * rows.weights
        SolverRunner(self, rows, unit, shift).run(
            lambda space: place_centres(
                space, build_problem(space, loss, rows.y, costs, options), search, options, rng
            )
        )


def _merge_copies(rows: TrainingRows) -> TrainingRows:
    """Replace a row and its copies with one row that has all their weight."""
    weights = np.bincount(find_originals(rows.X, rows.y), rows.weights)
    kept = np.flatnonzero(weights)
    if len(kept) == len(rows.y):
        return rows
    return TrainingRows(rows.X[kept], rows.y[kept], weights[kept], rows.indices[kept])
