"""The solver knows a task only through its loss: two other losses train on it as it is."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import r2_score, roc_auc_score

from cliquekit.svm.budgeted.growth import grow
from cliquekit.svm.budgeted.losses import Loss, SquaredHinge
from cliquekit.svm.budgeted.newton import fit_coefficients
from cliquekit.svm.budgeted.objective import Model, Problem, penalty_matrix
from cliquekit.svm.budgeted.spaces import space_for
from cliquekit.svm.kernels import Kernel


class SquaredEpsilonInsensitive(Loss):
    def value(self, targets, scores):
        return self.residuals(targets, scores) ** 2 / 2

    def residuals(self, targets, scores):
        errors = targets - scores
        return errors - np.clip(errors, -0.05, 0.05)


class OneClass(Loss):
    """With targets of 0. The intercept is minus the usual offset, rho."""

    intercept_cost = 1.0

    def value(self, targets, scores):
        return self.residuals(targets, scores) ** 2 / 2

    def residuals(self, targets, scores):
        return np.maximum(targets - scores, 0)


Y = np.arange(60) % 3
EVERY_LOSS = pytest.mark.parametrize(
    ("loss", "y"),
    [
        (SquaredHinge(2), Y % 2),
        (SquaredHinge(3), Y),
        (SquaredEpsilonInsensitive(), Y / 10),
        (OneClass(), 0 * Y),
    ],
)


def trained(loss, X, y, cost, budget, *, kernel="rbf", may_move=True):
    """Return the support vectors, and the function that gives the scores."""
    kernel, costs = Kernel(kernel, 0.5, 3, 0), np.full(len(X), cost)
    space = space_for(X, kernel)
    *_, model = grow(space, loss, y, costs, budget, may_move, np.random.default_rng(0))
    vectors, [coef] = space.support_vectors(model.centres), model.coef
    return vectors, lambda rows: kernel.against(vectors)(rows) @ coef[1:] + coef[0]


def waves(n_rows, noise):
    rng = np.random.default_rng(n_rows)
    X = rng.uniform(-3, 3, (n_rows, 2))
    return X, 5 + np.sin(X[:, 0]) * np.cos(X[:, 1]) + rng.normal(0, noise, n_rows)


@EVERY_LOSS
def test_residuals_match_finite_differences_and_the_newton_step(loss, y):
    targets, step = loss.targets(y, np.float64), 1e-6
    scores = np.random.default_rng(0).normal(0, 2, targets.shape)
    residuals = loss.residuals(targets, scores)
    rise = loss.value(targets, scores + step) - loss.value(targets, scores - step)
    assert -residuals == pytest.approx(rise / (2 * step), abs=1e-5)
    weights, working_targets = loss.newton_step(targets, scores)
    assert weights * (working_targets - scores) == pytest.approx(residuals)


@EVERY_LOSS
def test_newtons_method_finds_the_minimum(loss, y):
    rng = np.random.default_rng(0)
    space = space_for(rng.normal(size=(len(y), 2)) + Y[:, None], Kernel("laplacian", 0.5, 3, 0))
    targets, centres = loss.targets(y, space.dtype), np.arange(6)
    problem = Problem(loss, space.rows, targets, loss.strata(y), rng.random(len(y)))
    features, penalty = space.features_for(centres)(space.rows), penalty_matrix(space, centres)

    def objective(flat):
        coef = flat.reshape(len(targets), -1)
        return problem.objective(penalty, coef, coef @ features.T)

    coef = np.full((len(targets), 7), -0.1)
    model = fit_coefficients(
        features, penalty, problem, Model(centres, coef, coef @ features.T), 20
    )
    assert objective(model.coef) == pytest.approx(minimize(objective, coef.ravel()).fun, rel=1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize(("n_rows", "budget"), [(2000, 60), (2000, None), (6000, None)])
def test_a_regression_loss_fits_a_known_function(n_rows, budget, kernel):
    X, y = waves(n_rows, noise=0.1)
    vectors, predict = trained(SquaredEpsilonInsensitive(), X, y, 10.0, budget, kernel=kernel)
    test, truth = waves(500, noise=0)
    assert r2_score(truth, predict(test)) > (0.995 if kernel == "rbf" else 0.95)
    assert len(vectors) <= (budget or n_rows / 3)


def test_moving_the_centres_helps_a_regression_loss():
    (X, y), (test, truth) = waves(2000, noise=0.1), waves(500, noise=0)
    moved, fixed = (
        r2_score(truth, trained(SquaredEpsilonInsensitive(), X, y, 10.0, 8, may_move=m)[1](test))
        for m in (True, False)
    )
    assert moved > max(0.95, fixed + 0.03)


@pytest.mark.parametrize(("n_rows", "budget"), [(1000, 30), (1000, None), (6000, None)])
def test_a_loss_with_a_term_in_the_intercept_finds_outliers(n_rows, budget):
    rng, cost = np.random.default_rng(0), 100 / n_rows
    angles = rng.uniform(0, 2 * np.pi, n_rows)
    ring = 4 * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.2, (n_rows, 2))
    _, score = trained(OneClass(), ring, np.zeros(n_rows), cost, budget)
    # At the optimum, the dual weights add up to the intercept's cost.
    assert cost * np.maximum(-score(ring), 0).sum() == pytest.approx(1, abs=0.02)
    inside = rng.normal(0, 0.8, (100, 2))
    is_normal = np.r_[np.ones(n_rows), np.zeros(100)]
    assert roc_auc_score(is_normal, score(np.vstack([ring, inside]))) > 0.99
