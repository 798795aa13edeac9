import numpy as np
import pytest
from scipy import sparse

from cliquekit.svm.matrices import compute_squared_norms


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_squared_norms_keep_the_type_and_count_empty_rows(form, dtype):
    norms = compute_squared_norms(form(np.array([[0, 0], [3, -4], [0, 0], [0, 2], [0, 0]], dtype)))
    assert (norms.tolist(), norms.dtype) == ([0, 25, 0, 4, 0], dtype)
