import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cliquekit.svm import CliqueOneClassSVM, CliqueSVC, CliqueSVR, NuCliqueSVC

pytestmark = pytest.mark.slow

# scikit-learn excuses its own SVC from these two.
EXCUSED = dict.fromkeys(
    [
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "a weight is not quite the same as repeating a row",
)


@parametrize_with_checks(
    [
        CliqueSVC(),
        CliqueSVC(probability=True, budget=8),
        CliqueSVC(gamma="learn", budget=16),
        CliqueSVR(),
        CliqueSVR(gamma="learn", budget=16),
        CliqueSVR(kernel="linear"),
        CliqueOneClassSVM(),
        NuCliqueSVC(),
        NuCliqueSVC(solver="dynamics", init="greedy"),
    ],
    expected_failed_checks=lambda _: EXCUSED,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [CliqueSVC(), NuCliqueSVC()])
def test_grid_search_over_a_pipeline(estimator):
    X, y = load_wine(return_X_y=True, as_frame=True)
    names = np.array(["barolo", "grignolino", "barbera"])[y]
    name = type(estimator).__name__.lower()
    grid = {f"{name}__gamma": [0.05, 1000]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), grid, cv=3).fit(X, names)
    assert search.best_params_ == {f"{name}__gamma": 0.05}
    assert search.best_score_ > 0.95
