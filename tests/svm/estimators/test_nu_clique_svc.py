import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from cliquekit.svm import NuCliqueSVC

X, Y = make_moons(150, noise=0.2, random_state=0)
TEST, TRUTH = make_moons(300, noise=0.2, random_state=1)
SOLVERS = pytest.mark.parametrize("solver", ["smo", "dynamics"])


def equivalent_svc(similarity, C):
    """A hard margin on K + I / C is the squared hinge."""
    svc = SVC(kernel="precomputed", C=1e10, tol=1e-9).fit(similarity(X, X) + np.eye(len(X)) / C, Y)
    return np.sort(svc.support_), svc.decision_function(similarity(TEST, X))


@SOLVERS
@pytest.mark.parametrize("init", ["random", "greedy"])
@pytest.mark.parametrize(("C", "gamma"), [(1, 1), (30, 3), (np.inf, 30)])
def test_it_converges_to_svcs_solution(solver, init, C, gamma):
    model = NuCliqueSVC(C=C, gamma=gamma, solver=solver, init=init, tol=1e-12).fit(X, Y)
    support, scores = equivalent_svc(lambda a, b: rbf_kernel(a, b, gamma=gamma), C)
    assert model.support_.tolist() == support.tolist()
    assert model.decision_function(TEST) == pytest.approx(scores, abs=1e-4)
    assert np.bincount(Y[model.support_], model.alpha_) == pytest.approx([0.05, 0.05])


@SOLVERS
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", lambda a, b: np.abs(a - b).sum()])
def test_the_ratio_kernel_converges_too(solver, metric):
    model = NuCliqueSVC(distance="ratio", metric=metric, v=2, solver=solver, tol=1e-12).fit(X, Y)
    _, scores = equivalent_svc(lambda a, b: 2 / (2 + cdist(a, b, metric)), C=1)
    assert model.decision_function(TEST) == pytest.approx(scores, abs=1e-4)


@SOLVERS
@pytest.mark.parametrize(
    "settings", [{"distance": "reciprocal"}, {"distance": "ratio", "metric": "chebyshev"}]
)
def test_kernels_that_are_not_concave_reach_a_good_local_optimum(solver, settings):
    assert NuCliqueSVC(solver=solver, C=10, gamma=2, **settings).fit(X, Y).score(TEST, TRUTH) > 0.9


def test_only_tol_over_nu_matters_and_stopping_early_is_sparser():
    first, scaled, early = (
        NuCliqueSVC(nu=nu, tol=tol).fit(X, Y) for nu, tol in ((1, 2**-14), (64, 2**-8), (1, 2**-4))
    )
    assert first.support_.tolist() == scaled.support_.tolist()
    assert len(early.support_) < 0.7 * len(first.support_)


@SOLVERS
def test_a_tiny_cache_changes_nothing(solver):
    large, tiny = (NuCliqueSVC(solver=solver, cache_size=size).fit(X, Y) for size in (200, 1e-9))
    assert np.array_equal(large.alpha_, tiny.alpha_)


@SOLVERS
@pytest.mark.parametrize("init", ["random", "greedy"])
def test_ten_classes_get_equal_mass(solver, init):
    rows, digits = load_digits(return_X_y=True)
    model = NuCliqueSVC(C=10, solver=solver, init=init).fit(rows[::3], digits[::3])
    assert np.bincount(digits[::3][model.support_], model.alpha_) == pytest.approx([0.01] * 10)
    assert model.score(rows[1::3], digits[1::3]) > 0.9


def test_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        assert NuCliqueSVC(max_iter=5).fit(X, Y).n_iter_ == 5


@SOLVERS
def test_a_hard_margin_on_contradicting_rows_stays_finite(solver):
    model = NuCliqueSVC(C=np.inf, solver=solver).fit(np.vstack([X, X]), np.r_[Y, 1 - Y])
    assert np.isfinite(model.decision_function(TEST)).all()


def test_a_metric_function_gets_whole_rows_of_sparse_data():
    X = np.array([[0, 0, 1.0], [0, 0, 2], [0, 0, 5], [0, 0, 6]])
    model = NuCliqueSVC(distance="ratio", metric=lambda one, other: abs(one[2] - other[2]))
    assert model.fit(sparse.csr_array(X), [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]
