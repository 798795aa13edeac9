"""Losses: all that the solver knows about the task. Another task is another subclass of `Loss`."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit

from cliquekit.svm.matrices import Array


class Loss(ABC):
    """A convex, differentiable function of a score and its target, for n rows with k scores each.

    Only `value` and `residuals` are required. Scale the loss so that its second derivative is at
    most 1, and mostly is 1 on the *active* rows, those with a residual: the solver assumes so
    when it chooses and moves centres.

    `value`, `residuals` and `newton_step` work entry by entry, on arrays of any shape. The other
    methods that take `targets` and `scores` get them as (k, n). None may change its arguments.
    """

    cost_scale = 1.0
    """The factor on every row's cost."""

    intercept_cost = 0.0
    """The objective's linear term in each intercept. The one-class SVM has one."""

    @abstractmethod
    def value(self, targets: Array, scores: Array) -> Array:
        """The loss of each score."""

    @abstractmethod
    def residuals(self, targets: Array, scores: Array) -> Array:
        """Minus the derivative of `value` in each score."""

    def newton_step(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        """The weights and working targets of a least squares fit that stands in for the loss.

        `weights * (working_targets - scores)` must be the residuals. A step is cheapest where
        both are the same as in the step before.
        """
        residuals = self.residuals(targets, scores)
        return residuals != 0, scores + residuals

    def targets(self, y: Array, dtype: type[np.floating]) -> Array:
        """The (k, n) targets for an estimator's `y`."""
        return y.astype(dtype)[None]

    def strata(self, y: Array) -> Array:
        """Each row's group, from 0. Even small groups get their share of samples and centres."""
        return np.zeros(len(y), np.int64)

    def start_intercept(self, targets: Array, costs: Array) -> Array:
        """The (k,) scores before there are centres."""
        return np.asarray((targets @ costs - self.intercept_cost) / costs.sum())

    def importance(self, targets: Array, scores: Array) -> Array:
        """Each row's weight in sampling, above 0. Under 1/2, even the final fit may skip it."""
        return np.asarray(1 + 2 * np.abs(self.residuals(targets, scores)).max(axis=0))

    def error(self, targets: Array, scores: Array) -> Array:
        """Each held-out row's error, for the automatic budget, on the scale of an error rate."""
        return np.asarray(self.value(targets, scores).sum(axis=0))

    def is_correct(self, targets: Array, scores: Array) -> Array:
        """Whether each row's prediction is right. If nearly all are, the budget may grow more."""
        return np.asarray(~self.residuals(targets, scores).any(axis=0))


class SquaredHinge(Loss):
    """Each class against the rest, with targets of +1 and -1, and slack = 1 - target * score.

    The loss is 0 up to a slack of 0, then slack^2 / 2, and a straight line from `_MAX_RESIDUAL` on,
    so that a mislabelled row has a bounded gradient, as it does in SVC. The size of a residual,
    times the row's cost, is the row's mass in the clique of Eq. 6.
    """

    _MAX_RESIDUAL = 2.0
    # A row this far outside the margin is a quarter as likely to be drawn as one on it.
    _NEARNESS = 0.25
    # Even the farthest rows get a chance, so that the model cannot go astray among them unseen.
    _MIN_IMPORTANCE = 0.01
    _SMOOTHING = 0.1  # the margin over which a held-out row turns from wrong to right

    def __init__(self, n_classes: int) -> None:
        self._scored_classes = np.arange(n_classes) if n_classes > 2 else np.array([1])
        # SVC parts one class from one other. Parting it from all others needs a longer vector,
        # which the same C would penalise more.
        self.cost_scale = np.sqrt(n_classes - 1)

    def value(self, targets: Array, scores: Array) -> Array:
        slack = 1 - targets * scores
        clipped = np.clip(slack, 0, self._MAX_RESIDUAL)
        return np.asarray(clipped * (slack - clipped / 2))

    def residuals(self, targets: Array, scores: Array) -> Array:
        return np.asarray(np.clip(1 - targets * scores, 0, self._MAX_RESIDUAL) * targets)

    def newton_step(self, targets: Array, scores: Array) -> tuple[Array, Array]:
        slack, limit = 1 - targets * scores, self._MAX_RESIDUAL
        # Past the limit the loss has no curvature; this weight gives its slope, and stays safe.
        return (slack > 0) * (limit / np.maximum(slack, limit)), targets

    def targets(self, y: Array, dtype: type[np.floating]) -> Array:
        return np.where(y == self._scored_classes[:, None], dtype(1), dtype(-1))

    def strata(self, y: Array) -> Array:
        return y

    def importance(self, targets: Array, scores: Array) -> Array:
        """Most for the rows near the margin or inside it."""
        slack = 1 - (targets * scores).min(axis=0)
        importance: Array = np.square(1 / (1 + np.square(np.minimum(slack, 0) / self._NEARNESS)))
        importance += 2 * np.clip(slack, 0, self._MAX_RESIDUAL) + self._MIN_IMPORTANCE
        return importance

    def error(self, targets: Array, scores: Array) -> Array:
        """1 for a wrong class and 0 for the right one, smoothed in between to cut the noise."""
        if len(scores) == 1:
            margin = (targets * scores)[0]
        else:
            own = np.where(targets > 0, scores, -np.inf).max(axis=0)
            best_other = np.where(targets < 0, scores, -np.inf).max(axis=0)
            margin = (own - best_other) / 2
        return np.asarray(expit(-margin / self._SMOOTHING))

    def is_correct(self, targets: Array, scores: Array) -> Array:
        return np.asarray((targets * scores).min(axis=0) > 0)
