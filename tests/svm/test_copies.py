import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cliquekit.svm.copies import find_originals


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_copy_points_to_its_first_row(form):
    X = np.random.default_rng(0).normal(size=(200, 3)).clip(0)
    X[:, 0], y = np.arange(200), np.arange(200) % 2
    rows = np.r_[:200, 0, 7, 7, 199]
    assert (find_originals(form(X[rows]), y[rows]) == rows).all()


@pytest.mark.parametrize(("n_values", "noise"), [(4, 0), (300, 0.2)])
def test_rows_that_recur_by_chance_are_no_copies(n_values, noise):
    rng = np.random.default_rng(0)
    X = rng.integers(n_values, size=(2000, 1))
    y = (X[:, 0] % 2 == 0) ^ (rng.random(2000) < noise)
    assert (find_originals(X, y) == np.arange(2000)).all()
