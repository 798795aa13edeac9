import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.svm import OneClassSVM

from cliquekit.svm import CliqueOneClassSVM


def ring(n_rows):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, n_rows)
    return 4 * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.2, (n_rows, 2))


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize(("n_rows", "budget"), [(1000, 30), (1000, "auto"), (6000, "auto")])
def test_the_hole_of_a_ring_is_outside(n_rows, budget, kernel):
    X, inside = ring(n_rows), np.random.default_rng(1).normal(0, 0.8, (100, 2))
    model = CliqueOneClassSVM(nu=0.1, gamma=0.5, budget=budget, kernel=kernel).fit(X)
    is_usual = np.arange(n_rows + 100) < n_rows
    assert roc_auc_score(is_usual, model.decision_function(np.vstack([X, inside]))) > 0.98


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("nu", [0.05, 0.5, 0.9])
def test_scores_are_those_of_libsvm_and_nu_is_the_share_of_outliers(nu, kernel):
    X = np.random.default_rng(0).standard_t(5, (2000, 3)) + 6
    ours, theirs = (kind(nu=nu, kernel=kernel).fit(X) for kind in (CliqueOneClassSVM, OneClassSVM))
    assert (ours.predict(X) == -1).mean() == pytest.approx(nu, abs=0.001)
    assert (ours.predict(X) == theirs.predict(X)).mean() > 0.95
    assert ours.offset_ == pytest.approx(theirs.offset_, rel=0.1)
    assert np.corrcoef(ours.score_samples(X), theirs.score_samples(X))[0, 1] > 0.97
    assert ours.n_support_[0] < theirs.n_support_[0]


def test_contamination_moves_only_the_offset():
    X = ring(1000)
    plain, strict = (CliqueOneClassSVM(contamination=share).fit(X) for share in (None, 0.02))
    np.testing.assert_allclose(strict.score_samples(X), plain.score_samples(X))
    assert (strict.predict(X) == -1).mean() == pytest.approx(0.02, abs=0.002)


def test_weights_count_in_the_share():
    X, weights = ring(1000), np.repeat([1, 9], 500)
    model = CliqueOneClassSVM(nu=0.3).fit(X, sample_weight=weights)
    assert np.average(model.predict(X) == -1, weights=weights) == pytest.approx(0.3, abs=0.005)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("nu", [1e-6, 0.5, 1])
@pytest.mark.parametrize("X", [np.ones((9, 2)), np.ones((1, 2)), sparse.csr_array((9, 2))])
def test_rows_that_are_all_alike_are_no_outliers(X, nu, kernel):
    assert set(CliqueOneClassSVM(nu=nu, kernel=kernel).fit(X).predict(X)) == {1}


def test_a_row_far_from_all_is_an_outlier_even_if_many_training_rows_are():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(2000, 5)), rng.uniform(-50, 50, (40, 5))])
    model = CliqueOneClassSVM(gamma=0.5, contamination=0.01).fit(X)
    assert model.predict([[1e6] * 5, [0] * 5]).tolist() == [-1, 1]


def test_a_small_nu_on_few_rows_still_covers_the_ring():
    X = ring(400)
    model = CliqueOneClassSVM(nu=0.01, gamma=0.5).fit(X)
    assert model.predict([[0, 0], [2, 0], [0, -2]]).tolist() == [-1, -1, -1]


def test_rounding_to_float32_flips_no_repeated_row():
    X = np.random.default_rng(0).integers(1, 5, (500, 2)) / 10
    model = CliqueOneClassSVM(nu=0.3).fit(X)
    assert (model.predict(X.astype(np.float32).astype(float)) == model.predict(X)).all()


def test_ctrl_c_leaves_the_right_share_of_outliers(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("cliquekit.svm.budgeted.growth.fit_final_coefficients", interrupt)
    X, model = ring(1000), CliqueOneClassSVM(contamination=0.1)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X)
    assert (model.predict(X) == -1).mean() == pytest.approx(0.1, abs=0.002)
