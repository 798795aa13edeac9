"""Which images show the same view: the shots of a burst, or neighbouring frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cliquekit.vision.features.parts import unit_rows

# Such images correlate at least this well at 16 x 16 pixels.
_CORRELATION = 0.9
_BLOCK = 1000


def same_view(sketches: Sequence[NDArray[np.uint8]]) -> sparse.csr_array:
    """A boolean matrix with an entry for each such pair."""
    coarse = np.array([s.reshape(16, 4, 16, 4).mean(axis=(1, 3)).ravel() for s in sketches])
    rows = unit_rows(coarse - coarse.mean(axis=1, keepdims=True))
    blocks = (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
    return sparse.vstack([sparse.csr_array(block @ rows.T > _CORRELATION) for block in blocks])
