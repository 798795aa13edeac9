import numpy as np
import pytest
from scipy.optimize import minimize

from cliquekit.svm.budgeted.conjugate_gradients import fit_by_conjugate_gradients
from cliquekit.svm.budgeted.losses import EpsilonInsensitive, OneClass, SquaredHinge, WestonWatkins
from cliquekit.svm.budgeted.newton import fit_by_newton
from cliquekit.svm.budgeted.objective import Model, Problem, build_penalty_matrix
from cliquekit.svm.budgeted.spaces import build_space
from cliquekit.svm.kernels import Kernel

Y = np.arange(60) % 3
SEPARABLE = [
    (SquaredHinge(2), Y % 2),
    (SquaredHinge(3), Y),
    (EpsilonInsensitive(0.3, n_rows=5000), Y / 2),
    (OneClass(0.5), 0 * Y),
]
COUPLED = [(WestonWatkins(np.random.default_rng(1).normal(size=(3, len(Y)))), Y)]


def random_scores(loss, y):
    targets = loss.encode_targets(y, np.float64)
    n_scores = len(loss.guess_intercept(targets, np.ones(len(y))))
    return targets, np.random.default_rng(0).normal(0, 2, (n_scores, len(y)))


@pytest.mark.parametrize(("loss", "y"), SEPARABLE + COUPLED)
def test_residuals_match_finite_differences(loss, y):
    targets, scores = random_scores(loss, y)
    for residuals, step in zip(
        loss.compute_residuals(targets, scores), 1e-6 * np.eye(len(scores))[:, :, None], strict=True
    ):
        rise = loss.compute_losses(targets, scores + step) - loss.compute_losses(
            targets, scores - step
        )
        assert -residuals == pytest.approx(rise.sum(axis=0) / 2e-6, abs=1e-5)


@pytest.mark.parametrize(("loss", "y"), SEPARABLE)
def test_a_newton_step_has_the_slope_of_the_loss(loss, y):
    targets, scores = random_scores(loss, y)
    weights, working_targets = loss.compute_newton_terms(targets, scores)
    assert weights * (working_targets - scores) == pytest.approx(
        loss.compute_residuals(targets, scores)
    )


@pytest.mark.parametrize(("loss", "y"), SEPARABLE + COUPLED)
def test_the_coefficients_reach_the_minimum(loss, y):
    rng, (targets, scores) = np.random.default_rng(0), random_scores(loss, y)
    space = build_space(rng.normal(size=(len(y), 2)) + Y[:, None], Kernel("laplacian", 0.5, 3, 0))
    problem = Problem(loss, space.rows, targets, loss.assign_strata(y), rng.random(len(y)), 1e-6)
    centres = np.arange(6)
    features, penalty = (
        space.bind_centres(centres)(space.rows),
        build_penalty_matrix(space, centres),
    )

    def compute_objective(flat):
        coef = flat.reshape(len(scores), -1)
        return problem.compute_objective(penalty, coef, coef @ features.T)

    coef, fit = (
        np.full((len(scores), 7), -0.1),
        fit_by_conjugate_gradients if loss.is_coupled else fit_by_newton,
    )
    model = fit(features, penalty, problem, Model(centres, coef, coef @ features.T, centres), 50)
    assert compute_objective(model.coef) == pytest.approx(
        minimize(compute_objective, coef.ravel()).fun, rel=1e-3
    )
