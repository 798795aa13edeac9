import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1, make_regression
from sklearn.svm import SVR

from cliquekit.svm import CliqueSVR


def waves(n_rows, noise):
    rng = np.random.default_rng(n_rows)
    X = rng.uniform(-3, 3, (n_rows, 2))
    return X, 5 + np.sin(X[:, 0]) * np.cos(X[:, 1]) + rng.normal(0, noise, n_rows)


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (waves(4000, 0.2), {}),
        (waves(8000, 0.2), {"gamma": 1, "C": 10, "epsilon": 0}),
        (make_friedman1(3000, noise=1, random_state=0), {"C": 10}),
        (make_friedman1(3000, noise=1, random_state=0), {"kernel": "poly", "coef0": 1}),
        (make_regression(1000, 20, noise=20, random_state=0), {"kernel": "linear"}),
    ],
)
def test_auto_matches_svr_with_far_fewer_vectors(rows, settings):
    (test, X), (truth, y) = (np.split(part, [len(part) // 4]) for part in rows)
    ours, theirs = CliqueSVR(**settings).fit(X, y), SVR(**settings).fit(X, y)
    assert ours.score(test, truth) >= theirs.score(test, truth) - 0.005
    assert ours.n_support_[0] <= theirs.n_support_[0] / 2


def test_c_and_epsilon_are_in_the_targets_units():
    X, y = waves(1000, 0.1)
    small, large = CliqueSVR().fit(X, y), CliqueSVR(C=2**20, epsilon=0.1 * 2**20).fit(X, 2**20 * y)
    assert large.predict(X) == pytest.approx(2**20 * small.predict(X))
    assert CliqueSVR().fit(X, y + 1e9).score(X, y + 1e9) == pytest.approx(small.score(X, y), 1e-2)
    timid, theirs = (kind(C=0.01).fit(X, y).score(X, y) for kind in (CliqueSVR, SVR))
    assert timid == pytest.approx(theirs, abs=0.05)
    assert np.ptp(CliqueSVR(epsilon=5).fit(X, y).predict(X)) < 1e-6


def test_wild_targets_do_little_harm():
    (X, y), (test, truth) = waves(6000, 0.1), waves(500, 0)
    y[::50] = 1e6
    assert CliqueSVR().fit(X, y).score(test, truth) > 0.98


@pytest.mark.parametrize("kernel", ["rbf", "linear", "laplacian"])
def test_a_constant_target_and_sparse_rows(kernel):
    X = sparse.csr_array(waves(200, 0)[0])
    assert CliqueSVR(kernel=kernel).fit(X, np.full(200, 7)).predict(X) == pytest.approx(7)


def test_moving_the_centres_helps():
    (X, y), (test, truth) = waves(2000, noise=0.1), waves(500, noise=0)
    moved, fixed = (
        CliqueSVR(C=10, gamma=0.5, budget=8, move_centres=moves).fit(X, y).score(test, truth)
        for moves in (True, False)
    )
    assert moved > max(0.95, fixed + 0.03)
