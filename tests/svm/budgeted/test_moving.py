import numpy as np
import pytest
from scipy.optimize import approx_fprime

from cliquekit.svm.budgeted import losses, moving, objective, spaces
from cliquekit.svm.kernels import Kernel


def test_the_centres_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(40, 3)), np.arange(40) % 3
    space = spaces.build_space(X, Kernel("rbf", 1e-3, 3, 0))  # float64, at this gamma
    loss = losses.SquaredHinge(3)
    targets = loss.encode_targets(labels, np.float64)
    problem = objective.Problem(loss, space.rows, targets, labels, rng.random(40))
    centres, coef = rng.normal(size=(4, 3)) / 2, 2 * rng.normal(size=(3, 5))

    def parts(flat):
        at = flat.reshape(4, 3)
        features = space.bind_centres(at)(space.rows)
        return (
            features,
            objective.build_penalty_matrix(space, at),
            objective.Model(at, coef, coef @ features.T, np.full(len(at), -1)),
        )

    def compute_objective(flat):
        _, penalty, model = parts(flat)
        return problem.compute_objective(penalty, coef, model.scores)

    features, penalty, model = parts(centres.ravel())
    gradient = moving.compute_centre_gradient(features, penalty, problem, model)
    assert gradient.ravel() == pytest.approx(
        approx_fprime(centres.ravel(), compute_objective), abs=1e-4
    )
