"""Find rows that are copies of each other, such as a join or oversampling leaves.

A held-out row whose copy was in training would reward a model for learning rows by heart.
"""

import numpy as np
import pandas as pd

from cliquekit.svm.matrices import Array, Matrix

_MIN_DISTINCT_ROWS = 100
_MAX_DISAGREEING = 0.05  # a share of the groups of equal rows


def find_originals(X: Matrix | pd.DataFrame, y: Array) -> Array:
    """Return each row's own index or, for a copy, that of the first row with its features and `y`.

    Rows also recur by chance, where a few categories allow few different rows. Those are separate
    observations. So no row counts as a copy if few rows are distinct, or if equal rows often have
    different targets.
    """
    groups, _ = pd.factorize(_hash_rows(X))
    pairs = groups * len(y) + pd.factorize(y, use_na_sentinel=False)[0]
    _, first_rows, pair_ids = np.unique(pairs, return_index=True, return_inverse=True)
    n_rows, n_targets = np.bincount(groups), np.bincount(groups[first_rows])
    disagree = np.count_nonzero(n_targets > 1) > _MAX_DISAGREEING * np.count_nonzero(n_rows > 1)
    return (
        np.arange(len(y)) if disagree or len(n_rows) < _MIN_DISTINCT_ROWS else first_rows[pair_ids]
    )


def _hash_rows(X: Matrix | pd.DataFrame) -> Array:
    """Return a number for each row, which only equal rows share."""
    if isinstance(X, np.ndarray | pd.DataFrame):
        return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(X), index=False))
    entries = pd.util.hash_pandas_object(pd.DataFrame({"i": X.indices, "x": X.data}), index=False)
    # Unsigned sums wrap around, so their differences stay exact.
    sums = np.insert(entries.to_numpy().cumsum(), 0, 0)
    return np.asarray(np.diff(sums[X.indptr]))
