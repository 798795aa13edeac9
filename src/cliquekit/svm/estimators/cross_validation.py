"""Split rows into folds, for calibrating, tuning and measuring a model."""

from collections.abc import Iterator

import numpy as np

from cliquekit.svm.matrices import Array

_N_FOLDS = 5
_ENOUGH_ROWS = 2000


def split_into_folds(labels: Array, originals: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Yield masks that each hold out a fifth of every class, until enough rows have been held out.

    So large data gets one split, and small data a cross-validation. A class's only row is never
    held out, since no model could then know the class. A copy goes with its row in `originals`.
    """
    distinct = np.unique(originals)
    _, classes, counts = np.unique(labels[distinct], return_inverse=True, return_counts=True)
    order = np.lexsort((rng.random(len(classes)), classes))
    order = distinct[order[counts[classes[order]] > 1]]
    n_held_out = 0
    for fold in range(min(_N_FOLDS, len(order))):
        is_held_out = np.zeros(len(labels), bool)
        is_held_out[order[fold::_N_FOLDS]] = True
        yield is_held_out[originals]
        n_held_out += int(is_held_out.sum())
        if n_held_out >= _ENOUGH_ROWS:
            return
