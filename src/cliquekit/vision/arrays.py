"""Define this package's array types, and two small array functions that its parts share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def normalise_rows(rows: Floats) -> Floats:
    """Scale rows to length 1, so that their dot products are cosines."""
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-12), np.float32)


def ramp(values: Floats, zero_at: float, one_at: float) -> Floats:
    """Apply a soft threshold: 0 at `zero_at`, 1 at `one_at`, linear between and flat beyond."""
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1)
