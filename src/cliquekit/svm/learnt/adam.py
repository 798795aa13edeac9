"""Kingma and Ba's Adam, with a short memory that suits a few dozen steps."""

import numpy as np

from cliquekit.svm.matrices import Array

_MEAN_DECAY, _SQUARE_DECAY = 0.7, 0.8


class Adam:
    """Turns gradients into steps. Each row of a gradient gets a step of about length 1."""

    def __init__(self, negligible_gradient: float) -> None:
        self._negligible = negligible_gradient
        self._mean: Array | float = 0.0
        self._square: Array | float = 0.0
        self._n_steps = 0

    def compute_step(self, gradient: Array, progress: float) -> Array:
        """Return a step downhill. Steps shrink to 0 as `progress` goes from a half to 1."""
        self._n_steps += 1
        squares = np.square(gradient).sum(axis=1, keepdims=True)
        self._mean = _MEAN_DECAY * self._mean + (1 - _MEAN_DECAY) * gradient
        self._square = _SQUARE_DECAY * self._square + (1 - _SQUARE_DECAY) * squares
        mean = self._mean / (1 - _MEAN_DECAY**self._n_steps)
        length = np.sqrt(self._square / (1 - _SQUARE_DECAY**self._n_steps))
        return np.asarray(-min(1, 2 * (1 - progress)) * mean / (length + self._negligible))
