import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics import balanced_accuracy_score, log_loss

from cliquekit import InputError
from cliquekit.svm import CliqueOneClassSVM, CliqueSVC, CliqueSVR, NuCliqueSVC
from cliquekit.svm.budgeted.losses import SquaredHinge
from cliquekit.svm.budgeted.objective import Problem
from cliquekit.svm.learnt.scales import compute_gradient
from cliquekit.svm.matrices import scale_columns

X, Y = make_friedman1(2000, n_features=20, noise=0.5, random_state=0)  # only five features count
TRAIN, TEST = slice(1000), slice(1000, None)


def fit_and_score(model, X, y, **options):
    return model.fit(X[TRAIN], y[TRAIN], **options).score(X[TEST], y[TEST])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_gradient_matches_finite_differences(form, monkeypatch):
    monkeypatch.setattr("cliquekit.svm.budgeted.spaces._FLOAT32_RANGE", (0, 0))
    monkeypatch.setattr("cliquekit.svm.learnt.least_squares._ROUNDING", 0)
    rng = np.random.default_rng(0)
    rows, y, costs = rng.normal(size=(200, 3)), rng.integers(3, size=200), rng.uniform(1, 3, 200)
    loss = SquaredHinge(3)

    def evaluate(logs):
        scaled = scale_columns(form(rows), np.exp(logs[:-1]))
        targets = loss.encode_targets(y, np.float32)
        return compute_gradient(Problem(loss, scaled, targets, y, costs * np.exp(logs[-1])), 30)

    logs, step = np.array([-1.0, -0.5, 0, 0]), 1e-5
    slopes = [(evaluate(logs + d)[0] - evaluate(logs - d)[0]) / 2 / step for d in step * np.eye(4)]
    assert evaluate(logs)[1] == pytest.approx(slopes, rel=1e-3)


def test_features_of_noise_get_small_scales():
    model = CliqueSVR(gamma="learn")
    assert fit_and_score(model, X, Y) > 0.98
    assert fit_and_score(CliqueSVR(C=10), X, Y) < 0.9
    assert model.feature_scales_[:3].min() > 5 * model.feature_scales_[5:].max()
    gaps = model.feature_scales_ * (X[:5, None] - model.support_vectors_)
    scores = np.exp(-np.square(gaps).sum(axis=2)) @ model.dual_coef_[0] + model.intercept_
    assert scores == pytest.approx(model.predict(X[:5]))


def test_units_do_not_matter():
    units = 10.0 ** np.arange(-10, 10)
    assert fit_and_score(CliqueSVR(gamma="learn", epsilon=100), (X + 50) * units, 1e3 * Y) > 0.98


def test_wild_values_and_a_constant_feature_do_no_harm():
    rows, y = np.column_stack([X, np.full(len(X), 0.1)]), Y.copy()
    rows[3, 0], rows[4, 7], y[5] = 1e6, -1e9, 1e9
    model = CliqueSVR(gamma="learn")
    assert fit_and_score(model, rows, y) > 0.95
    assert model.feature_scales_[-1] == 0


def test_a_wild_value_in_sparse_rows_does_no_harm():
    rows = X.copy()
    rows[3, 0] = 1e6
    assert fit_and_score(CliqueSVR(gamma="learn"), sparse.csr_array(rows), Y) > 0.95


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_of_rows_are_not_learnt_by_heart(form):
    y = Y[:300] + np.random.default_rng(0).normal(0, 3, 300)
    once, often = (
        CliqueSVR(gamma="learn").fit(form(np.tile(X[:300], (n, 1))), np.tile(y, n)) for n in (1, 5)
    )
    assert often.score(X[TEST], Y[TEST]) > once.score(X[TEST], Y[TEST]) - 0.02


def test_a_huge_cost_is_a_hard_margin():
    assert fit_and_score(CliqueSVC(gamma="learn", C=1e15), X[:, :5], Y > 14) > 0.9


def test_a_pattern_far_finer_than_the_usual_width_is_found():
    rows = np.random.default_rng(0).uniform(0, 8, (2000, 2))
    assert fit_and_score(CliqueSVC(gamma="learn"), rows, rows.astype(int).sum(axis=1) % 2) > 0.85


def test_many_classes_with_probabilities():
    rows, y = load_digits(return_X_y=True)
    model = CliqueSVC(gamma="learn", probability=True).fit(rows[::2], y[::2])
    assert model.score(rows[1::2], y[1::2]) > 0.97
    assert log_loss(y[1::2], model.predict_proba(rows[1::2])) < 0.1


def test_class_weights_favour_the_rare_class():
    y = Y + np.random.default_rng(0).normal(0, 4, len(Y)) > 24
    plain, balanced = (
        balanced_accuracy_score(y[TEST], model.fit(X[TRAIN], y[TRAIN]).predict(X[TEST]))
        for model in (CliqueSVC(gamma="learn", class_weight=kind) for kind in (None, "balanced"))
    )
    assert balanced > plain + 0.1


def test_very_wide_sparse_rows_keep_their_most_used_features():
    rare = sparse.eye_array(len(X), 10**7, format="csr") + sparse.eye_array(len(X), 10**7, k=5000)
    rare += sparse.eye_array(len(X), 10**7, k=10_000)
    rows = sparse.hstack([rare, sparse.csr_array(X[:, :5])], format="csr")
    model = CliqueSVR(gamma="learn", budget=30)
    with pytest.warns(UserWarning, match="only the 2,048 fullest"):
        assert fit_and_score(model, rows, Y) > 0.9
    assert np.count_nonzero(model.feature_scales_) == 2048


def test_a_given_cost_and_budget_are_kept_and_centres_may_stay_on_rows():
    model = CliqueSVR(gamma="learn", C=40, budget=60, move_centres=False)
    assert fit_and_score(model, X, Y) > 0.9
    assert (model.C_, len(model.support_vectors_)) == (40, 60)
    assert (X[model.support_] == model.support_vectors_).all()


def test_threads_do_not_change_the_model():
    rows, y = make_friedman1(6000, random_state=0)
    one, two = (CliqueSVR(gamma="learn", budget=20, n_jobs=n).fit(rows, y) for n in (1, 2))
    assert (one.dual_coef_ == two.dual_coef_).all()


@pytest.mark.parametrize("n_rows", [2, 7, 30])
def test_tiny_and_constant_data(n_rows):
    rows, y = np.arange(n_rows)[:, None], np.arange(n_rows) >= n_rows / 2
    assert CliqueSVC(gamma="learn").fit(rows, y).score(rows, y) == 1
    constant = CliqueSVR(gamma="learn").fit(rows, np.full(n_rows, 3.0))
    assert constant.predict(rows) == pytest.approx(3)
    assert CliqueSVR(gamma="learn").fit(0 * rows, y).predict(rows) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("kind", [CliqueOneClassSVM, NuCliqueSVC])
def test_only_some_estimators_and_kernels_learn(kind):
    with pytest.raises(InputError, match="gamma must be"):
        kind(gamma="learn").fit(X, Y > 14)
    with pytest.raises(InputError, match="needs the kernel 'rbf'"):
        CliqueSVC(gamma="learn", kernel="poly").fit(X, Y > 14)
