"""A model file holds no training row, or else training says that it does."""

import warnings

import numpy as np
import pytest
from scipy.spatial import KDTree

from cliquekit import svm
from cliquekit.svm.tabular.reading.data_files import Data
from cliquekit.svm.tabular.training.run import Training

X = np.random.default_rng(0).standard_t(3, size=(3000, 4))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (svm.CliqueOneClassSVM(budget=400), None),
        (svm.CliqueSVR(budget=400), np.sin(3 * X).sum(axis=1)),
        (svm.CliqueSVC(), np.floor(2 * X[:, 0]) % 7),
    ],
)
def test_no_vector_of_the_default_kernel_is_a_row(model, y):
    vectors = model.fit(X, y).support_vectors_
    assert len(vectors) > 128
    assert KDTree(X).query(vectors)[0].min() > 1e-3


def test_training_warns_only_if_the_vectors_are_rows():
    data = Data(X[:300], np.full(300, "", object))
    with warnings.catch_warnings(action="error"):
        Training(data, {}, svm.CliqueOneClassSVM()).run([])
    with pytest.warns(UserWarning, match=r"holds training data: (\d+) of its \1 support"):
        Training(data, {}, svm.CliqueOneClassSVM(kernel="laplacian")).run([])
