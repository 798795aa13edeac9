"""Probabilities from scores, by one factor for all classes, so that the likeliest class stays."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from cliquekit.svm.matrices import Array

_LOG_SHARPNESS_RANGE = (-5.0, 8.0)


def log_probabilities(scores: Array, sharpness: float) -> Array:
    by_class = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return np.asarray(log_softmax(sharpness * by_class, axis=1))


def fit_sharpness(scores: Array, labels: Array, weights: Array) -> float:
    """Maximise the likelihood of rows that the scoring model was not trained on."""
    # As in Platt's method: n rows without an error do not show that there are none.
    smoothing = 1 / (len(labels) + 2)

    def loss(log_sharpness: float) -> float:
        logs = log_probabilities(scores, np.exp(log_sharpness))
        own = logs[np.arange(len(labels)), labels]
        return float(-weights @ ((1 - smoothing) * own + smoothing * logs.mean(axis=1)))

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_SHARPNESS_RANGE).x))
