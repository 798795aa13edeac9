import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.svm import SVC

from cliquekit.svm import CliqueSVC


@pytest.mark.parametrize(("n_features", "spread"), [(2, 0.3), (5, 1.5), (40, 7)])
def test_few_rows_in_each_of_many_classes(n_features, spread):
    X, y = make_blobs(4000, n_features, centers=100, cluster_std=spread, random_state=0)
    ours, theirs = (kind().fit(X[:2000], y[:2000]) for kind in (CliqueSVC, SVC))
    assert ours.score(X[2000:], y[2000:]) >= theirs.score(X[2000:], y[2000:]) - 0.01
    assert ours.dual_coef_.shape == (100, ours.n_support_.sum())
    assert ours.n_support_.sum() < theirs.n_support_.sum() / 2


@pytest.mark.parametrize("kernel", ["rbf", "poly", "laplacian"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_any_kernel_and_sparse_rows(kernel, form):
    X, y = load_digits(return_X_y=True)
    gamma = 0.005 if kernel == "laplacian" else "scale"
    model = CliqueSVC(kernel=kernel, gamma=gamma).fit(form(X[::2]), y[::2])
    assert model.score(form(X[1::2]), y[1::2]) > 0.96


@pytest.mark.parametrize("settings", [{}, {"C": 16}, {"gamma": 0.002}])
def test_the_automatic_budget_does_not_stop_short(settings):
    X, y = load_digits(return_X_y=True)
    ours, theirs = (kind(**settings).fit(X[::2], y[::2]) for kind in (CliqueSVC, SVC))
    assert ours.score(X[1::2], y[1::2]) >= theirs.score(X[1::2], y[1::2]) - 0.01


@pytest.mark.parametrize("budget", [1, 30, 150])
def test_a_budget_holds(budget):
    X, y = make_blobs(1400, 10, centers=70, random_state=0)
    model = CliqueSVC(budget=budget).fit(X, y)
    assert model.n_support_.sum() <= budget
    assert budget == 1 or model.score(X, y) > 0.98


def test_weights_and_probabilities():
    X, y = make_blobs(4000, centers=8, cluster_std=2, random_state=0)
    plain = CliqueSVC(probability=True).fit(X[:2000], y[:2000])
    confidence = plain.predict_proba(X[2000:]).max(axis=1).mean()
    assert confidence == pytest.approx(plain.score(X[2000:], y[2000:]), abs=0.04)
    favoured = CliqueSVC(class_weight={0: 10}).fit(X[:2000], y[:2000])
    assert (favoured.predict(X) == 0).sum() > 1.3 * (plain.predict(X) == 0).sum()


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("X", [np.zeros((12, 2)), np.ones((12, 2))])
def test_rows_that_are_all_alike_give_the_majority(X, kernel):
    assert set(CliqueSVC(kernel=kernel).fit(X, list("abcdefffffff")).predict(X)) == {"f"}


def test_one_row_in_each_class():
    X = np.random.default_rng(0).normal(size=(12, 5))
    assert CliqueSVC().fit(X, np.arange(12)).score(X, np.arange(12)) == 1
