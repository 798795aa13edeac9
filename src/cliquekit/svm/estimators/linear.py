"""The linear kernel, for which one moved vector for each score is the whole solution."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn.preprocessing import StandardScaler

from cliquekit.svm.kernels import check_finite
from cliquekit.svm.matrices import Array, Matrix, narrowed, used_columns, widened

_SMOOTHING = 0.15  # rounds off the hinge's corner, for L-BFGS
_OPTIONS = {"maxiter": 1000, "ftol": 1e-9, "gtol": 0, "maxcor": 20}


def fit_linear(
    X: Matrix, labels: Array, costs: Array, on_step: Callable[[Matrix, Array], None]
) -> None:
    """Call `on_step` with better and better (k, n_features) vectors and their intercepts.

    The loss is a hinge on each row's lead over the best other class, as Crammer and Singer have it.
    One class against the rest would fail: no plane parts a middle class from both its sides.
    """
    width, columns = X.shape[1], used_columns(X) if sparse.issparse(X) else None
    X = (X if columns is None else narrowed(X, columns)).astype(np.float64, copy=False)
    n_classes, rows = labels.max() + 1, np.arange(len(labels))
    costs = costs / 2  # two classes' vectors are each half of SVC's one
    # L-BFGS works on centred features, in units that give each about the same curvature.
    moments = StandardScaler(with_mean=False).fit(X)
    curvature = costs.sum() / n_classes
    units = 1 / np.sqrt(np.append(1 + curvature * check_finite(moments.var_), curvature))[:, None]

    def unpack(flat: Array) -> tuple[Array, Array]:
        scaled = flat.reshape(-1, n_classes) * units
        return scaled[:-1], scaled[-1] - moments.mean_ @ scaled[:-1]

    def evaluate(flat: Array) -> tuple[float, Array]:
        vectors, intercept = unpack(flat)
        scores = X @ vectors + intercept
        slack = 1 + scores - scores[rows, labels, None]
        slack[rows, labels] = 0
        worst = slack.max(axis=1, keepdims=True)
        score_gradient = np.exp((slack - worst) / _SMOOTHING)
        normaliser = score_gradient.sum(axis=1, keepdims=True)
        losses = (worst + _SMOOTHING * np.log(normaliser))[:, 0]
        value = np.vdot(vectors, vectors) / 2 + costs @ losses
        score_gradient *= costs[:, None] / normaliser
        score_gradient[rows, labels] -= costs
        total = score_gradient.sum(axis=0)
        gradient = vectors + X.T @ score_gradient - np.outer(moments.mean_, total)
        return value, (np.vstack([gradient, total]) * units).ravel()

    def report(flat: Array) -> None:
        vectors, intercept = unpack(flat)
        if n_classes == 2:
            vectors, intercept = np.diff(vectors), np.diff(intercept)
        on_step(vectors.T if columns is None else widened(vectors.T, columns, width), intercept)

    start = np.zeros(len(units) * n_classes)
    end = minimize(evaluate, start, jac=True, method="L-BFGS-B", callback=report, options=_OPTIONS)
    report(end.x)
