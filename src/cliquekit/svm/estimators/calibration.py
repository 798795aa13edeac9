"""Turn scores into probabilities, by a softmax.

All classes share one factor on their scores, the sharpness, so the predicted class never changes.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from cliquekit.svm.matrices import Array

_LOG_SHARPNESS_RANGE = (-5.0, 8.0)


def compute_log_probabilities(scores: Array, sharpness: float) -> Array:
    by_class = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return np.asarray(log_softmax(sharpness * by_class, axis=1))


def fit_sharpness(scores: Array, labels: Array, weights: Array) -> float:
    """Return the sharpness that maximises the likelihood of held-out rows' labels."""
    # Smooth the labels as in Platt's method, because n rows without an error do not show that the
    # model never errs.
    smoothing = 1 / (len(labels) + 2)

    def compute_loss(log_sharpness: float) -> float:
        logs = compute_log_probabilities(scores, np.exp(log_sharpness))
        own = logs[np.arange(len(labels)), labels]
        return float(-weights @ ((1 - smoothing) * own + smoothing * logs.mean(axis=1)))

    return float(np.exp(minimize_scalar(compute_loss, bounds=_LOG_SHARPNESS_RANGE).x))
