"""What a script for scikit-learn's estimators expects of these."""

import threading

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.svm import SVC, SVR, OneClassSVM
from threadpoolctl import threadpool_info

from cliquekit import InputError
from cliquekit.svm import CliqueOneClassSVM, CliqueSVC, CliqueSVR

PEERS = {CliqueSVC: SVC, CliqueSVR: SVR, CliqueOneClassSVM: OneClassSVM}
EVERY_KIND = pytest.mark.parametrize("kind", PEERS)
X, Y = make_moons(1000, noise=0.25, random_state=0)


def scores(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


@EVERY_KIND
def test_every_argument_of_the_peer_is_taken(kind):
    given = PEERS[kind]().get_params()
    model = kind(**given | {"random_state": 0, "shrinking": False, "cache_size": 1000})
    assert model._rules.keys() == model.get_params().keys()
    assert np.array_equal(scores(model.fit(X, Y), X), scores(kind().fit(X, Y), X))
    assert model.n_support_.sum() == len(model.support_vectors_)
    assert np.shape(model.n_iter_) == np.shape(PEERS[kind]().fit(X, Y).n_iter_)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"kernel": "sigmoid"}, "indefinite"),
        ({"kernel": "precomputed"}, "Pass a function"),
        ({"decision_function_shape": "ovo"}, "one score for each class"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"max_iter": 0}, "max_iter must be"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(settings, reason):
    with pytest.raises(InputError, match=reason):
        CliqueSVC(**settings).fit(X, np.arange(len(X)) % 3)


@EVERY_KIND
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_max_iter_stops_with_a_warning_and_verbose_prints_each_round(kind, kernel, capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = kind(kernel=kernel, max_iter=2, verbose=True).fit(X, Y)
    assert model.n_iter_ == capsys.readouterr().out.count("support vectors") == 2
    assert np.isfinite(scores(model, X)).all()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_smaller_tol_comes_closer_to_the_optimum(kernel):
    rough, fine, exact = (
        CliqueSVC(
            kernel=kernel, gamma=2, C=100, budget=12, move_centres=kernel == "linear", tol=tol
        )
        .fit(X, Y)
        .decision_function(X)
        for tol in (1e5 if kernel == "linear" else 5, 1e-6, 1e-9)
    )
    assert np.abs(fine - exact).max() < 0.01 < np.abs(rough - exact).max()


@EVERY_KIND
@pytest.mark.parametrize("settings", [{"move_centres": False}, {"kernel": "laplacian"}], ids=str)
def test_support_names_the_training_rows(kind, settings):
    model = kind(**settings).fit(X, Y, sample_weight=np.arange(len(X)) % 2)
    assert np.array_equal(X[model.support_], model.support_vectors_)
    assert (model.support_ % 2).all()
    with pytest.raises(AttributeError, match="move_centres=False"):
        _ = model.set_params(kernel="rbf", move_centres=True).fit(X, Y).support_


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("kind", "n_classes"), [(CliqueSVC, 2), (CliqueSVC, 3), (CliqueSVR, 2)])
def test_coef_gives_the_scores_and_serves_rfe(kind, n_classes, form):
    rng, y = np.random.default_rng(0), np.arange(300) % n_classes
    rows = rng.normal(size=(300, 6)) + np.outer(y, [0, 2, 0, 0, 2, 0])
    model = kind(kernel="linear").fit(form(rows), y)
    assert np.squeeze(rows @ model.coef_.T + model.intercept_) == pytest.approx(scores(model, rows))
    kept = RFE(model, n_features_to_select=2).fit(form(rows), y).get_support(indices=True)
    assert kept.tolist() == [1, 4]
    assert not hasattr(kind().fit(rows, y), "coef_")


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [(CliqueSVC(), 2), (CliqueSVC(), 6), (CliqueSVR(budget=40), 6), (CliqueOneClassSVM(), 2)],
)
def test_threads_change_nothing_and_leave_nothing_behind(model, n_classes):
    rows, y = make_classification(12_000, n_informative=6, n_classes=n_classes, random_state=0)
    pools, threads = threadpool_info(), set(threading.enumerate())
    one, three = (clone(model).set_params(n_jobs=n).fit(rows, y) for n in (1, 3))
    assert np.array_equal(scores(one, rows), scores(three, rows))
    for thread in set(threading.enumerate()) - threads:
        thread.join(10)
    assert (threadpool_info(), set(threading.enumerate()) - threads) == (pools, set())
