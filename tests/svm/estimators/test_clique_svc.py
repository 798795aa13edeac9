import logging
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_classification, make_moons
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.metrics.pairwise import laplacian_kernel, pairwise_kernels
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from cliquekit import InputError
from cliquekit.svm import CliqueSVC, NuCliqueSVC
from cliquekit.svm.budgeted import growth
from cliquekit.svm.estimators import base

BOTH = pytest.mark.parametrize("estimator", [CliqueSVC, NuCliqueSVC])


def halves(X, y):
    X, test, y, truth = train_test_split(X, y, test_size=0.5, random_state=0, stratify=y)
    return X, y, test, truth


def checkerboard(n_rows):
    X = np.random.default_rng(0).uniform(0, 6, (n_rows, 2))
    return X, X.astype(int).sum(axis=1) % 2


MOONS = halves(*make_moons(2000, noise=0.25, random_state=0))


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (MOONS, {}),
        (halves(*load_digits(return_X_y=True)), {}),
        (halves(*checkerboard(12_000)), {"C": 30, "gamma": 3}),
        (halves(*make_classification(3000, 20, n_informative=10, flip_y=0.1, random_state=0)), {}),
        (halves(*make_blobs(60, centers=3, cluster_std=0.3, random_state=0)), {"C": 1000}),
    ],
)
def test_auto_matches_svc_with_fewer_vectors(rows, settings):
    X, y, test, truth = rows
    ours, theirs = CliqueSVC(**settings).fit(X, y), SVC(**settings).fit(X, y)
    assert ours.score(test, truth) >= theirs.score(test, truth) - 0.01
    assert len(ours.support_vectors_) <= len(theirs.support_vectors_)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "laplacian", laplacian_kernel])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scores_are_kernel_sums_and_as_good_as_svcs(kernel, form):
    X, y, test, truth = MOONS
    metric = "laplacian" if callable(kernel) else kernel
    settings = {"gamma": 0.5, "degree": 3, "coef0": 1.0}
    model = CliqueSVC(kernel=kernel, budget=30, **settings).fit(form(X), y)

    def values(rows, others):
        return pairwise_kernels(rows, others, metric, filter_params=True, **settings)

    assert sparse.issparse(model.support_vectors_) == (form is not np.asarray)
    expected = values(test, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
    for rows in (test, sparse.csr_matrix(test)):
        assert model.decision_function(rows) == pytest.approx(expected, abs=1e-6)
    assert model.score(test, truth) >= SVC(kernel=values).fit(X, y).score(test, truth) - 0.015


def test_the_linear_kernel_copes_with_middle_classes_and_unscaled_features():
    rng, y = np.random.default_rng(0), np.arange(1000) % 5
    X = np.column_stack([rng.normal(6e4, 15e3, 1000), y + rng.normal(0, 0.2, 1000)])
    model = CliqueSVC(kernel="linear").fit(X, y)
    assert (model.score(X, y) > 0.97, len(model.support_vectors_)) == (True, 5)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_full_budget_reaches_the_optimum_of_the_clique_problem(kernel):
    X, y = make_moons(80, noise=0.15, random_state=0)
    budgeted = CliqueSVC(kernel=kernel, budget=80, gamma=2, move_centres=False).fit(X, y)
    exact = NuCliqueSVC(kernel=kernel, gamma=2, tol=1e-10).fit(X, y)
    assert budgeted.decision_function(X) == pytest.approx(exact.decision_function(X), abs=0.03)


@pytest.mark.parametrize("budget", [1, 2, 7, 50])
def test_the_budget_holds_and_unmoved_vectors_are_rows(budget):
    X, y, *_ = MOONS
    vectors = CliqueSVC(budget=budget, gamma=5, move_centres=False).fit(X, y).support_vectors_
    assert len(vectors) == budget
    assert np.abs(vectors[:, None] - X).max(axis=2).min(axis=1).max() < 1e-6


def test_moving_the_centres_helps_a_small_budget():
    X, y, test, truth = halves(*load_digits(return_X_y=True))
    moved, fixed = (CliqueSVC(budget=12, move_centres=m).fit(X, y) for m in (True, False))
    assert moved.score(test, truth) > fixed.score(test, truth) + 0.03


@BOTH
@pytest.mark.parametrize("kernel", ["rbf", "linear", "laplacian"])
@pytest.mark.parametrize("n_used", [50, 5000])
def test_wide_sparse_rows_with_64_bit_indices_are_never_made_dense(estimator, kernel, n_used):
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    columns = rng.integers(2, n_used, (300, 20))
    columns[:, 0] = y
    values = np.where(np.arange(20) == 0, 3.0, 0.3) * np.ones((300, 1))
    parts = values.ravel(), columns.ravel() * (2**40 // n_used), np.arange(301) * 20
    X = sparse.csr_array(parts, shape=(300, 2**40))
    estimator().fit(X[:10], y[:10])  # compiles
    tracemalloc.start()
    accuracy = estimator(kernel=kernel, gamma=0.1).fit(X[:200], y[:200]).score(X[200:], y[200:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < 30e6


def test_rows_beyond_the_memory_cap_are_sampled(monkeypatch):
    X, y, test, truth = halves(*make_moons(20_000, noise=0.3, random_state=0))
    full = CliqueSVC(budget=16).fit(X, y)
    monkeypatch.setattr(growth, "_MAX_FEATURE_BYTES", 4 * 17 * 1000)
    capped = CliqueSVC(budget=16).fit(X, y)
    assert not np.array_equal(capped.dual_coef_, full.dual_coef_)
    assert capped.score(test, truth) == pytest.approx(full.score(test, truth), abs=0.01)


@BOTH
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-8), (0, 1e20)])
def test_the_units_of_the_features_do_not_matter(estimator, shift, scale):
    X, y, test, truth = MOONS
    model = estimator().fit(X * scale + shift, y)
    assert model.score(test * scale + shift, truth) > 0.93


@pytest.mark.parametrize(("C", "gamma"), [(1e-6, 1), (1e8, 1), (1e8, 1e-4), (1, 1e6), (1, 1e-12)])
def test_extreme_settings_give_finite_scores(C, gamma):
    X, y, test, truth = MOONS
    model = CliqueSVC(C=C, gamma=gamma, budget=30).fit(X, y)
    assert np.isfinite(model.decision_function(test)).all()
    assert model.score(test, truth) > (0.8 if C > 1 else 0.45)


@BOTH
def test_contradicting_duplicates_and_constant_columns(estimator):
    X, y, test, truth = MOONS
    X, y = np.vstack([X, X[:200]]), np.concatenate([y, 1 - y[:200]])
    model = estimator(gamma=1).fit(np.column_stack([X, np.full(len(X), 7)]), y)
    assert model.score(np.column_stack([test, np.full(len(test), 7)]), truth) > 0.92


@BOTH
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("X", [np.zeros((9, 2)), np.ones((9, 2)), sparse.csr_array((9, 2))])
def test_rows_that_are_all_alike_give_the_majority(estimator, kernel, X):
    assert set(estimator(kernel=kernel).fit(X, list("aabbbbbba")).predict(X)) == {"b"}


@BOTH
def test_weights(estimator):
    X, y, test, truth = halves(
        *make_classification(3000, weights=[0.95], class_sep=0.7, random_state=0)
    )
    plain, balanced = (estimator(class_weight=w).fit(X, y) for w in (None, "balanced"))
    gain = [balanced_accuracy_score(truth, model.predict(test)) for model in (plain, balanced)]
    assert gain[1] > gain[0] + 0.05
    by_row = estimator().fit(X, y, sample_weight=(len(y) / 2 / np.bincount(y))[y])
    assert by_row.decision_function(test) == pytest.approx(balanced.decision_function(test))
    padded = estimator().fit(np.vstack([test, X]), np.r_[1 - truth, y], np.r_[0 * truth, 0 * y + 1])
    assert padded.decision_function(test) == pytest.approx(plain.decision_function(test))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated_and_agree_with_predict(n_classes):
    X, y, test, truth = halves(*make_blobs(3000, centers=n_classes, cluster_std=2, random_state=0))
    model = CliqueSVC(probability=True).fit(X, y)
    probabilities, predicted = model.predict_proba(test), model.predict(test)
    assert np.array_equal(probabilities.argmax(axis=1), predicted)
    assert np.array_equal(predicted, CliqueSVC().fit(X, y).predict(test))
    assert probabilities.max(axis=1).mean() == pytest.approx(np.mean(predicted == truth), abs=0.03)
    assert log_loss(truth, probabilities) < 0.75 * np.log(n_classes)
    assert not hasattr(CliqueSVC(), "predict_proba")


def test_probabilities_with_a_class_of_one_row():
    X = np.arange(7.0)[:, None]
    assert CliqueSVC(probability=True).fit(X, list("aaabbbc")).predict_proba(X).shape == (7, 3)


def test_progress_is_logged_and_ctrl_c_leaves_the_last_round(monkeypatch, caplog):
    monkeypatch.setattr(base, "_SECONDS_BETWEEN_LINES", 0)
    X, y, test, truth = MOONS

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(growth, "fit_final_coefficients", interrupt)
    model = CliqueSVC(budget=24)
    with caplog.at_level(logging.INFO, "cliquekit"), pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert "Training: 12 support vectors" in caplog.text
    assert model.score(test, truth) > 0.9


@BOTH
def test_bad_input_is_named(estimator):
    X, y, *_ = MOONS
    with pytest.raises(InputError, match="one class, 'a'"):
        estimator().fit(X, ["a"] * len(X))
    with pytest.raises(ValueError, match="NaN"):
        estimator().fit(np.where(X > 1, np.nan, X), y)
    with pytest.raises(InputError, match="a value for each pair"):
        estimator(kernel=lambda rows, vectors: rows).fit(X, y)
    with pytest.raises(InputError, match="Scale the features"), np.errstate(over="ignore"):
        estimator(kernel="poly", gamma=1e200).fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CliqueSVC(C=np.inf), "C must be a finite number above 0, not inf"),
        (CliqueSVC(budget=2.5), "budget must be 'auto' or a whole number from 1, not 2.5"),
        (CliqueSVC(kernel="sigmoid"), "kernel must be 'rbf' or .* or a function"),
        (CliqueSVC(gamma=np.ones(2)), "gamma must be"),
        (CliqueSVC(probability="yes"), "probability must be True or False"),
        (CliqueSVC(random_state=-1), "random_state must be"),
        (NuCliqueSVC(C=np.nan), "C must be a finite number above 0 or inf"),
        (NuCliqueSVC(solver="newton"), "solver must be 'smo' or 'dynamics'"),
    ],
)
def test_bad_settings_are_named(model, message):
    assert model._rules.keys() == model.get_params().keys()
    with pytest.raises(InputError, match=message):
        model.fit(*MOONS[:2])


@pytest.mark.parametrize(
    ("weights", "message"),
    [(-1, "Negative"), (0, "zero weights"), (np.nan, "NaN"), ([1, 2], r"shape \(1000,\)")],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        CliqueSVC().fit(*MOONS[:2], sample_weight=weights)


@pytest.mark.parametrize("moves", [True, False])
def test_large_rounds_without_hessians_still_match_svc(moves, monkeypatch):
    monkeypatch.setattr(growth, "_MAX_NEWTON_CENTRES", 16)
    monkeypatch.setattr(growth, "_MAX_MOVED_IF_AUTO", 16)
    X = np.random.default_rng(0).uniform(0, 6, (3000, 2))
    y = X.astype(int).sum(axis=1) % 2
    ours = CliqueSVC(C=10, gamma=4, move_centres=moves).fit(X[:2000], y[:2000])
    theirs = SVC(C=10, gamma=4).fit(X[:2000], y[:2000])
    assert ours.score(X[2000:], y[2000:]) > theirs.score(X[2000:], y[2000:]) - 0.01
    assert 16 < len(ours.support_vectors_) < len(theirs.support_vectors_)
    assert np.isin(ours.support_vectors_, X).any() != moves
